"""Reads a program that carries its libraries inside itself, and unpacks them when it runs.

PyInstaller appends an archive to its bootloader. In a one-file program that holds everything. In a
one-folder build it holds only Python code, and the rest lies in a folder beside the program.
"""

from __future__ import annotations

import re
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import attrs

from symsim._formats.bounded import Region
from symsim._fs.archive import Archive, Entry
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._model.paths import base_name, with_slashes
from symsim._model.pe import PeBinary

# The archive ends in this record, which only section headers or a signature follow.
_MAGIC = b"MEI\x0c\x0b\x0a\x0b\x0e"
_END = struct.Struct("!8sIII4x64s")  # its size, the offset and size of its index, Python's library
_ENTRY = struct.Struct("!IIII?c")  # its own size; a member's offset, sizes, compression and kind
_UNPACKED, _LINK, _OPTION = b"bxZn", b"n", b"o"
_BOOTLOADER = re.compile(rb"PyInstaller's embedded PKG archive|Cannot open PyInstaller archive")
TEMPORARY_FOLDER = "_MEI"  # the bootloader adds a random ending
_HEAD, _TAIL = 384 << 10, 64 << 10
_MAX_INDEX = 16 << 20
_NUITKA = b"find attached data header"  # its unpacker's message; tried on Linux
_INSTALLERS = ("Nullsoft.NSIS.exehead", "JR.Inno.Setup")  # as their manifests name them
_UNINSTALLER = re.compile(r"(?<![A-Za-z])(?i:unins)|Unins")  # the same manifest, and no files


class _Member(NamedTuple):
    name: str
    start: int
    packed_size: int
    size: int
    is_compressed: bool
    kind: bytes


@attrs.frozen(kw_only=True)
class Bundle:
    """What a bootloader unpacks, and the ``essentials`` without which it cannot start Python.

    If it unpacks nothing, its files are in ``folder``, which starts at the program's.
    """

    members: tuple[_Member, ...]
    essentials: tuple[str, ...]
    folder: str


def is_opaque(files: FileSystem, program: Binary) -> bool:
    """Tell an AppImage, Nuitka's one-file program or a setup program: we cannot look inside."""
    head = files.read_head(program.path, _HEAD)
    if _NUITKA in head:
        return True
    if not isinstance(program, PeBinary):
        return head[8:11] == b"AI\x02"
    names = (each.identity.name for each in program.manifests.values() if each.identity)
    is_uninstaller = _UNINSTALLER.search(base_name(program.path))
    return any(name in _INSTALLERS for name in names) and not is_uninstaller


def as_unread(path: str) -> Skipped:
    """Return the contents of a program as skipped."""
    reason = "the libraries that are packed into it are not read"
    advice = "check the folder that it was packed from"
    return Skipped(f"{path}/*", reason, incomplete=True, advice=advice)


def is_one_file(files: FileSystem, path: str) -> bool:
    """Tell a program that is to be opened as an archive. So is one whose archive is damaged."""
    try:
        if bundle := read_bundle(files, path):
            return bool(bundle.members)
        is_bootloader = _BOOTLOADER.search(files.read_head(path, _HEAD)) is not None
    except FileError as error:
        return error.is_damage
    # PyInstaller's own package holds bare bootloaders, and an archive may lie beside its program.
    is_stock = "/PyInstaller/bootloader/" in with_slashes(path)
    return is_bootloader and not (is_stock or files.exists(path.removesuffix(".exe") + ".pkg"))


def read_bundle(files: FileSystem, path: str) -> Bundle | None:
    """Return the index of a program's archive, if it has one, or raise ``FileError``."""
    with files.open(path) as stream:
        file = Region(stream, path)
        start = max(0, file.size - _TAIL)
        tail = file.read(start, file.size - start, "end")
        at = tail.rfind(_MAGIC)
        if at < 0 or at + _END.size > len(tail):
            return None
        _, size, offset, length, python = _END.unpack_from(tail, at)
        first = start + at + _END.size - size
        if first < 0 or offset + length > size or length > _MAX_INDEX:
            return None  # a small program may hold the mark as a constant
        members = list(_list_members(file, file.read(first + offset, length, "index"), first))
    options = dict(m.name.partition(" ")[::2] for m in members if m.kind == _OPTION)
    return Bundle(
        members=tuple(member for member in members if member.kind in _UNPACKED),
        essentials=(_text(python), "base_library.zip"),
        folder=options.get("pyi-contents-directory", "."),
    )


def unpack_bundle(files: FileSystem, path: str, limits: Archive) -> Iterator[Entry]:
    """Yield what a one-file program unpacks, or raise ``FileError``."""
    if (bundle := read_bundle(files, path)) is None:
        raise FileError(path, "truncated: it lacks the archive of PyInstaller", "truncated")
    members = bundle.members
    limits.check_extent(len(members), sum(max(m.size, m.packed_size) for m in members))
    with files.open(path) as stream:
        file = Region(stream, path)
        for member in members:
            data = file.read(member.start, member.packed_size, "members")
            try:
                if member.is_compressed:
                    data = zlib.decompressobj().decompress(data, member.size + 1)
            except zlib.error as error:
                raise file.corrupt(f"its member {member.name!r} is damaged: {error}") from None
            if len(data) != member.size:
                raise file.corrupt(f"its member {member.name!r} has the wrong size")
            is_link = member.kind == _LINK
            name = f"{TEMPORARY_FOLDER}/{limits.checked_name(member.name)}"
            yield Entry(name, data.rstrip(b"\0") if is_link else data, is_link)


def _list_members(file: Region, index: bytes, first: int) -> Iterator[_Member]:
    at = 0
    while at < len(index):
        length = int.from_bytes(index[at : at + 4], "big")
        if not _ENTRY.size <= length <= len(index) - at:
            raise file.corrupt("the index of its archive is damaged")
        _, offset, *facts = _ENTRY.unpack_from(index, at)
        yield _Member(_text(index[at + _ENTRY.size : at + length]), first + offset, *facts)
        at += length


def _text(padded: bytes) -> str:
    return padded.partition(b"\0")[0].decode("utf-8", "surrogateescape")
