"""Works out what code could do if it ran, without following it.

It starts from a text or from some values, and visits all that they mention: functions, the items of
containers, and those members of classes, objects and modules whose names are used as attributes
anywhere on the way. Compilers know this as rapid type analysis.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Collection, Iterable, Mapping

from symsim._python.follow.library_models import absolute_name, changes_its_argument
from symsim._python.follow.mentions import Dotted, Import, mentions_of
from symsim._python.follow.relevance import is_loader
from symsim._python.follow.source import Snippet, split_statements
from symsim._python.follow.state import State
from symsim._python.follow.values import (
    ABSENT,
    UNKNOWN,
    Class,
    External,
    Frame,
    Function,
    Generator,
    Instance,
    LazyImport,
    Method,
    Native,
    Pending,
    PyModule,
    Value,
)

MAX_COST = 200  # of one survey, in steps; code that reaches more could do anything

# The methods that Python calls without their being named.
_OF_AN_OBJECT = frozenset(
    f"__{name}__"
    for name in (
        *("call", "enter", "exit", "get", "getattr", "getattribute", "getitem", "setitem"),
        *("iter", "next", "bool", "len", "contains"),
    )
)
_OF_A_CLASS = _OF_AN_OBJECT | {"__init__", "__new__", "__post_init__", "__init_subclass__"}
_DEFINED = re.compile(r"(?:async +)?(def|class) +(\w+)|(\w+) *(?::[^=\n]*)?=(?!=)|[a-z]+\b")
_STEERING = ("os.environ", "sys.path", "sys.modules")
_MAX_HOLDERS = 10
_CHANGEABLE = (list, dict, set, tuple, Instance, Class, PyModule, Pending)
_PLAIN = (str, bytes, int, float, type(None))


class Reach:
    """What some code may load, import and change.

    ``assigned`` and ``mutated`` are the writes whose targets are known. A write through a
    parameter may hit any of the ``passed`` values: ``loose_attributes`` are the attributes that are
    set in that way, and ``mutates_loosely`` says that a container is changed.
    """

    def __init__(self, state: State) -> None:
        self.loads = False
        self.is_open = False  # it may import anything, or change where things are found
        self.imports: set[str] = set()  # the modules that are not imported yet
        self.assigned: list[tuple[Value, str]] = []
        self.mutated: list[tuple[Value, Dotted]] = []
        self.passed: list[Value] = []
        self.loose_attributes: set[str] = set()
        self.mutates_loosely = False
        self.raises = self.names_library = False
        self.cost = 0
        self._state = state
        self._seen: dict[int, Value] = {}  # it holds them, so that no id is used again
        self._pending = deque[Value]()
        self._attributes: set[str] = set()
        self._members: dict[int, Mapping[str, Value]] = {}

    @property
    def may_load(self) -> bool:
        return self.loads or self.is_open or bool(self.imports)

    @property
    def writes(self) -> bool:
        is_loose = self.loose_attributes or self.mutates_loosely
        return bool(self.assigned or self.mutated or (is_loose and self.passed))

    def add_values(self, values: Iterable[Value], methods: Collection[str] = ()) -> Reach:
        """Take in that some values may be called or changed, and these methods of theirs used."""
        self._use_attributes(set(methods) - {"*"})
        for value in values:
            self._pass(value)
            if methods:
                self._open_value(value, methods)
        return self._finish(until_suspect=False)

    def add_text(self, text: str, scope: Frame, *, until_suspect: bool = False) -> Reach:
        """Take in that a statement may run. ``until_suspect`` stops at the first sign of a load."""
        self._read(text, scope, self._state.as_of)
        return self._finish(until_suspect=until_suspect)

    def _finish(self, *, until_suspect: bool) -> Reach:
        while self._pending and self.cost < MAX_COST:
            self._visit(self._pending.popleft())
            if until_suspect and self.may_load:
                return self
        self.is_open |= bool(self._pending) or self.cost >= MAX_COST
        return self

    def _open_value(self, value: Value, methods: Collection[str]) -> None:
        """Take in that some members of a value are used; "*" stands for all of them."""
        if isinstance(value, Pending):
            value = (value.statement.results or {}).get(value.name)
            self.is_open |= value is None and "*" in methods
        if isinstance(value, Instance | PyModule) and not getattr(value, "is_standard", False):
            self._open(value.names, methods)
        if isinstance(of := value.of if isinstance(value, Instance) else value, Class):
            self._open_class(of, frozenset(methods))

    def _add(self, value: Value) -> None:
        if id(value) not in self._seen and not isinstance(value, _PLAIN) and value is not ABSENT:
            self._seen[id(value)] = value
            self._pending.append(value)

    def _pass(self, value: Value) -> None:
        if isinstance(value, _CHANGEABLE):
            self.passed.append(value)
        self._add(value)

    def _visit(self, value: Value) -> None:
        self.cost += not isinstance(value, External)
        match value:
            case Function() if not value.scope.module.is_standard:
                self._read(value.text, value.scope, None)
            case Pending(statement=statement):
                if statement.results and value.name in statement.results:
                    self._add(known := statement.results[value.name])
                    if isinstance(known, _PLAIN):
                        return
                self._add(statement.earlier.get(value.name))
                self._read(statement.snippet.text, statement.scope, statement.clock, runs=False)
            case External():
                self.loads |= is_loader(value)
                self.mutates_loosely |= changes_its_argument(value.name)
            case Class() if not value.scope.module.is_standard:
                self._open_class(value, _OF_A_CLASS)
            case Instance():
                self._open(value.names, ())
                self._open_class(value.of, _OF_AN_OBJECT)
            case PyModule() if not value.is_standard:
                self._open(value.names, ())
            case Method():
                self._add(value.function)
                self._pass(value.receiver)
            case Generator():
                self._add(value.function)
                self._add(value.frame.names)
            case Native():
                self.loads |= value.loads
                self._add(value.holds)
            case LazyImport():
                self.is_open |= value.result is ABSENT
                self._add(value.result)
            case list() | tuple() | set() | dict() if value is not self._state.modules:
                self.cost += len(value) // 50
                for item in value.values() if isinstance(value, dict) else value:
                    self._add(item)

    def _open_class(self, of: Class, implicit: frozenset[str]) -> None:
        self._open(of.assigned, implicit)
        self._open(self._outline(of.snippet, of.scope) if of.names is None else of.names, implicit)
        for dotted in mentions_of(of.snippet.class_head()[0]).names:
            self._add(self._resolve(dotted, of.scope, of.clock, {})[0])

    def _open(self, members: Mapping[str, Value], implicit: Iterable[str]) -> None:
        if members:
            self._members[id(members)] = members
            self._take(members, self._attributes.union(implicit))

    def _take(self, members: Mapping[str, Value], names: set[str]) -> None:
        taken = members if "*" in names else sorted(name for name in names if name in members)
        self.cost += len(taken) // 4 + len(names) // 50
        if self.cost < MAX_COST:
            for name in taken:
                self._add(members[name])

    def _use_attributes(self, names: set[str] | frozenset[str]) -> None:
        if new := set(names - self._attributes):
            self._attributes |= new
            self.cost += len(self._members) // 10
            for members in self._members.values():
                self._take(members, new)

    def _outline(self, whole: Snippet, scope: Frame) -> Mapping[str, Value]:
        """Return what a class or a file defines, with a function standing for each statement."""
        outlines = self._state.outlines
        if whole not in outlines:
            body = whole if whole is whole.file() else whole.class_parts()[1]
            members = outlines.setdefault(whole, {})
            self.cost += len(body.text) // 1000
            for offset, text in split_statements(body.text):
                if defined := _DEFINED.match(text):
                    kind = Class if defined[1] == "class" else Function
                    single = defined[2] or defined[3]
                    for name in [single] if single else re.findall(r"\n\s+def (\w+)", text):
                        members[name] = (members.get(name), kind(body.part(offset, text), scope))
        return outlines[whole]

    def _read(self, text: str, scope: Frame, as_of: int | None, *, runs: bool = True) -> None:
        """Take in a text. One that has run already counts only for the values that it yields."""
        self.cost += 1 + len(text) // 600
        mentions = mentions_of(text)
        self.cost += len(mentions.names) // 8
        self.loads |= mentions.loads
        self.raises |= mentions.raises
        self.names_library |= mentions.names_library
        self.is_open |= mentions.runs_anything
        local = {each.alias: self._import(each, scope.module) for each in mentions.imports}
        self._use_attributes(mentions.attributes)
        if mentions.reads_globals:
            self._open(scope.module.names, ["*"])
        for dotted in mentions.names:
            value, rest = self._resolve(dotted, scope, as_of, local)
            if dotted in mentions.searched:
                for each in self.passed[:_MAX_HOLDERS] if value is ABSENT else [value]:
                    self._open_value(each, ["*"])
            if value is ABSENT:
                self._add(self._defined_later(dotted[0], scope))
            elif value is UNKNOWN and rest:
                for lost in self._state.lost.get(scope.module.top, {}).values():
                    self._open_value(lost, ())
            elif rest and not isinstance(value, Instance | Class | Pending):
                self._add(value)
            else:
                self._pass(value)
        if not runs:
            return
        for name in mentions.rebound:
            self.assigned.append((scope.holder_of(name), name))
        for dotted in mentions.assigned:
            holder, rest = self._resolve(dotted[:-1], scope, as_of, local)
            if holder is ABSENT or rest:
                self.loose_attributes.add(dotted[-1])
            else:
                self.assigned.append((holder, dotted[-1]))
        for dotted in mentions.mutated:
            holder, rest = self._resolve(dotted, scope, as_of, local)
            if holder is ABSENT:
                self.mutates_loosely = True
            elif isinstance(holder, External):
                self.is_open |= holder.name in _STEERING
            else:
                self.mutated.append((holder, rest))

    def _defined_later(self, name: str, scope: Frame) -> Value:
        """A function that is stored now may be called once the rest of its file has run."""
        whole = scope.snippet.file()
        if not scope.module.is_running or name not in self._state.definitions_in(whole):
            return None
        return self._outline(whole, scope).get(name)

    def _resolve(
        self, dotted: Dotted, scope: Frame, as_of: int | None, local: Mapping[str, Value]
    ) -> tuple[Value, Dotted]:
        """Return what a dotted name means as far as that takes no work, and its other parts."""
        state, first = self._state, dotted[0]
        value = local[first] if first in local else state.peek(first, scope, as_of)
        for at, name in enumerate(dotted[1:], 1):
            if isinstance(value, External) or (isinstance(value, PyModule) and value.is_standard):
                return External(".".join((value.name, *dotted[at:]))), ()
            if not isinstance(value, PyModule):
                return value, dotted[at:]
            holder, value = value, state.member(value, name)
            if value is ABSENT:
                return self._missing_attribute(holder, name), ()
        return value, ()

    def _missing_attribute(self, module: PyModule, name: str) -> Value:
        """A module's ``__getattr__`` is called with the name, often to import that submodule."""
        hook = module.names.get("__getattr__")
        if hook is not None and "__path__" in module.names:
            self.imports.add(f"{module.name}.{name}")
        return hook

    def _import(self, wanted: Import, importer: PyModule) -> Value:
        modules = self._state.modules
        name = absolute_name(wanted.module, importer.names.get("__package__"))
        module = modules.get(name or "", ABSENT)
        if name and module is ABSENT:
            self.imports.add(name)
        if not isinstance(module, PyModule):
            return None
        if not wanted.name:
            return module
        if module.is_standard:
            return External(f"{name}.{wanted.name}")
        value = self._state.member(module, wanted.name)
        if value is ABSENT and "__path__" in module.names:
            self.imports.add(f"{name}.{wanted.name}")
        return None if value is ABSENT else value
