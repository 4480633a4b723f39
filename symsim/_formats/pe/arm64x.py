"""Reads an ARM64X DLL as an x64 or ARM64EC process sees it.

On the disk it is an ARM64 file. For the other kind of process, the loader first patches its
headers, so that they name x64 and point to other tables of exports and imports. The patches are
dynamic relocations, which the load configuration points to. See Microsoft's "Arm64X PE files".
"""

from __future__ import annotations

import functools
import io
import struct
from collections.abc import Iterator

from symsim._formats.pe.image import LOAD_CONFIG, Image
from symsim._formats.pe.reader import read_pe
from symsim._fs.files import FileSystem, Stamp
from symsim._model.pe import PeBinary

_MAX_FILE_SIZE = 1 << 30
_TABLE_PLACE_AT = 0xE0  # DynamicValueRelocTableOffset, and then its section's number
_ARM64X = 6  # IMAGE_DYNAMIC_RELOCATION_ARM64X
_VALUE, _DELTA = 1, 2  # and 0 fills with zeros


def read_x64_view(files: FileSystem, binary: PeBinary) -> PeBinary:
    """Return the facts of a hybrid DLL once it is patched, or raise ``FileError``."""
    return _read_patched(files, binary.path, files.stamp(binary.path))


@functools.lru_cache(maxsize=32)
def _read_patched(files: FileSystem, path: str, _stamp: Stamp) -> PeBinary:
    data = bytearray(files.read_bytes(path, _MAX_FILE_SIZE))
    image = Image(io.BytesIO(data), path)
    try:
        for page, records in _pages(image):
            _apply(image, data, page, io.BytesIO(records))
    except (struct.error, IndexError):
        raise image.corrupt("its ARM64X relocations are malformed") from None
    return read_pe(io.BytesIO(data), path)


def _pages(image: Image) -> Iterator[tuple[int, bytes]]:
    """Yield the address of each page that is patched, with its records."""
    config = image.directories[LOAD_CONFIG][0]
    if int.from_bytes(image.read_mapped(config, 4, "load config"), "little") < _TABLE_PLACE_AT + 6:
        return
    place = image.read_mapped(config + _TABLE_PLACE_AT, 6, "load config")
    offset, section = struct.unpack("<IH", place)
    if not section:
        return
    start = image.sections[section - 1].address + offset
    size = int.from_bytes(image.read_mapped(start + 4, 4, "dynamic relocations"), "little")
    table = io.BytesIO(image.read_mapped(start + 8, size, "dynamic relocations"))
    while head := table.read(12):
        kind, size = struct.unpack("<QI", head)
        blocks = io.BytesIO(table.read(size))
        while kind == _ARM64X and (head := blocks.read(8)):
            page, size = struct.unpack("<II", head)
            yield page, blocks.read(max(size - 8, 0))


def _apply(image: Image, data: bytearray, page: int, records: io.BytesIO) -> None:
    """A record has 12 bits of offset, 2 of type, and 2 for the size or for the sign and scale."""
    while record := int.from_bytes(records.read(2), "little"):
        address, kind, extra = page + (record & 0xFFF), record >> 12 & 3, record >> 14
        size = 4 if kind == _DELTA else 1 << extra
        value = records.read(size).ljust(size, b"\0") if kind == _VALUE else bytes(size)
        delta = int.from_bytes(records.read(2), "little") if kind == _DELTA else 0
        section = image.section_at(address)
        if section is None or image.room_at(address) < size:
            continue  # it patches memory that the file does not hold
        at = section.offset + address - section.address
        if kind == _DELTA:
            delta *= (8 if extra & 2 else 4) * (-1 if extra & 1 else 1)
            value = struct.pack("<I", (struct.unpack_from("<I", data, at)[0] + delta) % (1 << 32))
        data[at : at + size] = value
