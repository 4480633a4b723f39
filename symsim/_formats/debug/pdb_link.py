"""Finds the PDB of a DLL or a program, by its debug directory (Microsoft's "PE Format").

The linker gives a PDB a GUID and an age, and writes both into the image with the PDB's path.
"""

from __future__ import annotations

import struct
from typing import NamedTuple

from symsim._formats.coff_symbols import decode_name
from symsim._formats.pe.image import Image
from symsim._fs.disk import Disk
from symsim._fs.files import FileSystem
from symsim._model.paths import base_name, folder_of

_DEBUG_DIRECTORY, _CODEVIEW = 6, 2


class PdbLink(NamedTuple):
    """What an image says of its PDB."""

    guid: bytes
    age: int
    path: str


def read_pdb_link(image: Image) -> PdbLink | None:
    """Return the debug directory's CodeView record, if it names a file."""
    address, size = image.directories[_DEBUG_DIRECTORY]
    table = image.read_mapped(address, min(size // 28, 32) * 28, "debug directory")
    for kind, length, offset in struct.iter_unpack("<12xII4xI", table):
        record = image.read(offset, min(length, 4096), "debug record") if kind == _CODEVIEW else b""
        if record.startswith(b"RSDS") and record[24:].strip(b"\0"):
            guid, age = struct.unpack_from("<4x16sI", record)
            return PdbLink(guid, age, decode_name(record[24:]))
    return None


def pdb_files(files: FileSystem, path: str, link: PdbLink) -> list[str]:
    """Return the files that may be an image's PDB: beside it, or where the linker wrote it."""
    disk, folder = Disk(files), folder_of(path)
    names = (
        link.path.replace("\\", "/").rpartition("/")[2],
        base_name(path).rpartition(".")[0] + ".pdb",
    )
    places = [disk.join(folder, name) for name in names]
    if not link.path.replace("\\", "/").startswith("//"):  # never reach out to a network share
        places.append(disk.locate(link.path, folder))
    return [place for place in dict.fromkeys(places) if files.is_file(place)]
