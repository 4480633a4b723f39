"""What the user wants reported: the options of a check, and ``[tool.symsim]``."""

from __future__ import annotations

from fnmatch import fnmatchcase

import attrs

from symsim._demangle import demangle
from symsim._model.faults import Fault
from symsim._model.paths import base_name


@attrs.frozen(kw_only=True)
class Acceptance:
    """Findings that the user knows of. Every field that is given must match."""

    rule: str | None = None
    library: str | None = None
    symbol: str | None = None

    def covers_files(self, fault: Fault) -> bool:
        if self.rule not in (None, fault.rule):
            return False
        return self.library is None or any(
            fnmatchcase(path, self.library) or fnmatchcase(base_name(path), self.library)
            for path in fault.paths
        )

    def covers_symbol(self, name: str) -> bool:
        return self.symbol is None or any(
            spelling == self.symbol or fnmatchcase(spelling, self.symbol)
            for spelling in (name, demangle(name))
        )


@attrs.frozen(kw_only=True)
class Runtime:
    """A library of which a process must hold one copy, and the signs of a copy.

    ``symbols`` are patterns for raw names that only a copy defines, ``strings`` are texts that only
    a copy contains, and ``libraries`` are patterns for the file names of shared copies.
    """

    name: str
    symptom: str
    symbols: tuple[str, ...] = ()
    strings: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class Settings:
    """Which findings to keep. A note is kept only if ``notes`` or ``select`` asks for it.

    ``try_releases`` allows other releases of packages to be fetched, in search of a fix.
    """

    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    notes: bool = False
    accepted: tuple[Acceptance, ...] = ()
    runtimes: tuple[Runtime, ...] = ()
    try_releases: bool = False

    @property
    def filters(self) -> str:
        """The choice of rules in words; empty if all are wanted."""
        only = f"only {', '.join(self.select)}" if self.select else ""
        without = f"ignoring {', '.join(self.ignore)}" if self.ignore else ""
        return "; ".join(filter(None, (only, without)))

    def wants(self, rule: str) -> bool:
        return rule not in self.ignore and (not self.select or rule in self.select)

    def wants_notes(self, rule: str) -> bool:
        return self.wants(rule) and (self.notes or rule in self.select)

    def keeps(self, fault: Fault) -> bool:
        wanted = self.wants_notes if fault.severity == "note" else self.wants
        return wanted(fault.rule)

    def accepts(self, fault: Fault) -> bool:
        """Tell whether the accepted entries cover all of a fault, so a new symbol still shows."""
        entries = [entry for entry in self.accepted if entry.covers_files(fault)]
        if not fault.symbols:
            return any(entry.symbol is None for entry in entries)
        return all(any(e.covers_symbol(name) for e in entries) for name in fault.symbols)
