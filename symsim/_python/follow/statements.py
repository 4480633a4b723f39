"""Follows statements: assignments, branches and loops."""

from __future__ import annotations

import abc
import ast
import functools
import operator
from collections.abc import Iterable, Sequence

from symsim._python.follow.builtin_models import extend_path, set_item
from symsim._python.follow.calls import Calls
from symsim._python.follow.library_models import absolute_name, is_plain_decorator
from symsim._python.follow.source import Snippet, parse
from symsim._python.follow.state import CATCH_ALL, Jump
from symsim._python.follow.values import (
    ABSENT,
    UNKNOWN,
    Class,
    External,
    Frame,
    Function,
    Instance,
    LazyImport,
    PyModule,
    RaisedError,
    Record,
    Value,
    compute,
    is_unknown,
)

MAX_ROUNDS = 2_000  # of a while loop
_LONG_LOOP = 100  # rounds, after which a loop is skipped if it cannot lead to native code

Block = Sequence[ast.stmt]


class Statements(Calls):
    """The layer that follows the flow of control."""

    def run_body(self, body: Block, frame: Frame) -> Value:
        outer, doubt = self.frame, self.doubt
        self.frame = frame
        try:
            if self.run_block(body, frame) != "return":
                frame.results.append(None)
        finally:
            self.frame, self.doubt = outer, doubt
        return functools.reduce(self.either, frame.results)

    def run_text(self, text: str) -> None:
        frame, outer, line = self.frame, self.frame.snippet, self.frame.line
        self.spend(10 + len(text) // 100)
        frame.snippet = Snippet(outer.path, text)
        try:
            self.run_block((body := parse(text)) or (), frame)
        finally:
            frame.snippet, frame.line = outer, line
        if body is None:
            self.run_unseen(text)

    def run_block(self, block: Block, frame: Frame) -> Jump:
        for node in block:
            self.spend()
            frame.line = node.lineno
            if jump := self._statement(node, frame):
                return jump
        return None

    def assign(self, target: ast.expr, value: Value, frame: Frame) -> None:
        match target:
            case ast.Name():
                self.bind(target.id, value, frame)
            case ast.Tuple() | ast.List():
                items = self.items_of(value)
                is_starred = any(isinstance(part, ast.Starred) for part in target.elts)
                is_known = not (is_starred or self.is_doubtful(value))
                if items is None or len(items) != len(target.elts) or not is_known:
                    items = [self.lose(items)] * len(target.elts)
                for part, item in zip(target.elts, items, strict=True):
                    self.assign(part, item, frame)
            case ast.Starred():
                self.assign(target.value, UNKNOWN, frame)
            case ast.Attribute():
                self.set_attribute(self.evaluate(target.value, frame), target.attr, value)
            case ast.Subscript():
                self._set_item(self.evaluate(target.value, frame), target.slice, value, frame)

    def bind(self, name: str, value: Value, frame: Frame) -> None:
        if name in frame.outer_names and frame.parent is not None:
            scope = frame.parent.holder_of(name)
            if scope.parent is None:
                self.set_attribute(frame.module, name, value)
            else:
                is_sure = self.doubt == scope.doubt
                old = scope.names[name]
                self.store(scope.names, name, value if is_sure else self.either(old, value))
        elif frame.parent is None and name in frame.names:
            self.store(frame.names, name, value)
        else:
            frame.names[name] = value

    def put_off_import(
        self, module: str, wanted: Sequence[tuple[str, str]], frame: Frame, *, is_lazy: bool = False
    ) -> bool:
        """Bind the names of an import that is lazy (PEP 810), and tell whether it is.

        ``wanted`` has the names and aliases after ``from``; otherwise "" and any alias.
        """
        if not is_lazy and "__lazy_modules__" in frame.names and self.python.version >= (3, 15):
            listed = self.items_of(self.settle(frame.names["__lazy_modules__"])) or ()
            whole = absolute_name(module, frame.names.get("__package__"))
            is_lazy = not frame.tries and whole in [n for n in listed if isinstance(n, str)]
        if not is_lazy or any(name == "*" for name, _ in wanted):
            return False
        frame.module.has_lazy_imports = True
        for name, alias in wanted:
            lazy = LazyImport(module, name, frame, is_top=not alias)
            self.bind(alias or module.partition(".")[0], lazy, frame)
        return True

    def import_as(self, name: str, alias: str | None, frame: Frame) -> None:
        """Follow ``import NAME as ALIAS``."""
        module, top = self.import_module(name), name.partition(".")[0]
        bound = module if alias else self.modules.get(top, UNKNOWN)
        self.bind(alias or top, bound, frame)
        if isinstance(bound, PyModule) and "__getattr__" in bound.names and not bound.is_standard:
            frame.module.lazy[alias or top] = bound

    def _statement(self, node: ast.stmt, frame: Frame) -> Jump:
        match node:
            case ast.Expr():
                self.evaluate(node.value, frame)
            case ast.Assign():
                is_kept = isinstance(node.targets[0], ast.Name)
                value = (self.evaluate_lazily if is_kept else self.evaluate)(node.value, frame)
                for target in node.targets:
                    self.assign(target, value, frame)
            case ast.If():
                known = self.truth(self.evaluate(node.test, frame))
                if known is None:
                    return self.one_of([node.body, node.orelse], frame)
                return self.run_block(node.body if known else node.orelse, frame)
            case ast.Return():
                frame.results.append(self.evaluate(node.value, frame) if node.value else None)
                return "return"
            case ast.Break():
                return "break"
            case ast.Continue():
                return "continue"
            case ast.Try() | ast.TryStar():
                return self.run_try(node, frame)
            case ast.For():
                return self._for(node, frame)
            case ast.While():
                return self._while(node, frame)
            case ast.With():
                return self.run_with(node.items, node.body, frame)
            case ast.Match():
                return self._match(node, frame)
            case ast.Raise():
                raise self.exception_of(node, frame)
            case _:
                self._declare(node, frame)
        return None

    def _declare(self, node: ast.stmt, frame: Frame) -> None:
        match node:
            case ast.Import():
                is_lazy = bool(getattr(node, "is_lazy", False))
                for alias in node.names:
                    wanted = [("", alias.asname or "")]
                    if not self.put_off_import(alias.name, wanted, frame, is_lazy=is_lazy):
                        self.import_as(alias.name, alias.asname, frame)
            case ast.ImportFrom():
                is_lazy = bool(getattr(node, "is_lazy", False))
                module = "." * node.level + (node.module or "")
                wanted = [(alias.name, alias.asname or alias.name) for alias in node.names]
                if not self.put_off_import(module, wanted, frame, is_lazy=is_lazy):
                    self.import_from(module, wanted, frame)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                decorators = " ".join(map(_last_name, node.decorator_list))
                function = Function(frame.snippet.cut(node), frame, decorators)
                self.bind(node.name, self.decorate(function, node.decorator_list, frame), frame)
            case ast.ClassDef():
                made = self.define_class(frame.snippet.cut(node), frame)
                self.bind(node.name, self.decorate(made, node.decorator_list, frame), frame)
            case ast.Assert():
                self.evaluate(node.test, frame)
            case ast.Delete():
                for target in node.targets:
                    self._delete(target, frame)
            case ast.AnnAssign(value=ast.expr() as value):
                self.assign(node.target, self.evaluate(value, frame), frame)
            case ast.AugAssign():
                old, more = self.evaluate(node.target, frame), self.evaluate(node.value, frame)
                if isinstance(old, list) and isinstance(node.op, ast.Add):
                    self.call(self.attribute(old, "extend"), [more], {})
                else:
                    self.assign(node.target, self.operate(node.op, old, more), frame)
            case ast.Global() | ast.Nonlocal():
                frame.outer_names |= frozenset(node.names)

    def decorate(self, defined: Value, decorators: Sequence[ast.expr], frame: Frame) -> Value:
        """Apply decorators. One that we cannot follow is taken to return what it was given."""
        if decorators and self.calls and not self.steps_for(self.importing):
            self.lose(defined)
            return defined
        for decorator in reversed([self.evaluate(each, frame) for each in decorators]):
            if not isinstance(decorator, External) or not is_plain_decorator(decorator.name):
                result = self._apply_decorator(decorator, defined)
                defined = defined if is_unknown(result) else result
        return defined

    def _apply_decorator(self, decorator: Value, defined: Value) -> Value:
        """One that is itself decorated may be a factory, whose body runs only at each call.

        So a module that it lacks is no fault. A load that fails in it still is.
        """
        try:
            return self.call(decorator, [defined], {})
        except RaisedError as error:
            is_decorated = isinstance(decorator, Function) and decorator.decorators.strip()
            if is_decorated and error.absent and not error.steps:
                self.loads.assume(
                    f"{error.absent.name}, which a decorator imports, is not needed yet"
                )
                return UNKNOWN
            raise

    @abc.abstractmethod
    def define_class(self, snippet: Snippet, frame: Frame) -> Class:
        """Follow a class statement, as far as it could lead to native code."""

    def _delete(self, target: ast.expr, frame: Frame) -> None:
        if isinstance(target, ast.Subscript):
            holder, key = self.evaluate(target.value, frame), self.evaluate(target.slice, frame)
            if isinstance(holder, list | dict):
                self.call(self.attribute(holder, "pop"), [key], {})
        else:
            self.assign(target, UNKNOWN, frame)

    def _set_item(self, holder: Value, index: ast.expr, value: Value, frame: Frame) -> None:
        key = self.evaluate(index, frame)
        if isinstance(holder, dict) and isinstance(key, str | int):
            set_item(self, holder, key, value)
        elif isinstance(holder, Instance | Record):
            self.call(self.attribute(holder, "__setitem__"), [key, value], {})
        elif holder is self.path and isinstance(index, ast.Slice):  # as in sys.path[:0] = folders
            extend_path(self, 0, self.items_of(value) or [UNKNOWN])
        else:
            is_plain = isinstance(holder, list) and isinstance(key, int) and not self.branches
            self.note_change(holder)
            if not is_plain or compute(operator.setitem, holder, key, value) is UNKNOWN:
                self.lose(value)
                if isinstance(holder, list | dict):
                    self.forget_items(holder)

    def one_of(self, blocks: Sequence[Block | Jump], frame: Frame) -> Jump:
        """Follow blocks of which the program runs one. Only if all fail does it fail."""
        before, doubt = dict(frame.names), self.doubt
        ends: list[dict[str, Value]] = []
        jumps: list[Jump] = []
        errors: list[RaisedError] = []
        may_have_jumped = False  # in a branch within a branch
        self.guards.append(CATCH_ALL)
        self.branches += 1
        try:
            for block in blocks:
                self.doubt = doubt + 1
                try:
                    if block is None or isinstance(block, str):
                        jumps.append(block)
                    else:
                        jumps.append(self.run_block(block, frame))
                    ends += [dict(frame.names)] if jumps[-1] != "return" else []
                    may_have_jumped |= self.doubt > doubt + 1
                except RaisedError as error:
                    errors.append(error)
                    self.blind += 1
                frame.names.update(before)
        finally:
            self.guards.pop()
            self.branches -= 1
            self.doubt = doubt
        if not jumps:
            steps = (step for error in errors for step in error.steps)
            errors[-1].steps = tuple(dict.fromkeys(steps))
            errors[-1].doubt = max(doubt, *(error.doubt - 1 for error in errors))
            raise errors[-1]
        for name in {n: None for end in ends for n in end if end[n] is not before.get(n, ABSENT)}:
            values = [end.get(name, ABSENT) for end in ends]
            frame.names[name] = functools.reduce(self.either, values)
        if len(set(jumps)) == 1 and (jumps[0] == "return" or not may_have_jumped):
            return jumps[0]
        self.doubt += 1  # until the loop or the function ends
        return None

    def _for(self, node: ast.For, frame: Frame) -> Jump:
        if _may_stop_early(node):
            source = self.some_items(node.iter, frame)
        else:
            source = self.evaluate(node.iter, frame)
        items = self.items_of(source)
        unsure = items is None or self.is_doubtful(source)
        doubt, results = self.doubt, len(frame.results)
        jump = None
        if items is None:  # the first round may set what the next one tests
            items = [UNKNOWN] * (2 if _tests_own_variable(node) else 1)
        if len(items) > _LONG_LOOP and self._skip_loop(node, frame, even_if_suspect=False):
            return None
        for item in items:
            self.assign(node.target, item, frame)
            jump = self._round(node.body, frame, sure=not unsure)
            if jump in ("break", "return"):
                break
        if jump == "return":
            return jump
        may_have_left = self.doubt > doubt
        if results == len(frame.results):
            self.doubt = doubt
        if jump == "break":
            return None
        return self._round(node.orelse, frame, sure=not (may_have_left and node.orelse))

    def _round(self, block: Block, frame: Frame, *, sure: bool) -> Jump:
        return self.run_block(block, frame) if sure else self.one_of([block, ()], frame)

    def _while(self, node: ast.While, frame: Frame) -> Jump:
        doubt, results = self.doubt, len(frame.results)
        for number in range(1, MAX_ROUNDS + 1):
            known = self.truth(self.evaluate(node.test, frame))
            if known is False:
                return self.run_block(node.orelse, frame)
            jump = self._round(node.body, frame, sure=bool(known))
            if jump == "return":
                return jump
            if jump == "break":
                break
            if known is None or self.doubt > doubt:  # one more round stands for all the others
                self.one_of([node.body if _tests_own_variable(node) else (), node.orelse], frame)
                break
            is_last = number == MAX_ROUNDS
            if number in (_LONG_LOOP, MAX_ROUNDS) and self._skip_loop(
                node, frame, even_if_suspect=is_last
            ):
                break
        if results == len(frame.results):
            self.doubt = doubt
        return None

    def _skip_loop(self, node: ast.For | ast.While, frame: Frame, *, even_if_suspect: bool) -> bool:
        """Leave out the rest of a long loop, and tell whether that was done."""
        snippet, parts = frame.snippet.cut(node), list(ast.walk(node))
        reach = self.survey_text(snippet.text, frame)
        if (reach is None or reach.may_load) and not even_if_suspect:
            return False
        self.account(reach, snippet, frame)
        for name in assigned_names([node]):
            self.bind(name, UNKNOWN, frame)
        if any(isinstance(each, ast.Return) for each in parts):
            self.one_of([[ast.copy_location(ast.Return(ast.Constant(...)), node)], ()], frame)
        return True

    def _match(self, node: ast.Match, frame: Frame) -> Jump:
        subject = self.evaluate(node.subject, frame)
        possible: list[Block] = []
        for case in node.cases:
            fits = self._fits(case.pattern, subject, frame)
            for part in ast.walk(case.pattern):
                if name := getattr(part, "name", None) or getattr(part, "rest", None):
                    self.bind(name, subject if part is case.pattern else self.lose(subject), frame)
            if fits is not False and case.guard is not None:
                passes = self.truth((self.evaluate if fits else self.perhaps)(case.guard, frame))
                fits = passes and fits
            if fits is not False:
                possible.append(case.body)
            if fits:
                break
        else:
            possible.append(())
        return self.one_of(possible, frame) if possible[1:] else self.run_block(possible[0], frame)

    def _fits(self, pattern: ast.pattern, subject: Value, frame: Frame) -> bool | None:
        match pattern:
            case ast.MatchAs(pattern=None):
                return True
            case ast.MatchValue():
                wanted = self.evaluate(pattern.value, frame)
                return self.truth(self.operate(ast.Eq(), subject, wanted))
            case ast.MatchOr():
                answers = [self._fits(each, subject, frame) for each in pattern.patterns]
                return any(answers) or (None if None in answers else False)
        return None

    @abc.abstractmethod
    def run_try(self, node: ast.Try | ast.TryStar, frame: Frame) -> Jump:
        """Follow a ``try`` statement."""

    @abc.abstractmethod
    def run_with(self, items: Sequence[ast.withitem], body: Block, frame: Frame) -> Jump:
        """Follow a ``with`` statement."""

    @abc.abstractmethod
    def exception_of(self, node: ast.Raise, frame: Frame) -> RaisedError:
        """Return what a ``raise`` statement raises."""


def _last_name(node: ast.expr) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", None) or ""


def assigned_names(nodes: Iterable[ast.AST]) -> list[str]:
    """Return the variables that some statements set or delete."""
    parts = (part for node in nodes for part in ast.walk(node))
    names = (p.id for p in parts if isinstance(p, ast.Name) and not isinstance(p.ctx, ast.Load))
    return list(dict.fromkeys(names))


def _may_stop_early(loop: ast.For) -> bool:
    pending: list[ast.AST] = list(loop.body)
    for node in pending:
        if isinstance(node, ast.Break | ast.Return):
            return True
        for field in ("body", "orelse", "handlers", "finalbody", "cases"):
            pending += getattr(node, field, ()) if not isinstance(node, ast.FunctionDef) else ()
    return False


def _tests_own_variable(loop: ast.For | ast.While) -> bool:
    """Tell whether a branch in a loop depends on a variable that the loop's body sets."""
    tests = [each.test for each in ast.walk(loop) if isinstance(each, ast.If)]
    tested = {part.id for test in tests for part in ast.walk(test) if isinstance(part, ast.Name)}
    return not tested.isdisjoint(assigned_names(loop.body))
