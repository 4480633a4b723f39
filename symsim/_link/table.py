"""The linker's table of symbols: who defines each name, and who still wants one.

All linkers agree on this much. A strong definition beats a common one, which beats a weak one,
and any of them beats a shared library's. Two strong ones clash. Only one copy of a COMDAT group
is kept. They differ in when an archive member or a library is taken: see ``rules``.
"""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import NamedTuple

import attrs

from symsim._formats.objects.archive import Member
from symsim._link.input_cache import SharedLibrary, spellings_of
from symsim._link.job import Input, Root
from symsim._model.objects import ABSOLUTE, COMMON, UNDEFINED, Entry, ObjectFile
from symsim._model.paths import base_name

_NO_OBJECT = ObjectFile(format="elf")


@attrs.frozen(kw_only=True, eq=False)
class Unit:
    """One thing in the link: an object, an archive member, or a shared library.

    ``symbol`` and ``wanted_by`` say what pulled it in, where something did. A shared library that
    is ``indirect`` is not on the command line: ``wanted_by`` needs it.
    """

    path: str
    input: Input
    member: Member | None = None
    facts: ObjectFile = _NO_OBJECT
    library: SharedLibrary | None = None
    symbol: str | None = None
    wanted_by: Unit | Root | None = None
    indirect: bool = False

    @property
    def name(self) -> str:
        """As linkers print it, without the folder: ``main.o`` or ``libz.a(inflate.o)``."""
        return base_name(self.path) + (f"({base_name(self.member.name)})" if self.member else "")

    @property
    def label(self) -> str:
        return self.path + (f"({self.member.name})" if self.member else "")

    @property
    def soname(self) -> str:
        """What DT_NEEDED will say. Without a SONAME, a file that was named by path stays so."""
        assert self.library is not None
        is_searched = self.input.is_library or self.indirect
        return self.library.binary.soname or (self.name if is_searched else self.input.name)


class Defined(NamedTuple):
    """A definition in an object."""

    unit: Unit
    entry: Entry


class Clash(NamedTuple):
    """Two strong definitions of one name."""

    name: str
    first: Unit
    second: Unit


def _strength(entry: Entry) -> int:
    return 1 if entry.section == COMMON else 2 if entry.binding == "global" else 0


