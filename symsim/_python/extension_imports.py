"""Guesses what an extension module imports when it starts, from the names in its constant data.

Cython and pybind11 modules import each other from C. The calls cannot be read, but their arguments
are plain strings.
"""

from __future__ import annotations

import re
import struct
from typing import BinaryIO

from symsim._formats.binaries import sniff_format
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError

MAX_SCANNED = 1 << 20
MAX_NAMES = 2_000
# Modules of the standard library that lead to native code, and whose names are no common words.
PLAIN_NAMES = ("cmath", "datetime", "hashlib", "secrets", "zoneinfo")

_NAME = re.compile(rb"\0(_?[a-z]\w{1,40}+(?>(?:\.\w{1,60}+){0,8}))(?=\0)")


def modules_named_in(files: FileSystem, path: str) -> list[str]:
    """Return the strings of a library that could be names of modules."""
    try:
        with files.open(path) as stream:
            data = b"\0" + _constants(stream)
    except (FileError, OSError, struct.error, ValueError, OverflowError):
        return []
    names = map(bytes.decode, dict.fromkeys(_NAME.findall(data)))
    return [n for n in names if "." in n or n[0] == "_" or n in PLAIN_NAMES][:MAX_NAMES]


def _constants(stream: BinaryIO) -> bytes:
    head = stream.read(4096)
    if sniff_format(head) == "macho":
        from symsim._formats.macho.image import Image

        return Image(stream, "").read_section("__cstring", MAX_SCANNED)
    offset, size = _rdata(head) if head.startswith(b"MZ") else _rodata(stream, head)
    stream.seek(offset)
    return stream.read(min(size, MAX_SCANNED))


def _rdata(head: bytes) -> tuple[int, int]:
    size, offset = struct.unpack_from("<II", head, head.index(b".rdata\0\0") + 16)
    return offset, size


def _rodata(stream: BinaryIO, head: bytes) -> tuple[int, int]:
    order = "<" if head[5:6] == b"\1" else ">"
    is_wide = head[4:5] == b"\2"
    table, entry_size, number, names = struct.unpack_from(
        order + ("40xQ10xHHH" if is_wide else "32xI10xHHH"), head
    )
    stream.seek(table)
    entries = stream.read(min(entry_size * number, MAX_SCANNED))
    layout = order + ("I20xQQ" if is_wide else "I12xII")
    sections = [struct.unpack_from(layout, entries, index * entry_size) for index in range(number)]
    for _, offset, size in sections[names : names + 1]:
        stream.seek(offset)
        strings = stream.read(min(size, MAX_SCANNED))
        for name, *span in sections:
            if strings.startswith(b".rodata\0", name):
                return span[0], span[1]
    return 0, 0
