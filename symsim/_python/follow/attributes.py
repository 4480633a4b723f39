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
        return value

    def look_up(self, name: str, frame: Frame) -> Value:
        scope: Frame | None = frame
        while scope is not None:
            if name in scope.names:
                return self.settle(scope.names[name])
            scope = scope.parent
        value = self.member(frame.module, name)
        if name in builtin_models.NAMES and (value is ABSENT or isinstance(value, External)):
            return self._external(f"builtins.{name}")
        return UNKNOWN if value is ABSENT else self.settle(value)

    def member(self, module: PyModule, name: str) -> Value:
        """Return what a module binds, itself or by ``import *``. It may still be pending."""
        if name in module.names:
            return module.names[name]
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
        if isinstance(value, Instance) and name in value.names:
            return value.names[name]
        if isinstance(value, Instance | Class):
            return self.inherited(value, self.lineage(value), name)
        if isinstance(value, Record):
            if value.kind == "super":
                return self.inherited(value.fields["self"], iter(value.fields["above"]), name)
            return value.fields.get(name, UNKNOWN)
        if isinstance(value, PurePath):
            return path_models.attribute(self, value, name)
        if isinstance(value, Opaque | Function | Method):
            return UNKNOWN
        return builtin_models.attribute(self, value, name)

    def set_attribute(self, target: Value, name: str, value: Value) -> None:
        if isinstance(target, PyModule) and target.name == "sys" and name == "path":
            self.path[:] = self.items_of(value) or self.path
        elif isinstance(target, PyModule | Instance):
            target.names[name] = value
        elif isinstance(target, Class):
            target.names = {**self.members(target), name: value}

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
        holder = next((c for c in classes if name in self.members(c)), None)
        if holder is None:
            if isinstance(receiver, Class) or name.startswith("__") or weigh(receiver.of) != LOADS:
                return UNKNOWN
            return self.call(self.attribute(receiver, "__getattr__"), [name], {})  # a lazy library
        found = self.settle(self.members(holder)[name])
        if not isinstance(found, Function) or "staticmethod" in found.decorators:
            return found
        if "classmethod" in found.decorators:
            return Method(
                found, receiver.of if isinstance(receiver, Instance) else receiver, holder
            )
        if isinstance(receiver, Class):
            return found
        method = Method(found, receiver, holder)
        if ".setter" in found.decorators:
            return UNKNOWN
        return self.call(method, (), {}) if "property" in found.decorators else method

    def _of_module(self, module: PyModule, name: str) -> Value:
        if module.is_standard and name not in ("__file__", "__path__", "__name__"):
            return self._external(f"{module.name}.{name}")
        value = self.member(module, name)
        if value is ABSENT and isinstance(hook := module.names.get("__getattr__"), Function):
            return self.call(hook, (name,), {})
        return UNKNOWN if value is ABSENT else self.settle(value)

    def _external(self, name: str) -> Value:
        return library_models.constant(self, name) if len(name) < 200 else UNKNOWN
