"""Keeps the answer sound wherever code is not followed.

What that code may change becomes unknown. If it may also load a library, or import a module that
nothing else imports, its place is noted for the report.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable

from symsim._model.steps import SourceLine
from symsim._python.finder import Finder
from symsim._python.follow.attributes import Attributes
from symsim._python.follow.loads import Loads
from symsim._python.follow.mentions import MUTATORS
from symsim._python.follow.reach import MAX_COST, Reach
from symsim._python.follow.relevance import is_loader
from symsim._python.follow.source import Snippet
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
    Opaque,
    Pending,
    PyModule,
    Value,
)

# The steps that may go into surveys, and into following what they find suspect. Each top-level
# package has a budget, and so has each module that names a loader. What is left unexamined gets a
# second look, so no verdict depends on these numbers.
_BUDGET_OF_A_PACKAGE = 2_000
_MANY_MODULES, _BUDGET_AFTER_MANY_MODULES = 400, 300
_MAX_SPOILED = 200  # values inside one that is changed
_MAX_LOST = 30
_MAX_SEARCHED = 4_000  # characters; longer statements are mostly data

_WRITE = re.compile(
    rf"""\.(?: (?P<attribute>(?!__)\w++) [ ]*+[-+|]?=(?!=) | (?:{"|".join(sorted(MUTATORS))})\( )
       | \[ [^\n=\]]*+ \] [ ]*+[-+|]?=(?!=)
       | del[ ] (?P<deleted>[\w.]++) (?P<item>\[)?""",
    re.VERBOSE,
)
_SCALARS = frozenset([str, int, bool, type(None), Opaque])
_HOLDERS = (list, tuple, dict, set, Instance)
_WITH_CODE = (Function, Method, Class, Instance, Native, Generator)
_DOTTED = re.compile(r"^[\w.]*")
_METHOD = re.compile(r"def (\w+)")


class Skipping(Attributes):
    """The layer that accounts for code that is not followed."""

    def __init__(self, finder: Finder, loads: Loads) -> None:
        super().__init__(finder, loads)
        self._spent = Counter[str]()
        self._boundless: dict[tuple[object, ...], Reach] = {}
        self._lost_members: set[str] = set()

    def steps_for(self, module: PyModule) -> int:
        """Return what is left of a module's budget."""
        if module.is_standard:
            return 0
        is_late = len(self.modules) >= _MANY_MODULES and not module.names_a_loader
        budget = _BUDGET_AFTER_MANY_MODULES if is_late else _BUDGET_OF_A_PACKAGE
        return max(budget - self._spent[_account_of(module)], 0)

    def charge(self, module: PyModule, steps: int) -> None:
        self._spent[_account_of(module)] += steps

    def survey_text(self, text: str, frame: Frame, *, until_suspect: bool = False) -> Reach | None:
        """Return what a statement could do; None if there is no time to find out."""
        if not self.steps_for(frame.module):
            return None
        reach = Reach(self).add_text(text, frame, until_suspect=until_suspect)
        self.charge(frame.module, reach.cost)
        return reach

    def survey_values(
        self, values: Collection[Value], methods: Collection[str] = ()
    ) -> Reach | None:
        """Return what calling some values could do; None if there is no time to find out."""
        if not self.steps_for(self.importing):
            return None
        # Cache results that are over the budget. Such code is often met again, as a decorator is.
        key = (*(_code_of(v) for v in values if _may_hold_code(v)), *methods)
        if key in self._boundless:
            return self._boundless[key]
        reach = Reach(self).add_values(values, methods)
        self.charge(self.importing, 1 + reach.cost)
        if reach.cost >= MAX_COST and key:
            self._boundless[key] = Reach(self)
            self._boundless[key].is_open = True
        return reach

    def skip(self, snippet: Snippet, frame: Frame) -> None:
        """Account for a statement that is not followed, or not to its end."""
        self.account(self.survey_text(snippet.text, frame), snippet, frame)

    def account(self, reach: Reach | None, snippet: Snippet, frame: Frame) -> None:
        """Account for a statement by its survey, or else by the writes that its own text shows."""
        if reach is None:
            self._forget_written(snippet.text, frame)
        if reach is not None or "(" in snippet.text or snippet.text.startswith("@"):
            self.give_up(reach, snippet, 1, frame.module)

    def give_up(self, reach: Reach | None, snippet: Snippet, line: int, module: PyModule) -> None:
        """Forget what some code may change, and note its place if it may load anything."""
        if reach is not None:
            self._forget(reach)
        self._note(reach, snippet, line, module)

    def _note(self, reach: Reach | None, snippet: Snippet, line: int, module: PyModule) -> None:
        if module.is_standard or self.as_of is not None:
            return  # a statement that is evaluated late was accounted for when it was put off
        statement = self.importing.statement
        if statement and (reach is None or reach.may_load):
            self.importing.unexamined[statement.snippet.text] = statement
        if reach is None:
            return
        if reach.loads:
            self.loads.cannot_read(SourceLine(snippet.path, snippet.line(line)))
        elif reach.may_load:
            place = SourceLine(snippet.path, snippet.line(line))
            self.loads.skip(place, () if reach.is_open else reach.imports)

    def run_unseen(self, text: Value) -> Value:
        frame = self.frame
        if isinstance(text, str):
            self.give_up(self.survey_text(text, frame), frame.snippet, frame.line, frame.module)
        elif not frame.module.is_standard and self.as_of is None:
            self.loads.skip(frame.place(), ())
        return UNKNOWN

    def lose(self, *values: Value, methods: Collection[str] = ()) -> Value:
        frame = self.frame
        held = [value for value in _leaves(values) if _may_hold_code(value)]
        if not held or frame.module.is_standard:
            return UNKNOWN
        if not self.steps_for(self.importing):
            self._note(None, frame.snippet, frame.line, frame.module)
            return UNKNOWN
        lost = self.lost.setdefault(frame.module.top, {})
        for value in held:
            if isinstance(value, Instance | Class | PyModule) and id(value) not in lost:
                lost[id(value)] = value
                self._lost_members.update(self._members_of(value))
                if len(lost) > _MAX_LOST:
                    del lost[next(iter(lost))]
        held = [value for value in held if methods or not isinstance(value, PyModule)]
        if held and self.as_of is None:
            self.give_up(self.survey_values(held, methods), frame.snippet, frame.line, frame.module)
        return UNKNOWN

    def unknown_attribute(self, name: str) -> Value:
        """Return an attribute of an unknown value, which may be an object that was lost."""
        if name in self._lost_members:
            for value in list(self.lost.get(self.frame.module.top, {}).values()):
                if name in self._members_of(value):
                    self.lose(value, methods=[name])
        return UNKNOWN

    def _members_of(self, value: Instance | Class | PyModule) -> Collection[str]:
        if isinstance(value, PyModule):
            return value.names
        of = value.of if isinstance(value, Instance) else value
        if of.methods is None:
            of.methods = frozenset(_METHOD.findall(of.snippet.text))
            of.methods = of.methods.union(
                *(self._members_of(b) for b in of.bases if type(b) is Class)
            )
        return of.methods.union(value.names) if isinstance(value, Instance) else of.methods

    def _forget(self, reach: Reach) -> None:
        for holder, name in reach.assigned:
            self._forget_attribute(self.settle(holder), name)
        for holder, path in reach.mutated:
            self._forget_items(self._follow_path(holder, path))
        if reach.loose_attributes or reach.mutates_loosely:
            for value in self._within(reach.passed):
                for name in sorted(reach.loose_attributes):
                    self._forget_attribute(value, name)
                if reach.mutates_loosely and isinstance(value, list | dict | set):
                    self.forget_items(value)

    def _forget_written(self, text: str, frame: Frame) -> None:
        """Forget what a statement writes to by name. This evaluates nothing, so it is quick."""
        for write in _WRITE.finditer(text, 0, _MAX_SEARCHED):
            before = text[max(write.start() - 100, 0) : write.start()]
            target = write["deleted"] or _DOTTED.findall(before[::-1])[0][::-1]
            dotted = (*target.split("."), write["attribute"] or "")
            if write["deleted"] and not write["item"]:
                dotted = dotted[:-1]
            if len(dotted) == 1:
                self._forget_attribute(frame.holder_of(target), target)
                continue
            value = self.peek(dotted[0], frame, None)
            for name in dotted[1:-1]:
                value = self.member(value, name) if isinstance(value, PyModule) else value
            if isinstance(value, Pending):
                if value.statement.results is None and value.name != "__all__":
                    value.statement.results = {}
                value = (value.statement.results or {}).get(value.name)
            if dotted[-1]:
                self._forget_attribute(value, dotted[-1])
            else:
                self._forget_items(value)

    def _follow_path(self, holder: Value, path: Iterable[str]) -> Value:
        """Return what some attributes of a value lead to, as far as that calls nothing."""
        value = self.settle(holder)
        for name in path:
            if not isinstance(value, Instance | Class):
                break
            own = [value.names] if isinstance(value, Instance) else []
            above = (names for c in self.lineage(value) for names in (c.assigned, self.members(c)))
            value = self.settle(next((n[name] for n in (*own, *above) if name in n), UNKNOWN))
        return value

    def _forget_items(self, holder: Value) -> None:
        for value in self._within([holder]):
            if isinstance(value, list | dict | set):
                self.forget_items(value)

    def _forget_attribute(self, holder: Value, name: str) -> None:
        if isinstance(holder, Class):
            names, known = holder.assigned, self.members(holder) if name == "*" else {}
        elif isinstance(holder, Instance | PyModule | Frame):
            names = known = holder.names
        else:
            return
        if name != "*":
            if name in names or not isinstance(holder, PyModule) or "__path__" not in names:
                self.store(names, name, UNKNOWN)
        else:  # A computed name is taken to replace a flag only if this file spells it somewhere.
            text = self.frame.snippet.file().text
            for each, value in list({**known, **names}.items()):
                if _may_be_a_flag(value) and (f'"{each}"' in text or f"'{each}'" in text):
                    self.store(names, each, UNKNOWN)

    def _within(self, values: Iterable[Value]) -> list[Value]:
        """Return some values, with the containers and objects that they hold."""
        found = {id(value): value for value in map(self.settle, values)}
        for value in (ordered := list(found.values())):
            held = value.names if isinstance(value, Instance) else value
            if isinstance(value, Class):
                held = {**self.members(value), **value.assigned}
                held = [self.settle(v) for v in held.values() if _is_display(v)]
            if isinstance(held, list | tuple | dict) and held is not self.modules:
                for item in held.values() if isinstance(held, dict) else held:
                    is_mutable = isinstance(item, _HOLDERS)
                    if is_mutable and id(item) not in found and len(found) < _MAX_SPOILED:
                        found[id(item)] = item
                        ordered.append(item)
        return ordered


def _account_of(module: PyModule) -> str:
    return module.name + ":" if module.names_a_loader else module.top


def _leaves(values: Iterable[Value]) -> list[Value]:
    """Return some values, with each container replaced by its items."""
    found, seen = [value for value in values if type(value) not in _SCALARS], set()
    for value in found:
        if isinstance(value, list | tuple | dict | set) and id(value) not in seen:
            seen.add(id(value))
            found += value.values() if isinstance(value, dict) else value
    return found


def _code_of(value: Value) -> object:
    """Return what is the same for all values that are made by the same statement."""
    value = value.of if isinstance(value, Instance) else value
    return value.snippet.text if isinstance(value, Function | Class) else value


def _may_hold_code(value: Value) -> bool:
    if isinstance(value, PyModule):
        return value.kind == "source" and not value.is_standard
    if isinstance(value, External):
        return is_loader(value)
    return isinstance(value, _WITH_CODE)


def _may_be_a_flag(value: Value) -> bool:
    if isinstance(value, Pending):
        return value.statement.snippet.text.rstrip().endswith(("True", "False", "None", "0", "1"))
    return isinstance(value, int | None)


def _is_display(value: Value) -> bool:
    """Tell whether a value is a container, or a statement that plainly makes one."""
    if isinstance(value, Pending):
        return value.statement.snippet.text.rstrip().endswith(("]", "}", "()"))
    return isinstance(value, list | dict | set)
