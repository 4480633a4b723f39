"""Reads the COFF symbol table, which MinGW leaves in a file until it is stripped.

It shows what a file defines without exporting it. The loader never looks at it, so a damaged one
counts as stripped.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator

from symsim._formats.pe.image import MAX_NAME_BYTES, MEM_EXECUTE, MEM_WRITE, Image
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.symbols import Symbol, SymbolTable

_RECORD = struct.Struct("<8s4xH2xBB")
_EXTERNAL, _STATIC = 2, 3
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
        except (FileError, OSError):
            return []


def _definitions(image: Image) -> Iterator[tuple[str, int, bool]]:
    """Yield each name, the flags of its section, and whether it is global."""
    if not (image.symbols_offset and image.symbol_count):
        return
    table = image.read(image.symbols_offset, image.symbol_count * _RECORD.size, "symbol table")
    end = image.symbols_offset + len(table)
    strings = image.read(end, int.from_bytes(image.read(end, 4, "strings"), "little"), "strings")
    auxiliary = total = 0
    for field, section, storage, following in _RECORD.iter_unpack(table):
        if auxiliary:
            auxiliary -= 1
            continue
        auxiliary = following
        if storage not in (_EXTERNAL, _STATIC) or not 0 < section <= len(image.sections):
            continue
        name = _name(field, strings)
        total += len(name)
        if total > MAX_NAME_BYTES:
            raise FileError(
                image.path,
                f"its names are over the limit of {MAX_NAME_BYTES:,} bytes",
                "over-limit",
            )
        if name and not name.startswith("."):  # those are sections
            home = image.sections[section - 1]
            # The labels of the import and start-up tables are no variables, though writable.
            flags = home.flags & ~MEM_WRITE if home.name.startswith(_TABLES) else home.flags
            prefix = "_" if image.machine == "x86" else ""
            yield name.removeprefix(prefix), flags, storage == _EXTERNAL


def _name(field: bytes, strings: bytes) -> str:
    if field.startswith(bytes(4)):
        start = int.from_bytes(field[4:], "little")
        end = strings.find(0, start)
        field = strings[start:] if end < 0 else strings[start:end]
    return field.partition(b"\0")[0].decode("utf-8", "surrogateescape")
