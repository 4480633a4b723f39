"""The entries of the settings that accept known findings."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

import attrs

from symsim._demangle import demangle
from symsim._model.faults import Fault
from symsim._model.library_names import is_windows_name
from symsim._model.paths import base_name


@attrs.frozen(kw_only=True)
class Acceptance:
    """One finding by its ``key``, or those that match every other field that is given."""

    rule: str | None = None
    library: str | None = None
    symbol: str | None = None
    key: str | None = None
    reason: str = attrs.field(default="", eq=False)

    def covers_file(self, path: str) -> bool:
        if self.library is None:
            return True
        fold = str.lower if is_windows_name(path) else str
        return any(fnmatchcase(fold(each), fold(self.library)) for each in (path, base_name(path)))

    def covers_symbol(self, name: str | None) -> bool:
        if self.symbol is None or name is None:
            return self.symbol is None
        spellings = (name, demangle(name))
        return any(each == self.symbol or fnmatchcase(each, self.symbol) for each in spellings)

    def __str__(self) -> str:
        fields = {"rule": self.rule, "library": self.library, "symbol": self.symbol}
        given = {"key": self.key} if self.key else fields
        return ", ".join(f'{name} = "{value}"' for name, value in given.items() if value)


def find_acceptances(entries: Sequence[Acceptance], fault: Fault) -> list[Acceptance]:
    """Return the patterns that accept a fault; none if a library or a symbol of it is new."""
    of_rule = [entry for entry in entries if not entry.key and entry.rule in (None, fault.rule)]
    by_path = [e for e in of_rule if e.library is None or any(map(e.covers_file, fault.paths))]
    used: dict[Acceptance, None] = {}
    if of_rule:
        for name in fault.names or [None]:
            fitting = [e for e in of_rule if e in by_path or (name and e.covers_file(name))]
            for symbol in fault.symbols or [None]:
                if not (covering := [entry for entry in fitting if entry.covers_symbol(symbol)]):
                    return []
                used |= dict.fromkeys(covering)
    return list(used)
