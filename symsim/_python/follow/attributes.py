"""Looks up names and attributes."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePath

from symsim._python.follow import builtin_models, library_models, path_models
from symsim._python.follow.relevance import LOADS, weigh
from symsim._python.follow.state import State
from symsim._python.follow.values import (
    ABSENT,
    UNKNOWN,
    Class,
    External,
    Frame,
    Function,
    Instance,
    LazyImport,
    Method,
    Opaque,
    Pending,
    PyModule,
    Record,
    Value,
)

_MAX_ANCESTORS = 30
_MAX_STARS = 200


class Attributes(State):
    """The layer that finds what a name means."""

    def settle(self, value: Value) -> Value:
        """Return a value, following its statement first if that was put off."""
        while isinstance(value, Pending):
            value = self.force(value.statement).get(value.name, UNKNOWN)
        return self.reify(value) if isinstance(value, LazyImport) else value

    def look_up(self, name: str, frame: Frame) -> Value:
        value = self.peek(name, frame, self.as_of)
        is_foreign = isinstance(value, External) and name not in frame.holder_of(name).names
        if name in builtin_models.NAMES and (value is ABSENT or is_foreign):
            return self._external(f"builtins.{name}")
        return UNKNOWN if value is ABSENT else self.settle(value)

    def peek(self, name: str, frame: Frame, as_of: int | None) -> Value:
        names = frame.holder_of(name).names
        return self.fetch(names, name, as_of) if name in names else self.member(frame.module, name)

    def member(self, module: PyModule, name: str) -> Value:
        if name in module.names:
            return self.fetch(module.names, name, self.as_of)
        holders, foreign = [module], None
        for holder in holders:
            if name in holder.names and not holder.is_standard:
                return holder.names[name]
            if holder.kind in ("extension", "opaque") or (holder.is_standard and holders[1:]):
                if library_models.knows(f"{holder.name}.{name}"):
                    return self._external(f"{holder.name}.{name}")
                foreign = foreign or holder
            elif len(holders) < _MAX_STARS:
                holders += [star for star in reversed(holder.stars) if star not in holders]
        return ABSENT if foreign is None else External(f"{foreign.name}.{name}")

    def attribute(self, value: Value, name: str) -> Value:
        if isinstance(value, PyModule):
            return self._of_module(value, name)
        if isinstance(value, External):
            return self._external(f"{value.name}.{name}")
        if isinstance(value, Instance):
            own = self.fetch(value.names, name, self.as_of)
            if own is not ABSENT or name == "__class__":
                return value.of if own is ABSENT else own
        if isinstance(value, Instance | Class):
            return self.inherited(value, self.lineage(value), name)
        if isinstance(value, Record):
            if value.kind == "super":
                return self.inherited(value.fields["self"], iter(value.fields["above"]), name)
            return value.fields.get(name, UNKNOWN)
        if isinstance(value, PurePath):
            return path_models.attribute(self, value, name)
        if value is UNKNOWN:
            return self.unknown_attribute(name)
        if isinstance(value, Opaque | Function | Method):
            is_call = name in ("__call__", "__next__", "__wrapped__", "__func__", "func", "send")
            return self.lose(value) if is_call else UNKNOWN
        return builtin_models.attribute(self, value, name)

    def set_attribute(self, target: Value, name: str, value: Value) -> None:
        if isinstance(target, PyModule) and target.name == "sys" and name == "path":
            self.path[:] = self.items_of(value) or self.path
        elif not isinstance(target, PyModule | Instance | Class):
            self.lose(value)
        elif self.as_of is None or getattr(target, "clock", None) == self.as_of:
            # Otherwise the write is being replayed late, and its target was forgotten at the time.
            names = target.assigned if isinstance(target, Class) else target.names
            if self.doubt > self._doubt_of(target):
                old = names.get(name, ABSENT)
                if old is ABSENT and not isinstance(target, PyModule):
                    old = self._find(self.lineage(target), name)[1]
                value = self.either(self.settle(old), value)
            self.store(names, name, value)

    def _doubt_of(self, target: PyModule | Instance | Class) -> int:
        """Return the doubt up to which a write surely happens, if its target is there at all."""
        return target.scope.module.doubt if isinstance(target, Class) else target.doubt

    def lineage(self, value: Instance | Class) -> Iterator[Class]:
        """Yield a class and those above it, near enough in Python's order."""
        line = [value.of if isinstance(value, Instance) else value]
        for current in line:
            self.members(current)
            yield current
            if len(line) < _MAX_ANCESTORS:
                line += [b for b in current.bases if isinstance(b, Class) and b not in line]

    def inherited(self, receiver: Instance | Class, classes: Iterator[Class], name: str) -> Value:
        """Return an attribute from the first class that has it, bound as Python would bind it."""
        holder, found = self._find(classes, name)
        if holder is None:
            return self._undefined(receiver, name)
        found = self.settle(found)
        if isinstance(found, Instance):  # it may be a descriptor
            self.lose(self._find(self.lineage(found), "__get__")[1])
        if not isinstance(found, Function) or "staticmethod" in found.decorators:
            return found
        if "classmethod" in found.decorators:
            return Method(
                found, receiver.of if isinstance(receiver, Instance) else receiver, holder
            )
        if isinstance(receiver, Class):
            return found
        method = Method(found, receiver, holder)
        return self.call(method, (), {}) if "property" in found.decorators else method

    def _find(self, classes: Iterator[Class], name: str) -> tuple[Class | None, Value]:
        for each in classes:
            value = self.fetch(each.assigned, name, self.as_of)
            if value is not ABSENT or (value := self.members(each).get(name, ABSENT)) is not ABSENT:
                return each, value
        return None, ABSENT

    def _undefined(self, receiver: Instance | Class, name: str) -> Value:
        """Return an attribute that none of the program's own classes defines."""
        if isinstance(receiver, Class) or name.startswith("__"):
            return UNKNOWN
        hook = self.attribute(receiver, "__getattr__")
        if isinstance(hook, Method):
            is_lazy = weigh(receiver.of) == LOADS or weigh(hook.function)  # a library or a module
            return self.call(hook, [name], {}) if is_lazy else self.lose(hook)
        bases = (base for each in self.lineage(receiver) for base in each.bases)
        if all(isinstance(base, Class) for base in bases):
            return UNKNOWN
        return self.lose(receiver, methods=["run"])  # as Thread.start calls it

    def _of_module(self, module: PyModule, name: str) -> Value:
        if module.is_standard and name not in ("__file__", "__path__", "__name__"):
            return self._external(f"{module.name}.{name}")
        value = self.member(module, name)
        if value is ABSENT and isinstance(hook := module.names.get("__getattr__"), Function):
            return self.call(hook, (name,), {})
        return UNKNOWN if value is ABSENT else self.settle(value)

    def _external(self, name: str) -> Value:
        return library_models.constant(self, name) if len(name) < 200 else UNKNOWN
