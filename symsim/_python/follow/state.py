"""The state of the abstract interpreter, and the methods that its layers call on each other."""

from __future__ import annotations

import abc
import ast
import functools
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal

from symsim._model.steps import Open
from symsim._python.finder import Finder, Spec
from symsim._python.follow.loads import FailedSearch, Loads
from symsim._python.follow.source import Snippet
from symsim._python.follow.values import (
    ABSENT,
    UNKNOWN,
    Class,
    Deferred,
    Frame,
    Function,
    Generator,
    Instance,
    LazyImport,
    Method,
    Native,
    Opaque,
    PyModule,
    RaisedError,
    Record,
    Value,
    merge,
)

MAX_STEPS = 1_000_000  # for a whole process; TensorFlow takes a fiftieth of it
STEPS_OF_A_STATEMENT = 100_000
CATCH_ALL = ("BaseException",)
_ALWAYS_TRUE = (Record, Native, PyModule, Function, Class, Method)

Jump = Literal["return", "break", "continue"] | None


class State(abc.ABC):
    """The interpreter's state at one point of the imports.

    ``doubt`` counts the unknown tests that the present statement stands behind, and ``branches``
    those of them in its own module. ``guards`` holds the exceptions that each enclosing ``try``
    catches. ``budget`` is the number of steps left for the present statement, and a call
    is out of its own when that falls below ``floor``. ``blind`` counts the operations whose result
    is unknown, any of which may really raise.

    ``clock`` counts top-level statements. One that was put off is evaluated ``as_of`` its own time,
    so each write keeps what it replaces.
    """

    def __init__(self, finder: Finder, loads: Loads) -> None:
        self.finder = finder
        self.loads = loads
        self.python = finder.python
        self.files = finder.files
        self.cwd = finder.system.cwd
        self.environ: dict[str, Value] = {"PATH": "", **finder.system.env}
        self.copies: dict[str, str] = {}  # files that the program makes, and their originals
        self.path: list[Value] = list(finder.path)
        self.modules: dict[str, Value] = {}
        self.frame = Frame(PyModule("__main__", "source"), {}, Snippet("-c", ""))
        self.has_unseen_finder = False  # an import hook, or an unknown folder on the path
        self.doubt = 0
        self.branches = 0
        self.guards: list[Sequence[str]] = []
        self.handling: list[RaisedError] = []
        self.budget = STEPS_OF_A_STATEMENT
        self.steps_left = MAX_STEPS
        self.floor = 0
        self.blind = 0
        self.clock = 0
        self.as_of: int | None = None
        self.importing = self.frame.module  # the one whose top level is running
        self.outlines: dict[Snippet, dict[str, Value]] = {}  # kept for ``reach``
        self.lost: dict[str, dict[int, Value]] = {}  # each package's objects that became unknown
        self._definitions: dict[Snippet, frozenset[str]] = {}
        # By id(). Each table also holds the objects, so that no id is used again.
        self._doubtful: dict[int, Value] = {}
        self._incomplete: dict[int, Value] = {}
        self._changed: dict[int, tuple[Value, dict[Value, int]]] = {}
        self._replaced: dict[tuple[int, str], list[tuple[int, Value, object]]] = {}

    @property
    def now(self) -> int:
        return self.clock if self.as_of is None else self.as_of

    def spend(self, steps: int = 1) -> None:
        self.budget -= steps
        self.steps_left -= steps
        if self.budget < self.floor or self.steps_left < 0:
            self.overrun()

    def store(self, names: dict[str, Value], name: str, value: Value) -> None:
        """Set a variable or an attribute."""
        old = names.get(name, ABSENT)
        if old is not value and self.as_of is None:
            self._replaced.setdefault((id(names), name), []).append((self.clock, old, names))
        names[name] = value

    def fetch(self, names: Mapping[str, Value], name: str, as_of: int | None) -> Value:
        """Return what a variable or an attribute held at some time; ``ABSENT`` if nothing."""
        if as_of is not None:
            for clock, old, _ in self._replaced.get((id(names), name), ()):
                if clock > as_of:
                    return old
        return names.get(name, ABSENT)

    def either(self, one: Value, other: Value) -> Value:
        """Return what stands for one of two values."""
        if isinstance(one, Function) and isinstance(other, Function) and one is not other:
            return Native(functools.partial(self._call_either, (one, other)), (one, other))
        merged = merge(one, other)
        return self.lose(one, other) if merged is UNKNOWN else merged

    def _call_either(self, both: Sequence[Function], /, *args: Value, **options: Value) -> Value:
        calls = (functools.partial(self.call, each, args, options) for each in both)
        return self.either(*map(self.guess, calls))

    def definitions_in(self, file: Snippet) -> frozenset[str]:
        """Return the names of the functions and classes at the top level of a file."""
        if file not in self._definitions:
            self._definitions[file] = frozenset(re.findall(r"\n(?:def|class) (\w+)", file.text))
        return self._definitions[file]

    def is_caught(self, kinds: Sequence[str]) -> bool:
        return any(kind in guard for guard in self.guards for kind in kinds)

    def mark_doubtful(self, container: Value) -> None:
        """Note that a container may not really hold the items that it has here."""
        self._doubtful[id(container)] = container

    def forget_items(self, container: Value) -> None:
        """Note that a container may have lost any of its items, and gained any other."""
        if not any(container is own for own in (self.environ, self.modules, self.path)):
            self._doubtful[id(container)] = self._incomplete[id(container)] = container

    def note_change(self, container: Value, key: Value = None) -> None:
        """Note that a container changes now, at one key or anywhere."""
        if self.as_of is None:
            self._changed.setdefault(id(container), (container, {}))[1][key] = self.clock

    def is_incomplete(self, container: Value, key: Value = None) -> bool:
        """Tell whether a container may hold anything at all, at one key or anywhere."""
        if self.as_of is not None and id(container) in self._changed:
            changes = self._changed[id(container)][1]
            times = changes.values() if key is None else (changes.get(k, 0) for k in (key, None))
            if max(times) > self.as_of:
                return True
        return id(container) in self._incomplete

    def is_doubtful(self, container: Value, key: Value = None) -> bool:
        return id(container) in self._doubtful or self.is_incomplete(container, key)

    def truth(self, value: Value) -> bool | None:
        """Return whether a value is true; None if that is not known."""
        if isinstance(value, _ALWAYS_TRUE):
            return True
        if isinstance(value, Instance):
            text, bases = value.of.snippet.text, value.of.bases
            return None if "__len__" in text or "__bool__" in text or bases else True
        return None if isinstance(value, Opaque) or self.is_doubtful(value) else bool(value)

    def items_of(self, value: Value) -> list[Value] | None:
        """Return what iterating over a value gives; None if that is not known."""
        if isinstance(value, Generator):
            items: list[Value] = []
            value.frame.on_yield = items.append
            self.run_body(value.body, value.frame)
            return items
        if not isinstance(value, list | tuple | dict | str | set | frozenset):
            self.lose(value)
            return None
        self.spend(len(value) // 20)
        items = list(value)
        if isinstance(value, set | frozenset):
            items.sort(key=lambda item: item if isinstance(item, str) else "")
        return [*items, UNKNOWN] if self.is_incomplete(value) else items

    def as_path(self, value: Value) -> str | None:
        """Return the simulated, absolute path that a value names."""
        return self.finder.absolute(value, self.cwd)

    def note_unfound(self, name: str) -> None:
        """Note that the program has looked for a library by itself, and found none."""
        call = Open(name=name, module=self.importing.name, source=self.frame.place())
        self.loads.unfound.append(FailedSearch(call, self.frame.module.top, self.loads.opened))

    def has_moved(self) -> bool:
        """Tell whether the program has changed its PATH or its working directory."""
        system, path = self.finder.system, self.environ.get("PATH")
        same = isinstance(path, str) and path == system.env.get("PATH", "")
        return not same or self.cwd != system.cwd

    @abc.abstractmethod
    def overrun(self) -> None:
        """Allow more steps, or raise ``OutOfStepsError``."""

    @abc.abstractmethod
    def lose(self, *values: Value, methods: Collection[str] = ()) -> Value:
        """Account for values that go where we cannot see, to be called perhaps. Give unknown."""

    @abc.abstractmethod
    def unknown_attribute(self, name: str) -> Value:
        """Return an attribute of an unknown value."""

    @abc.abstractmethod
    def guess(self, action: Callable[[], Value]) -> Value:
        """Follow something that the program may not do, so that its failure ends nothing."""

    @abc.abstractmethod
    def run_unseen(self, text: Value) -> Value:
        """Account for evaluating or importing something that may be unknown. Give unknown."""

    @abc.abstractmethod
    def peek(self, name: str, frame: Frame, as_of: int | None) -> Value:
        """Return what a name means, evaluating nothing; ``ABSENT`` if it is not bound."""

    @abc.abstractmethod
    def member(self, module: PyModule, name: str) -> Value:
        """Return what a module binds, itself or by ``import *``. It may still be pending."""

    @abc.abstractmethod
    def reify(self, lazy: LazyImport) -> Value:
        """Carry out a lazy import."""

    @abc.abstractmethod
    def attribute(self, value: Value, name: str) -> Value:
        """Return an attribute; ``ABSENT`` only if it is known not to exist."""

    @abc.abstractmethod
    def set_attribute(self, target: Value, name: str, value: Value) -> None:
        """Set an attribute, if the target is one that we keep track of."""

    @abc.abstractmethod
    def evaluate(self, node: ast.expr, frame: Frame) -> Value:
        """Return the value of an expression."""

    @abc.abstractmethod
    def evaluate_call(self, node: ast.Call, frame: Frame) -> Value:
        """Return the value of a call."""

    @abc.abstractmethod
    def call(self, callee: Value, args: Sequence[Value], options: Mapping[str, Value]) -> Value:
        """Return what a call gives."""

    @abc.abstractmethod
    def assign(self, target: ast.expr, value: Value, frame: Frame) -> None:
        """Bind the target of an assignment."""

    @abc.abstractmethod
    def run_body(self, body: Sequence[ast.stmt], frame: Frame) -> Value:
        """Follow the body of a function, and return its result."""

    @abc.abstractmethod
    def run_text(self, text: str) -> None:
        """Follow some source in the present scope, as ``exec`` would."""

    @abc.abstractmethod
    def force(self, statement: Deferred) -> Mapping[str, Value]:
        """Follow a deferred statement, and return what it binds."""

    @abc.abstractmethod
    def members(self, of: Class) -> Mapping[str, Value]:
        """Return what the body of a class binds."""

    @abc.abstractmethod
    def import_module(self, name: str) -> Value:
        """Import a module and those above it, or raise ``RaisedError``."""

    @abc.abstractmethod
    def import_from(self, name: str, wanted: Sequence[tuple[str, str]], frame: Frame) -> None:
        """Follow ``from NAME import a as b``. The name may start with dots."""

    @abc.abstractmethod
    def import_file(self, name: str, path: str) -> PyModule:
        """Import the module in a file, wherever that is."""

    @abc.abstractmethod
    def find_spec(self, name: str) -> Spec | None:
        """Find a module, having imported only those above it."""
