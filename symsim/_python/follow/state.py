"""The state of the abstract interpreter, and the methods that its layers call on each other."""

from __future__ import annotations

import abc
import ast
from collections.abc import Mapping, Sequence
from typing import Literal

from symsim._python.finder import Finder, Spec
from symsim._python.follow.loads import Loads
from symsim._python.follow.source import Snippet
from symsim._python.follow.values import (
    Class,
    Deferred,
    Frame,
    Function,
    Generator,
    Instance,
    Method,
    Native,
    Opaque,
    OutOfStepsError,
    PyModule,
    RaisedError,
    Record,
    Value,
)

MAX_STEPS = 1_000_000  # for a whole process; TensorFlow takes a fiftieth of it
STEPS_OF_A_STATEMENT = 100_000
CATCH_ALL = ("BaseException",)

Jump = Literal["return", "break", "continue"] | None


class State(abc.ABC):
    """The interpreter's state at one point of the imports.

    ``doubt`` counts the unknown tests that the present statement stands behind, and ``branches``
    those of them in its own module. ``guards`` holds the exceptions that each enclosing ``try``
    catches. ``budget`` is the number of steps left for the present call or statement.
    """

    def __init__(self, finder: Finder, loads: Loads) -> None:
        self.finder = finder
        self.loads = loads
        self.python = finder.python
        self.files = finder.files
        self.cwd = finder.system.cwd
        self.environ: dict[str, Value] = {"PATH": "", **finder.system.env}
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
        self._doubtful: dict[int, Value] = {}

    def spend(self, steps: int = 1) -> None:
        self.budget -= steps
        self.steps_left -= steps
        if self.budget < 0 or self.steps_left < 0:
            raise OutOfStepsError

    def is_caught(self, kinds: Sequence[str]) -> bool:
        return any(kind in guard for guard in self.guards for kind in kinds)

    def mark_doubtful(self, container: Value) -> None:
        """Note that a container may not really hold the items that it has here."""
        self._doubtful[id(container)] = container

    def is_doubtful(self, container: Value) -> bool:
        return id(container) in self._doubtful

    def truth(self, value: Value) -> bool | None:
        """Return whether a value is true; None if that is not known."""
        if isinstance(value, Record | Native | PyModule | Function | Class | Method):
            return True
        if isinstance(value, Instance):
            return None if "__len__" in (t := value.of.snippet.text) or "__bool__" in t else True
        return None if isinstance(value, Opaque) or self.is_doubtful(value) else bool(value)

    def items_of(self, value: Value) -> list[Value] | None:
        """Return what iterating over a value gives; None if that is not known."""
        if isinstance(value, Generator):
            items: list[Value] = []
            value.frame.on_yield = items.append
            self.run_body(value.body, value.frame)
            return items
        if isinstance(value, set | frozenset):
            return sorted(value, key=lambda item: item if isinstance(item, str) else "")
        if isinstance(value, list | tuple | dict | str):
            self.spend(len(value) // 20)
            return list(value)
        return None

    def as_path(self, value: Value) -> str | None:
        """Return the simulated, absolute path that a value names."""
        return self.finder.absolute(value, self.cwd)

    def has_moved(self) -> bool:
        """Tell whether the program has changed its PATH or its working directory."""
        system, path = self.finder.system, self.environ.get("PATH")
        same = isinstance(path, str) and path == system.env.get("PATH", "")
        return not same or self.cwd != system.cwd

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
