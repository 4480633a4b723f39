"""The external names in a PDB, which stand in for the symbol table that an MSVC build lacks."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

from symsim._formats.debug.reader import DAMAGE, open_pdb
from symsim._formats.pe.image import MEM_EXECUTE, MEM_WRITE, Image
from symsim._fs.files import FileSystem
from symsim._model.debug_info import DebugInfo
from symsim._model.errors import FileError
from symsim._model.symbols import Symbol, SymbolTable

# The labels of the import tables, which may lie in a writable section.
_IMPORT_LABELS = ("__imp_", "__IMPORT_", "__NULL_", "__DELAY_", "\x7f")


class Publics(NamedTuple):
    """All the external definitions, spelled as exports are, and the variables among them."""

    symbols: SymbolTable
    writable: frozenset[str]


def read_publics(files: FileSystem, path: str) -> Publics:
    """Return what a DLL or a program defines; nothing unless it has a sound PDB that matches."""
    rows: list[tuple[str, int]] = []
    with contextlib.suppress(FileError, *DAMAGE), files.open(path) as stream:
        image = Image(stream, path)
        prefix = "_" if image.machine == "x86" else ""
        with open_pdb(files, image) as pdb:
            rows = [
                (name.removeprefix(prefix), image.sections[section - 1].flags)
                for name, section in (() if isinstance(pdb, DebugInfo) else pdb.publics())
                if 0 < section <= len(image.sections) and not name.startswith(_IMPORT_LABELS)
            ]

    def build(row: int) -> Symbol:
        name, flags = rows[row]
        return Symbol(name=name, kind="function" if flags & MEM_EXECUTE else "data")

    symbols = SymbolTable([name for name, _ in rows], range(len(rows)), build)
    return Publics(symbols, frozenset(name for name, flags in rows if flags & MEM_WRITE))
