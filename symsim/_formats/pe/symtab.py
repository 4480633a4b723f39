"""Reads the COFF symbol table, which MinGW leaves in a file until it is stripped.

It shows what a file defines without exporting it. The loader never looks at it, so a damaged one
counts as stripped.
"""

from __future__ import annotations

from collections.abc import Iterator

from symsim._formats.coff_symbols import EXTERNAL, STATIC, CoffSymbols
from symsim._formats.pe.image import MEM_EXECUTE, MEM_WRITE, Image
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.symbols import Symbol, SymbolTable

_TABLES = (b".idata", b".didat", b".CRT")


def read_static_symbols(files: FileSystem, path: str) -> SymbolTable:
    """Return the defined symbols, locals included, spelled as exports are; none if stripped."""
    rows = _read_rows(files, path)

    def build(row: int) -> Symbol:
        name, flags, is_global = rows[row]
        return Symbol(
            name=name,
            kind="function" if flags & MEM_EXECUTE else "data",
            binding="global" if is_global else "local",
        )

    return SymbolTable([row[0] for row in rows], range(len(rows)), build)


def writable_names(files: FileSystem, path: str) -> frozenset[str]:
    """Return the names of the variables; none if the table is absent or damaged."""
    return frozenset(name for name, flags, _ in _read_rows(files, path) if flags & MEM_WRITE)


def _read_rows(files: FileSystem, path: str) -> list[tuple[str, int, bool]]:
    with files.open(path) as stream:
        try:
            return list(_definitions(Image(stream, path)))
        except FileError:
            return []


def _definitions(image: Image) -> Iterator[tuple[str, int, bool]]:
    """Yield each name, the flags of its section, and whether it is global."""
    if not (image.symbols_offset and image.symbol_count):
        return
    prefix = "_" if image.machine == "x86" else ""
    for symbol in CoffSymbols(image, image.symbols_offset, image.symbol_count):
        is_defined = symbol.storage in (EXTERNAL, STATIC) and 0 < symbol.section <= len(
            image.sections
        )
        if is_defined and symbol.name and not symbol.name.startswith("."):  # those are sections
            home = image.sections[symbol.section - 1]
            # The labels of the import and start-up tables are not variables, though writable.
            flags = home.flags & ~MEM_WRITE if home.name.startswith(_TABLES) else home.flags
            yield symbol.name.removeprefix(prefix), flags, symbol.storage == EXTERNAL
