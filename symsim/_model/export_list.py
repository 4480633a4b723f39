"""What a library is expected to export, whichever kind of file said so."""

from __future__ import annotations

import attrs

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
    """The exports of an older build, from the file itself or from a saved listing."""

    path: str
    format: str
    soname: str | None
    exports: SymbolTable
