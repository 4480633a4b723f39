"""Follows calls. A call that cannot lead to native code gets only a small allowance."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence

from symsim._model.steps import SourceLine
from symsim._python.follow import library_models, load_models
from symsim._python.follow.expressions import Expressions
from symsim._python.follow.relevance import IMPORTS, LOADS, NOTHING, note_waste, weigh
from symsim._python.follow.source import parse
from symsim._python.follow.values import (
    UNKNOWN,
    Class,
    External,
    Frame,
    Function,
    Generator,
    Instance,
    Method,
    Native,
    OutOfStepsError,
    Record,
    Value,
)

MAX_CALL_DEPTH = 16
_ALLOWANCE = {NOTHING: 150, IMPORTS: 600, LOADS: 30_000}
_CHARACTERS_A_STEP = 60  # parsing costs time too


class Calls(Expressions):
    """The layer that passes arguments and enters functions."""

    call_depth = 0

    def evaluate_call(self, node: ast.Call, frame: Frame) -> Value:
        self.spend()
        callee = self.evaluate(node.func, frame)
        if isinstance(callee, External) and callee.name == "builtins.super":
            return self._super(frame)
        args = self.evaluate_all(node.args, frame)
        options: dict[str, Value] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, frame)
            if keyword.arg is not None:
                options[keyword.arg] = value
            elif isinstance(value, dict) and all(isinstance(key, str) for key in value):
                options.update(value)
            else:
                args = None
        attempts, unread = self.loads.attempts, len(self.loads.unread)
        result = UNKNOWN if args is None else self.call(callee, args, options)
        if attempts == self.loads.attempts and not isinstance(callee, Native):
            load_models.follow_wrapper(self, node, callee, args or (), unread)
        return result

    def call(self, callee: Value, args: Sequence[Value], options: Mapping[str, Value]) -> Value:
        match callee:
            case Native():
                return library_models.run_model(callee.run, args, options)
            case External():
                return library_models.call(self, callee.name, args, options)
            case Function():
                return self._enter(callee, args, options, weigh(callee))
            case Method():
                weight = max(weigh(callee.function), weigh(callee.found_in))
                owner = (callee.found_in, callee.receiver)
                return self._enter(callee.function, (owner[1], *args), options, weight, owner)
            case Class():
                return self._construct(callee, args, options)
        return UNKNOWN

    def _construct(self, of: Class, args: Sequence[Value], options: Mapping[str, Value]) -> Value:
        self.spend(2)
        instance = Instance(of)
        initialise = self.attribute(instance, "__init__")
        if isinstance(initialise, Method):
            return instance if self.call(initialise, args, options) is None else UNKNOWN
        foreign = [base for base in of.bases if isinstance(base, External)]
        if foreign and foreign[0].name.startswith("ctypes."):
            return self.call(foreign[0], args, options)
        return UNKNOWN if args or options else instance

    def _super(self, frame: Frame) -> Value:
        if frame.owner is None or not isinstance(frame.owner[1], Instance | Class):
            return UNKNOWN
        found_in, receiver = frame.owner
        return Record("super", {"self": receiver, "above": list(self.lineage(found_in))[1:]})

    def _enter(
        self,
        function: Function,
        args: Sequence[Value],
        options: Mapping[str, Value],
        weight: int,
        owner: Value = None,
    ) -> Value:
        if self.call_depth >= MAX_CALL_DEPTH:
            return UNKNOWN
        budget, progress = self.budget, (len(self.modules), self.loads.attempts)
        allowance = self.budget = min(budget, _ALLOWANCE[weight])
        self.call_depth += 1
        try:
            return self._run(function, args, options, owner)
        except OutOfStepsError:
            if weight == LOADS and not function.scope.module.is_standard:
                self.loads.cannot_read(SourceLine(function.snippet.path, function.snippet.line()))
            return UNKNOWN
        finally:
            self.call_depth -= 1
            spent = allowance - max(self.budget, 0)
            self.budget = budget - spent
            if weight and progress == (len(self.modules), self.loads.attempts):
                note_waste(function, spent)

    def _run(
        self, function: Function, args: Sequence[Value], options: Mapping[str, Value], owner: Value
    ) -> Value:
        node = function.node or self._parse(function)
        if node is None:
            return UNKNOWN
        scope = function.scope
        frame = Frame(scope.module, {}, function.snippet, scope, self.frame, owner=owner)
        self._pass_arguments(node.args, args, dict(options), frame)
        if isinstance(node, ast.Lambda):
            return self.evaluate(node.body, frame)
        if "yield" in function.snippet.text and _is_generator(node):
            return Generator(node.body, frame)
        return self.run_body(node.body, frame)

    def _parse(self, function: Function) -> ast.FunctionDef | None:
        text = function.snippet.text
        code = len(text) - sum(map(len, text.split('"""')[1::2]))
        if code // _CHARACTERS_A_STEP > self.budget:
            raise OutOfStepsError
        self.spend(code // _CHARACTERS_A_STEP // 4)
        statements = parse(text)
        if statements is None:
            raise OutOfStepsError
        if statements and isinstance(statements[0], ast.FunctionDef):
            function.node = statements[0]
            return statements[0]
        return None

    def _pass_arguments(
        self, wanted: ast.arguments, args: Sequence[Value], options: dict[str, Value], frame: Frame
    ) -> None:
        positional = [*wanted.posonlyargs, *wanted.args]
        names = {each.arg: value for each, value in zip(positional, args, strict=False)}
        padding: list[ast.expr | None] = [None] * (len(positional) - len(wanted.defaults))
        defaults = [*padding, *wanted.defaults, *wanted.kw_defaults]
        for each, default in zip([*positional, *wanted.kwonlyargs], defaults, strict=True):
            if each.arg in options:
                names[each.arg] = options.pop(each.arg)
            elif each.arg not in names:
                names[each.arg] = self.evaluate(default, frame) if default else UNKNOWN
        if wanted.vararg:
            names[wanted.vararg.arg] = tuple(args[len(positional) :])
        if wanted.kwarg:
            names[wanted.kwarg.arg] = options
        frame.names.update(names)


def _is_generator(function: ast.FunctionDef) -> bool:
    pending: list[ast.AST] = list(function.body)
    for node in pending:
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            pending += ast.iter_child_nodes(node)
    return False
