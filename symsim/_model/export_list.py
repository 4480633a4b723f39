"""What a library is expected to export, whichever kind of file said so."""

from __future__ import annotations

import attrs

from symsim._demangle import demangle
from symsim._demangle.structure import parse_name
from symsim._model.patterns import matches_any
from symsim._model.records import Record
from symsim._model.symbols import SymbolTable


@attrs.frozen(kw_only=True)
class Expectation:
    """One entry of an export list.

    ``name`` is raw, or spelled as in C++ source if ``is_cxx``. With
    ``by_ordinal``, only the number must be exported. ``is_for_ld`` marks the entry of a version
    script, which ld compares with the demangler's text, letter for letter.
    """

    name: str
    line: int | None = None
    is_cxx: bool = False
    is_for_ld: bool = False
    is_wildcard: bool = False
    version: str | None = None
    ordinal: int | None = None
    by_ordinal: bool = False
    is_data: bool = False


@attrs.frozen(kw_only=True)
class ExportList:
    """``path`` is None for names that a caller gave. An import library names its ``dll``."""

    path: str | None
    entries: tuple[Expectation, ...]
    dll: str | None = None


@attrs.frozen(kw_only=True, eq=False)
class Baseline:
    """The exports of an older build, from the file itself, a saved listing or a .def file."""

    path: str
    format: str
    soname: str | None
    exports: SymbolTable


@attrs.frozen(kw_only=True)
class PublicApi:
    """The names that fit a ``public`` wildcard, if there are any, and no ``private`` one."""

    public: tuple[str, ...] = ()
    private: tuple[str, ...] = ()

    def __contains__(self, name: str) -> bool:
        return (not self.public or _fits(name, self.public)) and not _fits(name, self.private)


def _fits(raw: str, patterns: tuple[str, ...]) -> bool:
    """A C++ name also fits by its scope and name alone, without the type that MSVC puts first."""
    if not patterns:
        return False
    name = parse_name(raw)
    spellings = (raw, demangle(raw), *((name.qualified, name.signature) if name else ()))
    return any(each in patterns or matches_any(each, patterns) for each in spellings)


@attrs.frozen(kw_only=True)
class Comparison(Record):
    """The raw public names in which a library differs from its ``baseline``, or from a list."""

    path: str
    baseline: str | None
    added: tuple[str, ...]
    removed: tuple[str, ...]
    changed: tuple[str, ...]
