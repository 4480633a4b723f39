"""Follows calls. Each gets a small allowance, which is raised if it may lead to native code."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping, Sequence

import attrs

from symsim._python.follow import library_models, load_models
from symsim._python.follow.expressions import Expressions
from symsim._python.follow.reach import Reach
from symsim._python.follow.relevance import IMPORTS, LOADS, NOTHING, note_waste, weigh, weigh_text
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
    is_unknown,
)

MAX_CALL_DEPTH = 24
_ALLOWANCE = {NOTHING: 150, IMPORTS: 600, LOADS: 30_000}
_CHARACTERS_A_STEP = 60  # parsing costs time too
_DEFINED_NAME = re.compile(r"\w+ +(\w+)")
_STOPS_EARLY = ("builtins.next", "builtins.any", "builtins.all", "builtins.iter")


@attrs.define(eq=False)
class Call:
    """A call in progress, which is out of steps when the budget falls below its ``floor``."""

    function: Function
    arguments: tuple[Value, ...]
    floor: int
    doubt: int
    reach: Reach | None = None  # surveyed when it first runs out


class Calls(Expressions):
    """The layer that passes arguments and enters functions."""

    calls: tuple[Call, ...] = ()
    # During a second look: the functions that lead to a load, and whether one was left unfinished.
    on_way_to_load: frozenset[str] = frozenset()
    has_lost_the_way = False

    def overrun(self) -> None:
        if self.budget < 0 or self.steps_left < 0:
            raise OutOfStepsError
        for call in self.calls:
            if self.budget < call.floor:
                if call.reach is not None or self.as_of is not None:
                    raise OutOfStepsError(call)
                call.reach = self._survey_call(call)
                if call.reach is None or not call.reach.may_load:
                    raise OutOfStepsError(call)
                call.floor = self.budget - self.steps_for(self.importing)
        self._set_floor()

    def _set_floor(self) -> None:
        self.floor = max([0, *(call.floor for call in self.calls)])

    def _survey_call(self, call: Call) -> Reach | None:
        return self.survey_values((call.function, *call.arguments))

    def evaluate_call(self, node: ast.Call, frame: Frame) -> Value:
        self.spend()
        callee = self.evaluate(node.func, frame)
        if isinstance(callee, External) and callee.name == "builtins.super":
            return self._super(frame)
        if isinstance(callee, External) and callee.name in _STOPS_EARLY:
            args: list[Value] | None = [self.some_items(each, frame) for each in node.args]
        else:
            args = self.evaluate_all(node.args, frame)
        options: dict[str, Value] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, frame)
            if keyword.arg is not None:
                options[keyword.arg] = value
            elif isinstance(value, dict) and all(isinstance(key, str) for key in value):
                options.update(dict.fromkeys(value, UNKNOWN) if self.is_doubtful(value) else value)
            else:
                args = None
        attempts, unread = self.loads.attempts, len(self.loads.unread)
        result = self.lose(callee, options) if args is None else self.call(callee, args, options)
        if attempts == self.loads.attempts and not isinstance(callee, Native):
            load_models.follow_wrapper(self, node, callee, args or (), unread)
        return result

    def some_items(self, node: ast.expr, frame: Frame) -> Value:
        """Evaluate an iterable that the program may leave before its end."""
        value = self.evaluate_lazily(node, frame)
        if isinstance(value, Generator):
            return self.guess(lambda: self.items_of(value))
        return value

    def call(self, callee: Value, args: Sequence[Value], options: Mapping[str, Value]) -> Value:
        match callee:
            case Native():
                result = library_models.run_model(callee.run, args, options)
                if result is UNKNOWN and isinstance(callee.holds, list | dict | set):
                    self.lose(callee.holds, *args)
                return result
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
            case Instance() if isinstance(method := self.attribute(callee, "__call__"), Method):
                return self.call(method, args, options)
        return self.lose(*args, *options.values())

    def _construct(self, of: Class, args: Sequence[Value], options: Mapping[str, Value]) -> Value:
        self.spend(2)
        instance = Instance(of, self.now, self.doubt)
        create, initialise = self.attribute(of, "__new__"), self.attribute(instance, "__init__")
        if isinstance(create, Function):
            made = self.call(create, (of, *args), options)
            if not is_unknown(made) and not (isinstance(made, Instance) and made.of is of):
                return made
            instance = made if isinstance(made, Instance) else instance
        if isinstance(initialise, Method):
            is_whole = self.call(attrs.evolve(initialise, receiver=instance), args, options) is None
            return instance if is_whole else self.lose(instance)
        foreign = [base for base in of.bases if isinstance(base, External)]
        if foreign and foreign[0].name.startswith("ctypes."):
            return self.call(foreign[0], args, options)
        if args or options:  # a dataclass, say
            self.lose(*args, *options.values())
            return self.lose(instance, methods=["__post_init__"])
        self.call(self.attribute(instance, "__post_init__"), (), {})
        return instance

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
        budget, progress, outer = self.budget, (len(self.modules), self.loads.attempts), self.calls
        allowance = _ALLOWANCE[weight]
        if weight == LOADS and not (self.steps_for(self.importing) or _is_near_a_load(function)):
            allowance = _ALLOWANCE[IMPORTS]
        is_on_way = bool(self.on_way_to_load) and self._is_on_way(function, owner)
        if is_on_way:
            allowance = _ALLOWANCE[LOADS]
        call = Call(function, (*args, *options.values()), budget - allowance, self.doubt)
        self.calls = (*outer, call)
        self.floor = max(self.floor, call.floor)
        try:
            # Recursion behind an unknown test would never end.
            again = sum(c.function is function and c.doubt < self.doubt for c in outer)
            if len(outer) >= MAX_CALL_DEPTH or again > 1:
                raise OutOfStepsError(call)
            return self._run(function, args, options, owner)
        except OutOfStepsError as error:
            if error.call is not call:
                raise
            self.has_lost_the_way |= is_on_way
            self._abandon(call, weight)
            return UNKNOWN
        finally:
            self.calls = outer
            self._set_floor()
            if progress == (len(self.modules), self.loads.attempts):
                if call.reach is not None and call.reach.may_load:
                    self.charge(self.importing, budget - self.budget)
                if weight:
                    note_waste(function, budget - self.budget)

    def _is_on_way(self, function: Function, owner: Value) -> bool:
        """A constructor goes by the name of its class."""
        heads = (function.snippet.text, owner[0].snippet.text if owner else "")
        names = (match[1] for head in heads if (match := _DEFINED_NAME.match(head)))
        return not self.on_way_to_load.isdisjoint(names)

    def _abandon(self, call: Call, weight: int) -> None:
        function, module = call.function, call.function.scope.module
        reach = call.reach or self._survey_call(call)
        if reach is None and weight == LOADS and not module.is_standard:
            self.loads.cannot_read(Frame(module, {}, function.snippet).place())
        else:
            self.give_up(reach, function.snippet, 1, module)

    def _run(
        self, function: Function, args: Sequence[Value], options: Mapping[str, Value], owner: Value
    ) -> Value:
        node = function.node or self._parse(function)
        scope = function.scope
        frame = Frame(scope.module, {}, function.snippet, scope, self.frame, owner=owner)
        frame.doubt = self.doubt
        self._pass_arguments(node.args, args, dict(options), frame)
        if isinstance(node, ast.Lambda):
            return self.run_body([ast.copy_location(ast.Return(node.body), node)], frame)
        if "yield" in function.snippet.text and _is_generator(node):
            return Generator(function, node.body, frame)
        return self.run_body(node.body, frame)

    def _parse(self, function: Function) -> ast.FunctionDef:
        text, call = function.snippet.text, self.calls[-1]
        cost = (len(text) - sum(map(len, text.split('"""')[1::2]))) // _CHARACTERS_A_STEP
        self.budget -= cost  # a function that is too long for its allowance is not even parsed
        try:
            self.spend(0)
        finally:
            self.budget += cost
        self.spend(cost // 4)
        match parse(text):
            case [ast.FunctionDef() as node, *_]:
                function.node = node
                return node
        raise OutOfStepsError(call)  # it is a coroutine, or cannot be parsed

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


def _is_near_a_load(function: Function) -> bool:
    return function.scope.module.names_a_loader or weigh_text(function.snippet.text) == LOADS


def _is_generator(function: ast.FunctionDef) -> bool:
    pending: list[ast.AST] = list(function.body)
    for node in pending:
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            pending += ast.iter_child_nodes(node)
    return False
