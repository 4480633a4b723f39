"""Symbols, for every format. They are stored as columns; an object is built only on request."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, overload

import attrs

from symsim._demangle import demangle

SymbolKind = Literal["function", "data", "tls", "unknown"]
SymbolBinding = Literal["global", "weak", "unique", "local"]
Visibility = Literal["default", "protected", "hidden"]


@attrs.frozen(kw_only=True, repr=False)
class Symbol:
    """One definition or reference.

    Attributes:
        name: The raw name, without a version. A PE symbol that has only an ordinal is ``#12``.
        kind: ``function``, ``data``, ``tls`` or ``unknown``.
        binding: ``global``, ``weak``, ``unique`` or ``local``.
        visibility: ``default``, ``protected`` or ``hidden``.
        size: In bytes; 0 where the file does not say.
        version: The ELF version that is defined or required.
        default_version: False for a definition kept only for old users (``@``, not ``@@``).
        library: For a reference, the library that the file names as its source.
        ordinal: The PE ordinal.
        forwarder: For a PE export that lives elsewhere, ``DLL.name``.
        delayed: True for a PE delay import.
    """

    name: str
    kind: SymbolKind = "unknown"
    binding: SymbolBinding = "global"
    visibility: Visibility = "default"
    size: int = 0
    version: str | None = None
    default_version: bool = True
    library: str | None = None
    ordinal: int | None = None
    forwarder: str | None = None
    delayed: bool = False

    @property
    def demangled(self) -> str:
        """The name as the source code spells it."""
        return demangle(self.name)

    def to_dict(self) -> dict[str, Any]:
        """Return the symbol as one flat record, fit for a row of a DataFrame."""
        return {"name": self.name, "demangled": self.demangled} | attrs.asdict(self)

    def __repr__(self) -> str:
        version = f"@{self.version}" if self.version else ""
        return f"<Symbol {self.name + version!r} {self.kind}>"


class SymbolTable(Sequence[Symbol]):
    """A read-only sequence of symbols, in the file's order. ``"name" in table`` works too."""

    def __init__(
        self, column: Sequence[str], rows: Sequence[int], build: Callable[[int], Symbol]
    ) -> None:
        self._column = column
        self._rows = rows
        self._build = build

    @functools.cached_property
    def names(self) -> frozenset[str]:
        """The raw names, without building a symbol for each."""
        return frozenset(map(self._column.__getitem__, self._rows))

    def find(self, name: str, /) -> tuple[Symbol, ...]:
        """Return the symbols that a raw name, a C++ name or a pattern means.

        One name has a symbol for each version, or for each DLL.
        """
        from symsim._demangle.lookup import meant_names

        return tuple(s for raw in meant_names(name, [self.names]) for s in self._named(raw))

    def _named(self, name: str, /) -> tuple[Symbol, ...]:
        """Return the symbols with just this raw name, as a loader would look for it."""
        return tuple(map(self._build, self._index.rows(name)))

    @functools.cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self._column, self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Symbol: ...
    @overload
    def __getitem__(self, index: slice) -> SymbolTable: ...
    def __getitem__(self, index: int | slice) -> Symbol | SymbolTable:
        if isinstance(index, slice):
            return SymbolTable(self._column, self._rows[index], self._build)
        return self._build(self._rows[index])

    def __iter__(self) -> Iterator[Symbol]:
        return map(self._build, self._rows)

    def __contains__(self, item: object) -> bool:
        if isinstance(item, Symbol):
            return item in self._named(item.name)
        return item in self.names

    def __repr__(self) -> str:
        return f"<SymbolTable of {len(self):,}>"


def table_of(symbols: Sequence[Symbol]) -> SymbolTable:
    """Wrap symbols that already exist as objects."""
    return SymbolTable([s.name for s in symbols], range(len(symbols)), symbols.__getitem__)


class NameIndex:
    """Finds rows by name. Nearly all names are in one row, so only repeats cost a list."""

    def __init__(self, column: Sequence[str], rows: Sequence[int]) -> None:
        self._last = dict(zip(map(column.__getitem__, rows), rows, strict=True))
        self._earlier: dict[str, list[int]] = {}
        if len(self._last) < len(rows):
            for row in sorted(set(rows).difference(self._last.values())):
                self._earlier.setdefault(column[row], []).append(row)

    def rows(self, name: str) -> tuple[int, ...]:
        last = self._last.get(name)
        return () if last is None else (*self._earlier.get(name, ()), last)


def answers(exports: SymbolTable, wanted: Symbol) -> bool:
    """Tell whether a library that is not in the process could answer a reference."""
    if wanted.name.startswith("#") and wanted.ordinal is not None:
        return any(export.ordinal == wanted.ordinal for export in exports)
    return wanted.name in exports.names and any(
        export.version in (None, wanted.version) or (not wanted.version and export.default_version)
        for export in exports._named(wanted.name)
    )
