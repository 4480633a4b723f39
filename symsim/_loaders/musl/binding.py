"""Binds references as musl's find_sym and do_relocs do.

The version that a reference asks for is ignored, and a hidden version is invisible. DT_SYMBOLIC,
protected visibility and GNU_UNIQUE change nothing. An IFUNC is no definition.
"""

from __future__ import annotations

import weakref
from collections.abc import Set

from symsim._loaders.elf.scope import Scope
from symsim._loaders.elf.step_log import Lookup, Mapped
from symsim._model.elf import ElfBinary
from symsim._model.elf_symbols import (
    STB_WEAK,
    STT_GNU_IFUNC,
    STT_TLS,
    VERSION_HIDDEN,
    DynamicSymbols,
    References,
)

_ERROR = "Error relocating {importer}: {name}: symbol not found"

_offers: weakref.WeakKeyDictionary[DynamicSymbols, tuple[frozenset[str], frozenset[str]]]
_offers = weakref.WeakKeyDictionary()


def bind(
    importer: Mapped,
    references: References,
    names: Set[str],
    scope: Scope,
    *,
    may_wait: bool,
) -> list[Lookup]:
    """Bind names. With ``may_wait``, a missing function or GOT entry is left for a later open."""
    answers: list[tuple[Mapped | None, Set[str]]] = []
    remaining = set(names)
    for mapped in scope.visit(remaining):
        if references.kind == "copy" and mapped.parent is None:  # the program holds the copy
            continue
        answers.append(
            (mapped, offered_names(mapped.binary)[references.kind != "call"] & remaining)
        )
        remaining -= answers[-1][1]
        if not remaining:
            break
    deferred: set[str] = set()
    if may_wait and references.access in ("deferrable", "got"):  # but a weak one becomes 0 at once
        infos = importer.binary.symbols.infos
        deferred = {name for name in remaining if infos[references.rows[name]] >> 4 != STB_WEAK}
    return [
        Lookup(
            importer=importer,
            references=references,
            names=found,
            provider=provider,
            lazy=found is deferred,
            find_row=_find_row,
            error_format=_ERROR,
        )
        for provider, found in [*answers, (None, remaining - deferred), (None, deferred)]
        if found
    ]


def offered_names(binary: ElfBinary) -> tuple[frozenset[str], frozenset[str]]:
    """Return the names that an object offers to calls, and those that it offers to the rest."""
    symbols = binary.symbols
    if symbols not in _offers:
        real, canonical = (
            frozenset(symbols.names[row] for row in rows if _is_visible(symbols, row))
            for rows in (symbols.definition_rows, symbols.canonical_rows)
        )
        _offers[symbols] = (real, real | canonical if canonical else real)
    return _offers[symbols]


def _is_visible(symbols: DynamicSymbols, row: int) -> bool:
    kind = symbols.infos[row] & 0xF
    if kind == STT_GNU_IFUNC or not (symbols.values[row] or kind == STT_TLS):
        return False
    return not (symbols.version_indexes and symbols.version_indexes[row] & VERSION_HIDDEN)


def _find_row(binary: ElfBinary, _references: References, name: str) -> int | None:
    symbols = binary.symbols
    return next((row for row in symbols.index.rows(name) if _is_visible(symbols, row)), None)
