"""Finds and reads the PDB of a DLL or a program, by LLVM's "The PDB File Format".

A PDB is a small file system of numbered streams. The linker gives it a GUID and an age, and writes
both into the image's debug directory.

Damage raises ``FileError``, or as in ``codeview_types``.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from symsim._demangle.predicates import is_standard
from symsim._formats.bounded import Region
from symsim._formats.debug.codeview import PROCEDURE_TYPE, S_GDATA32, find_cpp_compiler
from symsim._formats.debug.codeview_types import Types, split_records, unpack
from symsim._formats.pe.image import Image
from symsim._fs.disk import Disk
from symsim._fs.files import FileSystem
from symsim._model.debug_info import CompileUnit, DebugInfo, Definition
from symsim._model.errors import FileError
from symsim._model.paths import base_name, folder_of

_DEBUG_DIRECTORY, _CODEVIEW = 6, 2
_MAGIC = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"
_INFO, _TPI, _DBI, _IPI = 1, 2, 3, 4
_ABSENT, _NO_STREAM = 0xFFFFFFFF, 0xFFFF
_DBI_HEADER = struct.Struct("<8xI8xH2xI28xH6x")
_IS_INCREMENTAL = 1
_S_PUB32, _S_PROCREF = 0x110E, 0x1125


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
            return PdbLink(*unpack("4x16sI$", record + b"\0")[0])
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


class Pdb:
    """An open PDB."""

    def __init__(self, region: Region) -> None:
        self._region = region
        if region.head(len(_MAGIC)) != _MAGIC:
            raise FileError(region.path, "not a PDB of native code", "unknown-format")
        self._block, size, place = struct.unpack("<I8xI4xI", region.read(32, 24, "header"))
        if self._block < 512 or size > region.size:
            raise region.corrupt("its header is malformed")
        listed = region.read(place * self._block, 4 * -(-size // self._block), "directory")
        words = _words(self._join(_words(listed), 0, size))
        self._streams, at = [], 1 + words[0]
        for size in words[1:at]:
            count = 0 if size == _ABSENT else -(-size // self._block)
            self._streams.append((size if count else 0, words[at : at + count]))
            at += count
        if at > len(words) or (at - words[0] - 1) * self._block > region.size:
            raise region.corrupt("its directory lists more than it holds")
        header = _DBI_HEADER.unpack(self._read(_DBI, 0, _DBI_HEADER.size))
        self._age, self._symbols, self._modules_size, self._flags = header

    def matches(self, link: PdbLink) -> bool:
        """Tools that index sources raise the first stream's age, so the DBI stream's counts."""
        return (self._read(_INFO, 12, 16), self._age) == link[:2]

    def publics(self) -> Iterator[tuple[str, int]]:
        """Yield the linker's name of each external definition, and the number of its section."""
        for kind, _, fields in split_records(self._read(self._symbols)):
            if kind == _S_PUB32:
                section, name = unpack("8xH$", fields)[0]
                yield name, section

    def debug_info(self, word: int) -> DebugInfo:
        """Return the C++ definitions. ``word`` is the size of a pointer."""
        if b"MINI" in self._read(_INFO)[-16:]:
            return DebugInfo(gap="has a PDB that leaves the types in the objects (/DEBUG:FASTLINK)")
        if not (records := self._records(_TPI)):
            return DebugInfo(gap="has a PDB without types")
        if not (cpp_modules := self._cpp_modules()):
            return DebugInfo(path=self._region.path)
        types, unit = Types(records, word), CompileUnit()
        found = {name: frozenset[str]() for name, _ in self.publics() if name.startswith("?")}
        # A decorated name shows its types. Those of an extern "C" one are in its record.
        for kind, _, fields in split_records(self._read(self._symbols)):
            if kind == _S_PROCREF:
                offset, module, name = unpack("4xIH$", fields)[0]
                if module in cpp_modules and name.isidentifier():
                    record = self._read(cpp_modules[module], offset + 4, 28)
                    found[name] = types.uses(unpack(PROCEDURE_TYPE, record)[0][0])
            elif kind == S_GDATA32:
                index, name = unpack("I6x$", fields)[0]
                found.setdefault(name, types.uses(index))
        layouts = list(types.layouts(Types(self._records(_IPI), word).locations(self._names())))
        if self._flags & _IS_INCREMENTAL:  # the types of earlier builds stay in it
            layouts = list({(each.name, each.variety): each for each in layouts}.values())
        return DebugInfo(
            path=self._region.path,
            layouts=dict.fromkeys(layouts, unit),
            definitions={n: (Definition(unit, u),) for n, u in found.items() if not is_standard(n)},
            declared=types.declared(),
        )

    def _read(self, stream: int, start: int = 0, size: int = _ABSENT) -> bytes:
        whole, blocks = (0, ()) if stream == _NO_STREAM else self._streams[stream]
        return self._join(blocks, start, min(start + size, whole))

    def _join(self, blocks: tuple[int, ...], start: int, end: int) -> bytes:
        size, first = self._block, start // self._block
        pieces = (
            self._region.read(n * size, size, "streams") for n in blocks[first : -(-end // size)]
        )
        return b"".join(pieces)[start - first * size : max(end - first * size, 0)]

    def _records(self, stream: int) -> bytes:
        header = self._read(stream, 0, 20)
        return self._read(stream, *struct.unpack("<4xI8xI", header)) if header else b""

    def _cpp_modules(self) -> dict[int, int]:
        """Return the stream of each object that was compiled from C++, by its number."""
        data, at, streams = self._read(_DBI, _DBI_HEADER.size, self._modules_size), 0, []
        while at < len(data):
            (stream, *_), at = unpack("34xH28x$$", data, at)
            streams.append(stream)
            at += -at % 4
        return {n: stream for n, stream in enumerate(streams, 1) if self._is_cpp(stream)}

    def _is_cpp(self, stream: int) -> bool:
        """A module starts with a signature, the object's name and the compiler's."""
        end = 4
        for _ in range(2):
            size = self._read(stream, end, 2)
            end += 2 + int.from_bytes(size, "little") if size.strip(b"\0") else 0
        return find_cpp_compiler(self._read(stream, 4, end - 4)) is not None

    def _names(self) -> bytes:
        """Return the strings of the stream "/names", which a hash table in the first one finds."""
        info = self._read(_INFO)
        (size,), start = unpack("I", info, 28)
        (count, _), at = unpack("II", info, start + size)
        for _ in ("present", "deleted"):
            at += 4 + 4 * unpack("I", info, at)[0][0]
        for key, stream in struct.iter_unpack("<II", info[at : at + 8 * count]):
            if info.startswith(b"/names\0", start + key):
                return self._read(stream, 12)
        return b""


def _words(data: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(data) // 4}I", data)
