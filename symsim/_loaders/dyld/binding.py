"""Binds a file's imports as Loader::resolveSymbol does."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence, Set

import attrs

from symsim._demangle.predicates import is_standard
from symsim._model.linkmap import BindingGroup, Module
from symsim._model.macho import FLAT_LOOKUP, MAIN_PROGRAM, SELF, WEAK_LOOKUP, Imports, MachOBinary
from symsim._model.symbols import Symbol

# libc++ is in every process, as libSystem needs it. It has these, and the names of std.
_OF_THE_CPP_RUNTIME = re.compile(
    r"_Z[nd][wal]|_ZT[IS][PK]*[a-zD]\w?$|__cxa_|__gxx_|_Unwind_|__dyna"
)
_AS_APPLE_NAMES = re.compile(r"(?!_Z)_*(?:k?[A-Z]|objc_)")  # CFRelease, kCFBooleanTrue
_OF_PYTHON = re.compile(r"_?Py[A-Z_]")

Needs = Mapping[Module, Sequence[Module | None]]  # the answer to each of a file's dylibs
_Found = dict[Module | None, set[str]]


@attrs.frozen(kw_only=True, eq=False)
class MachOGroup(BindingGroup):
    """``target`` is the library that the imports name. It is None for a flat or weak lookup."""

    imports: Imports

    def symbol(self, name: str) -> Symbol:
        own = self.importer.binary.exports._named(name) if self.imports.ordinal <= SELF else ()
        return own[0] if own else self.imports.symbol(name)

    def definition(self, name: str) -> Symbol | None:
        return next(iter(self.provider.binary.exports._named(name) if self.provider else ()), None)

    def error(self, name: str) -> str:
        if self.lazy:
            return "missing symbol called"
        if self.imports.ordinal == FLAT_LOOKUP:
            return f"symbol not found in flat namespace '_{name}'"
        expected = f"; Expected in: {self.target.path}" if self.target else ""
        return f"Symbol not found: _{name}; Referenced from: {self.importer.path}{expected}"


def facts_of(module: Module) -> MachOBinary:
    assert isinstance(module.binary, MachOBinary)
    return module.binary


@attrs.frozen(kw_only=True)
class Binder:
    """``visible`` has the modules that a flat lookup sees, in load order, the program first."""

    needs: Needs
    visible: Sequence[Module]

    def bind(self, importer: Module, *, may_wait: bool) -> Iterator[MachOGroup]:
        """Yield all of a file's bindings. A coalesced name overrides its ordinary binding."""
        references = facts_of(importer).references
        weak = {n for each in references if each.ordinal == WEAK_LOOKUP for n in each.names}
        named = {n for each in references if each.ordinal != WEAK_LOOKUP for n in each.names}
        coalesced = self._coalesce(importer, weak)
        taken = weak - coalesced.pop(None)
        for imports in references:
            if imports.ordinal == WEAK_LOOKUP:
                found = coalesced | self._left_to_macos(importer, weak - taken - named)
                yield from _groups(importer, imports, None, found, lazy=False)
            else:
                lazy = imports.lazy and may_wait
                yield from self.bind_names(importer, imports, imports.names - taken, lazy=lazy)

    def bind_names(
        self, importer: Module, imports: Imports, names: Set[str], *, lazy: bool
    ) -> Iterator[MachOGroup]:
        if imports.ordinal == FLAT_LOOKUP:
            target, found = None, self._first_of(self.scope(importer), names)
            found |= self._left_to_macos(importer, found[None])
        else:
            special = {SELF: importer, MAIN_PROGRAM: self.visible[0]}
            target = special.get(imports.ordinal) or self.needs[importer][imports.ordinal - 1]
            found = self._in_library(target, names)
            if target and found.get(None) and self._lacks_a_library(target):
                target = None  # it may re-export the names from that one
        return _groups(importer, imports, target, found, lazy=lazy)

    def scope(self, importer: Module) -> list[Module]:
        """A module that was opened with RTLD_LOCAL is hidden from all but itself."""
        return list(dict.fromkeys((*self.visible, importer)))

    def _first_of(self, modules: Sequence[Module], names: Set[str]) -> _Found:
        found: _Found = {}
        left = set(names)
        for module in modules:
            if left:
                found[module] = left & module.binary.exports.names
                left -= found[module]
        return {**found, None: left}

    def _coalesce(self, importer: Module, names: Set[str]) -> _Found:
        """The first strong definition wins, and else the first weak one."""
        definers = [m for m in self.visible if facts_of(m).has_weak_definitions] if names else []
        strong: _Found = {}
        left = set(names)
        for module in definers:
            strong[module] = (left & module.binary.exports.names) - facts_of(
                module
            ).weak_definitions
            left -= strong[module]
        found = self._first_of(list(dict.fromkeys((*definers, importer))), left)
        return {m: found.get(m, set()) | strong.get(m, set()) for m in (*strong, *found)}

    def _in_library(self, library: Module | None, names: Set[str]) -> _Found:
        """Look in a library, then in those that it re-exports (Loader::hasExportedSymbol)."""
        reached = list(dict.fromkeys(self._with_reexported(library, set()))) if library else []
        found = self._first_of(reached, names)
        for module in reached:
            for name in found.get(module, set()) & facts_of(module).reexports.keys():
                found[module].remove(name)
                found.setdefault(self._home_of(module, name), set()).add(name)
        if assumed := next((module for module in reached if module.assumed), None):
            found[assumed] = found.get(assumed, set()) | found.pop(None)
        return found

    def _with_reexported(self, library: Module, seen: set[Module]) -> Iterator[Module]:
        pending = [library]
        while pending:
            if (module := pending.pop()) not in seen:
                seen.add(module)
                yield module
                answers = zip(facts_of(module).dylibs, self.needs.get(module, ()), strict=False)
                pending += [m for dylib, m in answers if m and dylib.is_reexported][::-1]

    def _home_of(self, module: Module, name: str) -> Module | None:
        """Return the library behind a single re-exported name; None if that lacks it."""
        ordinal, there = facts_of(module).reexports[name]
        library = self.needs[module][ordinal - 1] if ordinal else None
        reached = self._with_reexported(library, set()) if library else ()
        return next((m for m in reached if m.assumed or there in m.binary.exports.names), None)

    def _lacks_a_library(self, module: Module) -> bool:
        answers = zip(facts_of(module).dylibs, self.needs.get(module, ()), strict=False)
        return any(answer is None and not dylib.is_weak for dylib, answer in answers)

    def _reaches_a_framework(self, importer: Module) -> bool:
        reached = [importer]
        for module in reached:
            reached += {m for m in self.needs.get(module, ()) if m}.difference(reached)
        return any(module.path.startswith("/System/") for module in reached)

    def _left_to_macos(self, importer: Module, names: Set[str]) -> _Found:
        """Split the names that no file has into the system's, an assumed Python's, and the rest.

        The linker ties each name of the system to its library, unless the whole file is flat. But
        a framework brings others with it, which the linker was not told of.
        """
        facts, assumed = facts_of(importer), [m for m in self.visible[1:] if m.assumed]
        python = next((module for module in assumed if module.name.startswith("libpython")), None)
        has_framework = bool(names) and self._reaches_a_framework(importer)
        found: _Found = {None: set()}
        for name in names:
            is_cpp = is_standard(name) or _OF_THE_CPP_RUNTIME.match(name)
            is_systems = is_cpp or facts.is_flat or (has_framework and _AS_APPLE_NAMES.match(name))
            home = (
                python if _OF_PYTHON.match(name) else assumed[0] if assumed and is_systems else None
            )
            found.setdefault(home, set()).add(name)
        return found


def _groups(
    importer: Module, imports: Imports, target: Module | None, found: _Found, *, lazy: bool
) -> Iterator[MachOGroup]:
    for provider, names in found.items():
        if names:
            yield MachOGroup(
                importer=importer,
                provider=provider,
                target=target,
                names=frozenset(names),
                kind="call" if imports.lazy else "address",
                lazy=lazy,
                imports=imports,
            )
