"""Follows the statements that raise and catch: ``raise``, ``try`` and ``with``."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Sequence

from symsim._python.follow.builtin_models import exception_kinds
from symsim._python.follow.state import CATCH_ALL, Jump
from symsim._python.follow.statements import Block, Statements, assigned_names
from symsim._python.follow.values import (
    ABSENT,
    UNKNOWN,
    External,
    Frame,
    Generator,
    Instance,
    Method,
    RaisedError,
    Record,
    Value,
)

_IMPORT_ERRORS = frozenset(["ImportError", "ModuleNotFoundError"])
_LOAD_ERRORS = _IMPORT_ERRORS | {"OSError", "FileNotFoundError"}
_RETURNS_TRUE = re.compile(r"return (?!False|None)")
_ANY_ERROR = frozenset(["Exception", *CATCH_ALL])


class Exceptions(Statements):
    """The layer that decides which handler a failure gets to."""

    def run_try(self, node: ast.Try | ast.TryStar, frame: Frame) -> Jump:
        frame.tries += 1
        try:
            jump = self._try_and_handle(node, frame)
        except RaisedError:
            if jump := self.run_block(node.finalbody, frame):
                return jump
            raise
        finally:
            frame.tries -= 1
        return self.run_block(node.finalbody, frame) or jump

    def _try_and_handle(self, node: ast.Try | ast.TryStar, frame: Frame) -> Jump:
        caught = [self._caught_by(handler.type, frame) for handler in node.handlers]
        mark, blind = self.loads.mark(), self.blind
        # These handlers may be reached by an exception that we do not foresee.
        others = [
            handler
            for handler, kinds in zip(node.handlers, caught, strict=True)
            if not (kinds and _LOAD_ERRORS.issuperset(kinds)) and not frame.module.is_standard
            if not isinstance(handler.body[-1], ast.Raise)
        ]
        kinds = sum(caught, ())
        before = {
            n: frame.names.get(n, ABSENT) for n in assigned_names(node.body if others else ())
        }
        is_wary = bool(others) and (_LOAD_ERRORS | _ANY_ERROR).isdisjoint(kinds)
        run = self._run_warily if is_wary else self.run_block
        outcome = self._guarded(kinds, lambda: run(node.body, frame))
        if not isinstance(outcome, RaisedError):
            self.loads.note_attempt((node, frame), mark)
            is_its_point = self.loads.libraries > mark.libraries and not is_wary
            if not others or blind == self.blind or is_its_point:
                return outcome or self.run_block(node.orelse, frame)
            for name in before.keys() & frame.names.keys():
                frame.names[name] = self.either(before[name], frame.names[name])
            return self.one_of([outcome or node.orelse, *(each.body for each in others)], frame)
        pairs = zip(node.handlers, caught, strict=True)
        handler = next(h for h, kinds in pairs if not set(kinds).isdisjoint(outcome.kinds))
        if handler.name:
            self.bind(handler.name, outcome.value, frame)
        mark = self.loads.mark()
        self.handling.append(outcome)
        try:
            jump = self.run_block(handler.body, frame)
        except RaisedError as error:
            error.steps = tuple(dict.fromkeys((*outcome.steps, *error.steps)))
            error.absent = outcome.absent or error.absent
            error.doubt = max(error.doubt, outcome.doubt)
            raise
        finally:
            self.handling.pop()
        self.loads.swallow(outcome, frame, (node, frame), mark)
        return jump

    def _run_warily(self, block: Block, frame: Frame) -> Jump:
        """Follow the body of a ``try``, whose rest is in doubt once something may have raised."""
        blind = self.blind
        for at, node in enumerate(block):
            if self.blind > blind:
                return self.one_of([block[at:], ()], frame)
            if jump := self.run_block([node], frame):
                return jump
        return None

    def _guarded(self, kinds: Sequence[str], run: Callable[[], Jump]) -> Jump | RaisedError:
        self.guards.append(kinds)
        try:
            return run()
        except RaisedError as error:
            if set(kinds).isdisjoint(error.kinds):
                raise
            return error
        finally:
            self.guards.pop()

    def _caught_by(self, kind: ast.expr | None, frame: Frame) -> tuple[str, ...]:
        return CATCH_ALL if kind is None else self._own_names(self.evaluate(kind, frame))

    def _own_names(self, classes: Value) -> tuple[str, ...]:
        listed = classes if isinstance(classes, tuple) else (classes,)
        return tuple(name for each in listed for name in exception_kinds(self, each)[:1])

    def exception_of(self, node: ast.Raise, frame: Frame) -> RaisedError:
        if node.exc is None:
            return self.handling[-1] if self.handling else RaisedError(["RuntimeError"])
        made = isinstance(node.exc, ast.Call)
        value = self.evaluate(node.exc.func if isinstance(node.exc, ast.Call) else node.exc, frame)
        if isinstance(value, Record) and value.kind == "exception" and not made:
            again: RaisedError = value.fields["error"]
            return again
        error = RaisedError(exception_kinds(self, value))
        error.place, error.package, error.doubt = frame.place(), frame.module.top, self.doubt
        return error

    def run_with(self, items: Sequence[ast.withitem], body: Block, frame: Frame) -> Jump:
        if not items:
            return self.run_block(body, frame)
        manager = self.evaluate(items[0].context_expr, frame)

        def inside(value: Value) -> Jump:
            if items[0].optional_vars:
                self.assign(items[0].optional_vars, value, frame)
            outer, self.frame = self.frame, frame
            try:
                return self.run_with(items[1:], body, frame)
            finally:
                self.frame = outer

        if isinstance(manager, Generator):
            return self._with_generator(manager, inside)
        if isinstance(manager, Instance):
            entered = self.call(self.attribute(manager, "__enter__"), (), {})
            return self._with_object(manager, lambda: inside(entered), (items[0], frame))
        if isinstance(manager, Record) and manager.kind == "suppress":
            outcome = self._guarded(
                self._own_names(manager.fields["classes"]), lambda: inside(None)
            )
            if isinstance(outcome, RaisedError):
                self.loads.swallow(outcome, frame, (items[0], frame), self.loads.mark())
                return None
            return outcome
        return inside(manager)

    def _with_object(
        self, manager: Instance, run: Callable[[], Jump], site: tuple[ast.AST, Frame]
    ) -> Jump:
        """Run a block and then ``__exit__``, which swallows an exception by returning true."""
        leave = self.attribute(manager, "__exit__")
        may_swallow = isinstance(leave, Method) and _RETURNS_TRUE.search(leave.function.text)
        self.guards.append(CATCH_ALL if may_swallow else ())
        try:
            jump = run()
        except RaisedError as error:
            kind = External(f"builtins.{error.kinds[0]}")
            swallows = self.truth(self.call(leave, (kind, error.value, UNKNOWN), {}))
            if swallows is False or not may_swallow:
                raise
            if swallows:
                self.loads.swallow(error, site[1], site, self.loads.mark())
            return None
        finally:
            self.guards.pop()
        self.call(leave, (None, None, None), {})
        return jump

    def _with_generator(self, manager: Generator, inside: Callable[[Value], Jump]) -> Jump:
        """Follow a ``contextmanager``: the block runs once, where the generator first yields."""
        jumps: list[Jump] = []
        doubt = self.doubt

        def at_yield(value: Value) -> None:
            manager.frame.on_yield = None
            inner, self.doubt = self.doubt, doubt
            jumps.append(inside(value))
            self.doubt = inner

        manager.frame.on_yield = at_yield
        self.run_body(manager.body, manager.frame)
        if manager.frame.on_yield is not None:
            return inside(UNKNOWN)
        return jumps[0] if jumps else None