class Table:
    """The state of resolution. ``wanted`` holds the names that could still pull a member in."""

    def __init__(self, wrapped: Set[str] = frozenset()) -> None:
        self.units: list[Unit] = []
        self.defined: dict[str, Defined] = {}
        self.shared: dict[str, Unit] = {}
        self.provided: set[str] = set()
        self.regular_referrers: dict[str, Unit | Root] = {}
        self.shared_referrers: dict[str, Unit] = {}
        self.wanted: dict[str, None] = {}
        self.weakly_used: set[str] = set()
        self.hidden: set[str] = set()
        self.fallbacks: dict[str, str] = {}
        self.groups: dict[str, Unit] = {}
        self.clashes: list[Clash] = []
        self._renames = {f"__real_{name}": name for name in wrapped}
        self._renames |= {name: f"__wrap_{name}" for name in wrapped}

    def is_defined(self, name: str) -> bool:
        if name in self.defined or name in self.provided:
            return True
        return name in self.shared and name not in self.hidden

    def is_undefined(self, name: str) -> bool:
        """Tell whether a name has a strong reference and no definition."""
        return name in self.wanted and not self.is_defined(name)

    def is_optional(self, name: str) -> bool:
        """Tell whether objects refer to a name, but only weakly."""
        return name in self.weakly_used and name not in self.regular_referrers

    def is_used_by_object(self, name: str) -> bool:
        """Tell whether an object refers to a name that is strongly wanted, as by ``-u``."""
        referrer = self.regular_referrers.get(name)
        return isinstance(referrer, Unit) or (referrer is not None and name in self.weakly_used)

    def is_common(self, name: str) -> bool:
        return name in self.defined and self.defined[name].entry.section == COMMON

    def provider(self, name: str) -> Unit | None:
        if name in self.defined:
            return self.defined[name].unit
        return None if name in self.hidden else self.shared.get(name)

    def referrer(self, name: str) -> Unit | Root | None:
        """Return the first to want a name; for a common symbol, the one that holds it."""
        first = self.regular_referrers.get(name) or self.shared_referrers.get(name)
        return first or self.provider(name)

    def references(self, unit: Unit) -> Iterator[tuple[str, bool]]:
        """Yield the names that a unit uses, after ``--wrap``, and whether each use is weak."""
        if unit.library is not None:
            yield from unit.library.references.items()
        for entry in unit.facts.references():
            yield self.rename(entry.name), entry.binding == "weak"

    def rename(self, name: str) -> str:
        return self._renames.get(name, name)

    def is_discarded(self, unit: Unit, section: int) -> bool:
        group = unit.facts.sections[section].group if section > 0 else None
        return bool(group) and self.groups.get(group or "") is not unit

    def add(self, unit: Unit) -> list[str]:
        """Enter a unit, and return the names that it leaves wanted."""
        commons = self.add_definitions(unit)
        uses = (name for name, weak in self.references(unit) if not weak)
        return [*commons, *(name for name in uses if self.want(name, unit))]

    def want(self, name: str, referrer: Unit | Root) -> bool:
        """Enter a strong reference, and tell whether it is undefined."""
        if isinstance(referrer, Unit) and referrer.library is not None:
            self.shared_referrers.setdefault(name, referrer)
        elif not isinstance(self.regular_referrers.get(name), Unit):  # an object outranks an option
            self.regular_referrers[name] = referrer
        if self.is_defined(name):
            return False
        self.wanted[name] = None
        return True

    def add_definitions(self, unit: Unit) -> list[str]:
        """Enter all but a unit's references, and return its common symbols."""
        self.units.append(unit)
        if unit.library is not None:
            self._add_shared(unit, unit.library)
        commons = []
        for entry in unit.facts.entries:
            if entry.binding == "local":
                continue
            if entry.visibility != "default" and entry.section == UNDEFINED:
                self.hidden.add(entry.name)
            if entry.binding == "weak" and entry.section == UNDEFINED:
                self.weakly_used.add(self.rename(entry.name))
            if entry.fallback is not None:
                self.fallbacks.setdefault(entry.name, entry.fallback)
            group = unit.facts.group_of(entry)
            if entry.section == UNDEFINED or (
                group and self.groups.setdefault(group, unit) != unit
            ):
                continue
            for name in spellings_of(entry.name):
                self._define(name, Defined(unit, entry))
            commons += [entry.name] if self.is_common(entry.name) else []
        return commons

    def _add_shared(self, unit: Unit, library: SharedLibrary) -> None:
        for name in library.definitions:
            self.shared.setdefault(name, unit)
        for name in [name for name in self.wanted if name in library.definitions]:
            if name not in self.hidden and not self.is_common(name):
                del self.wanted[name]

    def _define(self, name: str, new: Defined) -> None:
        old = self.defined.get(name)
        if old is None or _strength(new.entry) > _strength(old.entry):
            self.defined[name] = new
            if new.entry.section == COMMON:
                self.wanted[name] = None
            else:
                self.wanted.pop(name, None)
        elif _strength(new.entry) == _strength(old.entry) == 2 and not _are_one(old, new):
            self.clashes.append(Clash(name, old.unit, new.unit))


def _are_one(old: Defined, new: Defined) -> bool:
    """Equal absolute values do not clash, nor do two spellings of one versioned definition."""
    if old.unit is new.unit:
        return True
    is_import = old.unit.facts.dll is not None or new.unit.facts.dll is not None
    both_absolute = old.entry.section == new.entry.section == ABSOLUTE
    return both_absolute and not is_import and old.entry.value == new.entry.value
