"""Reads the exports that an import library promises, in Microsoft's format or in MinGW's.

Microsoft's has a short record for each import: see "Import Library Format" in the PE format's
specification. MinGW's has a small object, whose sections are pieces of the import table.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from symsim._formats.bounded import Region
from symsim._formats.objects.archive import read_archive
from symsim._formats.objects.coff import IMPORT_PREFIX, MACHINES, is_coff, read_coff_object
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.objects import ObjectFile
from symsim._model.pe import ordinal_name
from symsim._model.symbols import Symbol, SymbolKind, table_of

_SHORT_RECORD = b"\0\0\xff\xff\0\0"
_BY_ORDINAL, _NO_PREFIX, _UNDECORATE, _EXPORT_AS = 0, 2, 3, 4  # how to get the export's name


class _Import(NamedTuple):
    dll: str
    machine: str
    symbol: Symbol


def is_static_archive(head: bytes) -> bool:
    """Tell by its first bytes a file that may be an import library."""
    return head.startswith(b"!<arch>\n") and not head.startswith(b"!<arch>\ndebian-binary")


def read_import_library(files: FileSystem, path: str, dll: str | None = None) -> Binary:
    """Return an import library as the DLL that it stands for, or raise ``FileError``.

    An export that is imported by ordinal has only that, as the DLL need not have its name. Of a
    library for several DLLs, only the part for ``dll`` is read, if that is given.
    """
    with files.open(path) as stream:
        imports = list(_read_imports(files, Region(stream, path)))
    if not imports:
        raise FileError(path, "it is a static library, and no import library", "archive")
    names = list({each.dll.lower(): each.dll for each in imports}.values())
    if dll and names[1:]:
        imports, names = [each for each in imports if each.dll.lower() == dll.lower()], [dll]
        if not imports:
            raise FileError(path, f"it is an import library for several DLLs, and not for {dll}")
    machine = imports[0].machine
    return Binary(
        path=path,
        format="pe",
        machine=machine,
        bits=32 if machine in ("x86", "arm") else 64,
        kind="library",
        soname=None if names[1:] else names[0] or None,
        needed=(),
        exports=table_of(list({each.symbol.name: each.symbol for each in imports}.values())),
        imports=table_of(()),
    )


def _read_imports(files: FileSystem, whole: Region) -> Iterator[_Import]:
    archive = read_archive(whole)
    objects: list[tuple[str, Symbol]] = []
    dlls: list[str] = []
    for member in archive.members(whole):
        with archive.open_member(files, whole, member) as region:
            head = region.head(20)
            if head.startswith(_SHORT_RECORD):
                yield _read_record(region)
            elif is_coff(head) and (facts := read_coff_object(region)).is_import:
                if symbol := _read_table_piece(region, facts):
                    objects.append((facts.machine, symbol))
                elif name := _contents(region, facts, ".idata$7").partition(b"\0")[0]:
                    dlls.append(name.decode("utf-8", "surrogateescape"))
    # Which object belongs to which DLL is only in the relocations, so several go unnamed.
    dll = dlls[0] if len(dlls) == 1 else ""
    yield from (_Import(dll, machine, symbol) for machine, symbol in objects)


def _read_record(region: Region) -> _Import:
    machine, size, number, flags = struct.unpack("<6xH4xIHH", region.read(0, 20, "header"))
    name, dll, other, *_ = (
        *region.read(20, size, "names").decode("utf-8", "surrogateescape").split("\0"),
        "",
        "",
    )
    kind: SymbolKind = "data" if flags & 3 else "function"
    how = flags >> 2 & 7
    if how in (_NO_PREFIX, _UNDECORATE) and name[:1] in ("?", "@", "_"):
        name = name[1:]
    name = {_UNDECORATE: name.partition("@")[0], _EXPORT_AS: other}.get(how, name)
    if not (name and dll):
        raise region.corrupt("an import record lacks its names")
    symbol = _by_ordinal(number, kind) if how == _BY_ORDINAL else Symbol(name=name, kind=kind)
    return _Import(dll, MACHINES.get(machine, ""), symbol)


def _read_table_piece(region: Region, facts: ObjectFile) -> Symbol | None:
    """Read the slot in .idata$5, and the hint and name in .idata$6. A function also has a stub."""
    defined = facts.definitions()
    slot = _contents(region, facts, ".idata$5")
    if not (slot and any(entry.name.startswith(IMPORT_PREFIX) for entry in defined)):
        return None
    has_stub = any(section.code and section.size for section in facts.sections)
    kind: SymbolKind = "function" if has_stub else "data"
    if slot[-1] & 0x80:
        return _by_ordinal(int.from_bytes(slot[:2], "little"), kind)
    name = _contents(region, facts, ".idata$6")[2:].partition(b"\0")[0]
    return Symbol(name=name.decode("utf-8", "surrogateescape"), kind=kind) if name else None


def _contents(region: Region, facts: ObjectFile, name: str) -> bytes:
    section = next((each for each in facts.sections if each.name == name and each.offset), None)
    return region.read(section.offset or 0, section.size, "import table") if section else b""


def _by_ordinal(ordinal: int, kind: SymbolKind) -> Symbol:
    return Symbol(name=ordinal_name(ordinal), kind=kind, ordinal=ordinal)
