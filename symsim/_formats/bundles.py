"""Tells a program that carries its libraries inside itself, and unpacks them when it runs."""

from __future__ import annotations

import struct

from symsim._formats.bounded import Region
from symsim._fs.files import FileSystem

# PyInstaller's archive ends in this record, which only section headers or a signature follow.
_MAGIC = b"MEI\x0c\x0b\x0a\x0b\x0e"
_END = struct.Struct("!8sIII4x64x")  # the archive's size, and the offset and size of its index
_ENTRY = struct.Struct("!I13xc")  # its own size, and its kind
_TAIL = 64 << 10
_MAX_INDEX = 16 << 20


def find_bundler(files: FileSystem, path: str) -> str | None:
    """Return the name of the tool that packed libraries into a program, or raise ``FileError``."""
    with files.open(path) as stream:
        file = Region(stream, path)
        if file.head(11)[8:] == b"AI\x02":
            return "AppImage"
        start = max(0, file.size - _TAIL)
        tail = file.read(start, file.size - start, "end")
        at = tail.rfind(_MAGIC)
        if at < 0 or at + _END.size > len(tail):
            return None
        _, size, offset, length = _END.unpack_from(tail, at)
        first = start + at + _END.size - size + offset
        if not 0 <= first <= first + length <= file.size or length > _MAX_INDEX:
            return None
        return "PyInstaller" if _lists_a_binary(file.read(first, length, "index")) else None


def _lists_a_binary(index: bytes) -> bool:
    """The program of a one-folder build has an archive too, with only Python code in it."""
    at = 0
    while at + _ENTRY.size <= len(index):
        size, kind = _ENTRY.unpack_from(index, at)
        if kind == b"b":
            return True
        at += max(size, _ENTRY.size)
    return False
