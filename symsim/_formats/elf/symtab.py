"""The static symbol table, .symtab, which also lists local and hidden symbols.

The loader never reads it and only the section headers lead to it. So a file whose section headers
are missing or bad counts as stripped, never as corrupt.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Set
from typing import TypeVar

from symsim._formats.elf.columns import SymbolColumns
from symsim._formats.elf.image import Image
from symsim._formats.elf.sections import (
    SHN_LORESERVE,
    SectionHeader,
    find_sections,
    read_names,
    read_symtab,
)
from symsim._fs.files import FileSystem
from symsim._model.elf_symbols import (
    KINDS,
    STB_LOCAL,
    STT_FILE,
    STT_FUNC,
    STT_NOTYPE,
    STT_OBJECT,
    STT_TLS,
    STV_HIDDEN,
    DynamicSymbols,
)
from symsim._model.errors import FileError
from symsim._model.symbols import SymbolTable, table_of

_T = TypeVar("_T")


def read_static_symbols(files: FileSystem, path: str) -> SymbolTable:
    """Return the definitions in .symtab, locals included; none if the file is stripped."""
    return _read(files, path, _definitions) or table_of(())


def writable_names(files: FileSystem, path: str) -> frozenset[str]:
    """Return the names in .symtab of the variables that stay writable, thread-local ones too."""
    return _read(files, path, _writable_names) or frozenset()


def find_addresses(files: FileSystem, path: str, wanted: Set[str]) -> dict[str, int]:
    """Return the addresses of those wanted variables that .symtab has, thread-local ones aside."""

    def pick(image: Image, columns: SymbolColumns, strings: SectionHeader) -> dict[str, int]:
        names = read_names(image, strings, columns.name_offsets)
        rows = _rows_of_types(columns, (STT_OBJECT,))
        return {names[row]: columns.values[row] for row in rows if names[row] in wanted}

    return _read(files, path, pick) or {}


def names_by_address(files: FileSystem, path: str) -> list[tuple[int, str]]:
    """Return the address and the name of each function and variable in .symtab."""

    def pick(image: Image, columns: SymbolColumns, strings: SectionHeader) -> list[tuple[int, str]]:
        rows = _rows_of_types(columns, (STT_OBJECT, STT_FUNC))
        names = read_names(image, strings, [columns.name_offsets[row] for row in rows])
        return [(columns.values[row], name) for row, name in zip(rows, names, strict=True)]

    return _read(files, path, pick) or []


def _read(
    files: FileSystem, path: str, pick: Callable[[Image, SymbolColumns, SectionHeader], _T]
) -> _T | None:
    with files.open(path) as stream:
        try:
            image = Image(stream, path)
            symtab = read_symtab(image, image.header, find_sections(image))
            return pick(image, *symtab) if symtab else None
        except FileError:
            return None


def _rows_of_types(columns: SymbolColumns, types: tuple[int, ...]) -> list[int]:
    """Return the named, defined rows of some STT types."""
    wanted = columns.infos.translate(_type_mask(types))
    sections, offsets = columns.sections, columns.name_offsets
    return [r for r in itertools.compress(range(len(wanted)), wanted) if sections[r] and offsets[r]]


@functools.cache
def _type_mask(types: tuple[int, ...]) -> bytes:
    return bytes(info & 0xF in types for info in range(256))


def _definitions(image: Image, columns: SymbolColumns, strings: SectionHeader) -> SymbolTable:
    symbols = DynamicSymbols(
        names=read_names(image, strings, columns.name_offsets),
        infos=columns.infos,
        others=_mark_hidden(columns),
        sizes=columns.sizes,
    )
    return SymbolTable(symbols.names, _rows_of_types(columns, (STT_NOTYPE, *KINDS)), symbols.symbol)


def _mark_hidden(columns: SymbolColumns) -> bytes:
    """Return st_other, with the symbols that GNU ld has made local marked hidden, as lld does.

    It lists them after a file symbol with no name; a true static follows its source file.
    """
    others = bytearray(columns.others)
    after_marker = False
    for row, info in enumerate(columns.infos):
        if info >> 4 != STB_LOCAL:  # the locals come first
            break
        if info == STT_FILE:
            after_marker = not columns.name_offsets[row]
        elif after_marker:
            others[row] = others[row] & ~3 | STV_HIDDEN
    return bytes(others)


def _writable_names(image: Image, columns: SymbolColumns, strings: SectionHeader) -> frozenset[str]:
    writable, values, sections = image.writable_ranges(), columns.values, columns.sections
    rows = _rows_of_types(columns, (STT_TLS,)) + [
        row
        for row in _rows_of_types(columns, (STT_OBJECT,))
        if sections[row] < SHN_LORESERVE and any(values[row] in span for span in writable)
    ]
    # Each name is read by itself, as a large library's string table runs to a hundred megabytes.
    names, budget = [], 16 * strings.size  # names may share their tails
    for offset in sorted({columns.name_offsets[row] for row in rows}):
        names.append(
            image.read_string(strings.offset + offset, max(0, strings.size - offset), "name")
        )
        budget -= len(names[-1])
        if budget < 0 or offset >= strings.size:
            raise image.corrupt("its symbol names overlap, or lie outside their table")
    return frozenset(names)
