"""Finds one architecture in a Mach-O file, and checks the extent of its commands and tables."""

from __future__ import annotations

import functools
import struct
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

from symsim._formats.bounded import Region
from symsim._model.errors import FileError

LC_SEGMENT, LC_DYLD_INFO, LC_DYLD_INFO_ONLY = 0x19, 0x22, 0x8000_0022
LC_EXPORTS_TRIE, LC_CHAINED_FIXUPS = 0x8000_0033, 0x8000_0034
LC_SYMTAB, LC_DYSYMTAB = 0x2, 0xB
HEADER_SIZE, SEGMENT_SIZE, SECTION_SIZE = 32, 72, 80

_MAGIC = b"\xcf\xfa\xed\xfe"
_UNIVERSAL = {b"\xca\xfe\xba\xbe": ">IIII4x", b"\xca\xfe\xba\xbf": ">IIQQ8x"}
_MACHINES = {0x0100_000C: "aarch64", 0x0100_0007: "x86_64"}  # the default comes first
_ARM64E = 2  # a CPU subtype that only Apple's own programs use
_KINDS: dict[int, Literal["program", "library"]] = {2: "program", 6: "library", 8: "library"}
_MAX_COMMANDS_SIZE = 1 << 20
_WRITE, _EXECUTE, _READ_ONLY_AFTER_FIXUPS = 0x2, 0x4, 0x10
_INSTRUCTIONS = 0x8000_0400
_SEGMENT = struct.Struct("<8x16sQQQQ4xIII")
_SECTION = struct.Struct("<32xQQ16xI12x")


class Command(NamedTuple):
    """A load command: its number, and all its bytes."""

    number: int
    data: bytes


class Segment(NamedTuple):
    """``code`` has the addresses of its sections of instructions."""

    name: str
    address: int
    size: int
    offset: int
    file_size: int
    writable: bool
    executable: bool
    code: tuple[range, ...]


class Image(Region):
    """The slice for ``machine`` if the file has one; else that for arm64, or for x86-64."""

    def __init__(self, stream: BinaryIO, path: str, machine: str | None = None) -> None:
        slices = _find_slices(Region(stream, path))
        self.machines = tuple(name for name in _MACHINES.values() if name in slices)
        if not self.machines:
            raise FileError(path, "it is a macOS binary for neither arm64 nor x86-64", "mach-o")
        self.machine = machine if machine and machine in slices else self.machines[0]
        super().__init__(stream, path, *slices[self.machine])
        self.header = self.read(0, HEADER_SIZE, "header")
        if self.header.startswith(b"!<arch>"):
            raise FileError(path, "not a program or library: it is a static archive", "archive")
        if not self.header.startswith(_MAGIC):
            raise self.corrupt("an architecture in it is no Mach-O file")
        file_type, self._count, self._size, self.flags = struct.unpack_from("<4I", self.header, 12)
        if file_type not in _KINDS:
            cause = "it is a Mach-O object or debug file, not a program or library"
            raise FileError(path, cause, "mach-o")
        self.kind = _KINDS[file_type]

    @functools.cached_property
    def commands(self) -> list[Command]:
        if self._size > _MAX_COMMANDS_SIZE:
            raise self.over_limit("the size of its load commands", _MAX_COMMANDS_SIZE, "bytes")
        data, found, start = self.read(HEADER_SIZE, self._size, "load commands"), [], 0
        for _ in range(self._count):
            number, size = struct.unpack("<II", data[start : start + 8].ljust(8, b"\0"))
            if size < 8 or size % 4 or start + size > len(data):
                raise self.corrupt("a load command has an impossible size")
            found.append(Command(number, data[start : start + size]))
            start += size
        return found

    @functools.cached_property
    def segments(self) -> list[Segment]:
        """The segments, each known to lie within the file."""
        found = [self._segment(each.data) for each in self.commands if each.number == LC_SEGMENT]
        for each in found:
            self.require(each.offset, each.file_size, "segments", "truncated-segments")
        if not any(each.name == "__LINKEDIT" for each in found):
            raise self.corrupt("it has no __LINKEDIT segment")
        return found

    @property
    def is_classic(self) -> bool:
        """Whether it is built for Mac OS X before 10.6, where dyld binds by the symbol table."""
        numbers = {command.number for command in self.commands}
        tables = (LC_DYLD_INFO, LC_DYLD_INFO_ONLY, LC_EXPORTS_TRIE, LC_CHAINED_FIXUPS)
        return numbers.isdisjoint(tables) and numbers >= {LC_SYMTAB, LC_DYSYMTAB}

    def read_section(self, name: str, limit: int) -> bytes:
        """Return the start of the first section of a name; nothing if there is none."""
        for command in self.commands:
            at = command.data.find(name.encode().ljust(16, b"\0"), SEGMENT_SIZE)
            if command.number == LC_SEGMENT and at % SECTION_SIZE == SEGMENT_SIZE and at > 0:
                size, offset = struct.unpack_from("<QI", command.data, at + 40)
                return self.read(offset, min(size, limit), "sections")
        return b""

    def _segment(self, data: bytes) -> Segment:
        name, *extent, protection, count, flags = _SEGMENT.unpack_from(data.ljust(SEGMENT_SIZE))
        if len(data) != SEGMENT_SIZE + count * SECTION_SIZE:
            raise self.corrupt("a segment's size does not match its number of sections")
        sections = _SECTION.iter_unpack(data[SEGMENT_SIZE:])
        code = tuple(range(at, at + size) for at, size, kind in sections if kind & _INSTRUCTIONS)
        is_constant = flags & _READ_ONLY_AFTER_FIXUPS or name.startswith(b"__DATA_CONST")
        address, size, offset, file_size = extent
        return Segment(
            name=name.rstrip(b"\0").decode("latin-1"),
            address=address,
            size=size,
            offset=offset,
            file_size=file_size,
            writable=bool(protection & _WRITE and not is_constant),
            executable=bool(protection & _EXECUTE),
            code=code,
        )


def _find_slices(file: Region) -> dict[str, tuple[int, int]]:
    """Return the start and size of each machine's part. Plain arm64 is preferred to arm64e."""
    slices = {}
    for cpu, _, start, size in sorted(_list_parts(file), key=lambda p: p[1] & 0xFF != _ARM64E):
        if cpu in _MACHINES:
            file.require(start, size, "architectures")
            slices[_MACHINES[cpu]] = start, size
    return slices


def _list_parts(file: Region) -> Iterator[tuple[int, int, int, int]]:
    head = file.read(0, 12, "header")
    if layout := _UNIVERSAL.get(head[:4]):
        size = head[7] * struct.calcsize(layout)
        yield from struct.iter_unpack(layout, file.read(8, size, "list of architectures"))
    else:
        yield int.from_bytes(head[4:8], "little"), 0, 0, file.size
