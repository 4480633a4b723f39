"""Cuts a Mach-O file down to what dyld reads, since LIEF copies all that it is given twice.

The excerpt has the commands about libraries, the tables of imports and exports, and, where the
imports are chained through the data, that data. It has no code and no symbol table.
"""

from __future__ import annotations

import io
import struct

from symsim._formats.macho.image import (
    HEADER_SIZE,
    LC_CHAINED_FIXUPS,
    LC_DYLD_INFO,
    LC_DYLD_INFO_ONLY,
    LC_EXPORTS_TRIE,
    LC_SEGMENT,
    SEGMENT_SIZE,
    Image,
)
from symsim._model.errors import FileError

# LC_LOAD_DYLIB, LC_ID_DYLIB, the weak, re-exported and upward dylibs, LC_RPATH, and the versions
_NAMED = (0xC, 0xD, 0x8000_0018, 0x8000_001F, 0x8000_0023, 0x8000_001C)
_VERSIONS = (0x24, 0x25, 0x32)
# Where each command has the offset and size of a table. Those of the rebases are left out.
_TABLES = {
    LC_DYLD_INFO: (16, 24, 32, 40),
    LC_DYLD_INFO_ONLY: (16, 24, 32, 40),
    LC_EXPORTS_TRIE: (8,),
    LC_CHAINED_FIXUPS: (8,),
}
_IMPORTS = struct.Struct("<8xI4xI")  # in the header of chained fixups: their offset and number
_MAX_SIZE = 192 << 20
_EXTENT_AT, _SECTION_COUNT_AT = 40, 64


def make_excerpt(image: Image) -> io.BytesIO:
    """Return the excerpt, or raise ``FileError``."""
    numbers = [command.number for command in image.commands]
    if not any(number in _TABLES for number in numbers):
        cause = "it has no table of imports: it is static, or for Mac OS X before 10.6"
        raise FileError(image.path, cause, "mach-o")
    if any(numbers.count(number) > 1 for number in _TABLES):
        raise image.corrupt("it has two tables of one kind")
    body = _Body(image)
    segments = [_bare_segment(c.data) for c in image.commands if c.number == LC_SEGMENT]
    for command, segment in zip(segments, image.segments, strict=True):
        is_data = not segment.executable and segment.name not in ("__LINKEDIT", "__DWARF")
        if is_data and segment.file_size and LC_CHAINED_FIXUPS in numbers:
            start = body.add(segment.offset, segment.file_size)
            struct.pack_into("<QQ", command, _EXTENT_AT, start, segment.file_size)
    tables_start = body.end
    others = [_moved(image, body, *each) for each in image.commands if each.number in _TABLES]
    for command, segment in zip(segments, image.segments, strict=True):
        if segment.name == "__LINKEDIT":
            struct.pack_into("<QQ", command, _EXTENT_AT, tables_start, body.end - tables_start)
        elif segment.offset == 0 and segment.file_size:  # it holds the header
            struct.pack_into("<QQ", command, _EXTENT_AT, 0, HEADER_SIZE)
    kept = [_checked(image, *c) for c in image.commands if c.number in (*_NAMED, *_VERSIONS)]
    commands = b"".join((*segments, *others, *kept))
    counts = struct.pack("<II", len(segments) + len(others) + len(kept), len(commands))
    head = image.header[:16] + counts + image.header[24:] + commands
    return io.BytesIO(b"".join((head.ljust(body.start, b"\0"), *body.pieces)))


class _Body:
    """The pieces that follow the commands."""

    def __init__(self, image: Image) -> None:
        self._image = image
        self.start = self.end = HEADER_SIZE + sum(len(each.data) for each in image.commands)
        self.pieces: list[bytes] = []

    def add(self, offset: int, size: int) -> int:
        """Copy a piece of the file, and return its new offset."""
        self._image.require(offset, size, "tables")
        if self.end + size > _MAX_SIZE:
            raise self._image.over_limit("the size of its data and tables", _MAX_SIZE, "bytes")
        self.pieces.append(self._image.read(offset, size, "tables"))
        self.end += size
        return self.end - size


def _bare_segment(data: bytes) -> bytearray:
    """Return a segment's command with its addresses, but no sections and no bytes in the file."""
    command = bytearray(data[:SEGMENT_SIZE])
    struct.pack_into("<I", command, 4, SEGMENT_SIZE)
    struct.pack_into("<QQ", command, _EXTENT_AT, 0, 0)
    struct.pack_into("<I", command, _SECTION_COUNT_AT, 0)
    return command


def _moved(image: Image, body: _Body, number: int, data: bytes) -> bytearray:
    if len(data) != _TABLES[number][-1] + 8:
        raise image.corrupt("a load command has the wrong size")
    command = bytearray(data[:8].ljust(len(data), b"\0"))
    for field in _TABLES[number]:
        offset, size = struct.unpack_from("<II", data, field)
        struct.pack_into("<II", command, field, body.add(offset, size) if size else 0, size)
        if number == LC_CHAINED_FIXUPS:
            imports_at, count = image.unpack(_IMPORTS, offset, "tables")
            if imports_at + 4 * count > size:  # LIEF would take it for a file with none
                raise image.corrupt("it counts more imports than its table holds")
    return command


def _checked(image: Image, number: int, data: bytes) -> bytes:
    name_at = int.from_bytes(data[8:12], "little")
    if len(data) < 16 or (number in _NAMED and (name_at < 12 or b"\0" not in data[name_at:])):
        raise image.corrupt("a name lies outside its load command")
    return data
