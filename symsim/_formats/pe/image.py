"""Reads a PE file by address, as it would lie in memory, checking every offset and size.

LIEF accepts a truncated file and reports no imports, so the bounds are checked here first.
"""

from __future__ import annotations

import bisect
import struct
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, Literal, NamedTuple

from symsim._formats.bounded import MAX_TABLE_SIZE, Region
from symsim._model.errors import FileError

EXPORTS, IMPORTS, RESOURCES, LOAD_CONFIG, DELAY_IMPORTS, CLR_HEADER = 0, 1, 2, 10, 13, 14
DIRECTORY_COUNT = 16
_SECTION_HEADER = struct.Struct("<8sIIII12xI")
MEM_EXECUTE, MEM_WRITE = 0x2000_0000, 0x8000_0000

MAX_NAME_BYTES = 128 << 20  # of all names together: many entries may point at one long string

_FILE_EXECUTABLE_IMAGE, _FILE_DLL = 0x2, 0x2000
_FILE_HEADER = struct.Struct("<4sHHIIIHH")
_FIXED_PART = {0x10B: 96, 0x20B: 112}  # of the optional header, by its magic number
_MACHINES = {0x14C: "x86", 0x8664: "x86_64", 0xAA64: "aarch64", 0x1C4: "arm", 0x200: "ia64"}
_RECORDS_PER_READ = 64
_LIEF_NAME_SIZE = 4096
_LARGEST_STUB = 1 << 16  # a header offset further past the end means "not PE", not "truncated"


class Section(NamedTuple):
    """A section header."""

    name: bytes
    memory_size: int
    address: int
    file_size: int
    offset: int
    flags: int

    @property
    def extent(self) -> int:
        return max(self.memory_size, self.file_size)


class Image(Region):
    """An open PE file. An address is relative to the image's base (an RVA)."""

    def __init__(self, stream: BinaryIO, path: str) -> None:
        super().__init__(stream, path)
        self._name_bytes = 0
        start = int.from_bytes(self.read(0x3C, 4, "DOS header"), "little")
        if start > self.size + _LARGEST_STUB or self.read(start, 4, "PE header") != b"PE\0\0":
            raise FileError(
                path, "not a PE file: it starts with MZ, but has no PE header", "unknown-format"
            )
        fields = _FILE_HEADER.unpack(self.read(start, _FILE_HEADER.size, "PE header"))
        self.machine = _MACHINES.get(fields[1], f"machine-{fields[1]:#x}")
        self.symbols_offset, self.symbol_count = fields[4:6]
        self.characteristics = fields[7]
        self.header_offset = start
        start += _FILE_HEADER.size
        self._read_optional_header(self.read(start, fields[6], "optional header"))
        table = self.read(start + fields[6], fields[2] * _SECTION_HEADER.size, "section table")
        self.sections = [Section(*row) for row in _SECTION_HEADER.iter_unpack(table)]
        headers = Section(b"", 0, 0, min(self._headers_size, self.size), 0, 0)
        self._mapped = sorted((headers, *self.sections), key=lambda s: (s.address, s.extent))
        self._starts = [section.address for section in self._mapped]

    def _read_optional_header(self, header: bytes) -> None:
        fixed = _FIXED_PART.get(int.from_bytes(header[:2], "little"))
        if fixed is None or len(header) < fixed:
            raise self.corrupt("its optional header is neither PE32 nor PE32+")
        self.bits = 32 if fixed == _FIXED_PART[0x10B] else 64
        self.linker_version = (header[2], header[3])
        self.base = int.from_bytes(header[28 if self.bits == 32 else 24 : 32], "little")
        self.alignments = struct.unpack_from("<II", header, 32)  # in memory, and in the file
        self.subsystem_version = struct.unpack_from("<HH", header, 48)
        self._headers_size, self.subsystem = struct.unpack_from("<I4xH", header, 60)
        self.directories_offset = self.header_offset + _FILE_HEADER.size + fixed
        stated = int.from_bytes(header[fixed - 4 : fixed], "little")
        count = min(stated, DIRECTORY_COUNT, (len(header) - fixed) // 8)
        self.directories = list(struct.iter_unpack("<II", header[fixed : fixed + 8 * count]))
        self.has_all_directories = count == DIRECTORY_COUNT
        self.directories += [(0, 0)] * (DIRECTORY_COUNT - count)

    @property
    def kind(self) -> Literal["program", "library"]:
        return "library" if self.characteristics & _FILE_DLL else "program"

    def require_loadable(self) -> None:
        """Refuse a file that Windows would not map."""
        end = max((s.offset + s.file_size for s in self.sections if s.file_size), default=0)
        self.require(0, end, "sections")
        if not self.characteristics & _FILE_EXECUTABLE_IMAGE:
            raise self.corrupt("it is not marked as an executable image, as after a failed link")

    def read_section(self, name: str, limit: int = MAX_TABLE_SIZE) -> bytes | None:
        """Return the start of the first section of a name; None if there is none."""
        for section in self.sections:
            if section.name.rstrip(b"\0") == name.encode():
                return self.read(section.offset, min(section.file_size, limit), name)
        return None

    def section_at(self, address: int) -> Section | None:
        section = self._mapped[bisect.bisect_right(self._starts, address) - 1]
        return section if 0 <= address - section.address < section.extent else None

    def room_at(self, address: int) -> int:
        """Return how many bytes of the file are mapped from an address to its section's end."""
        section = self.section_at(address)
        return max(0, section.address + section.file_size - address) if section else 0

    def read_mapped(self, address: int, size: int, what: str) -> bytes:
        """Return a table by its address."""
        if not size:
            return b""
        offset, stored, _ = self._locate(address, what)
        if size > stored:
            raise self._outside(what)
        return self.read(offset, size, what)

    def read_records(self, address: int, layout: struct.Struct, what: str) -> Iterator[Any]:
        """Yield the records from an address on, for a table that ends in a record of zeros."""
        while True:
            offset, stored, mapped = self._locate(address, what)
            size = max(1, min(mapped // layout.size, _RECORDS_PER_READ)) * layout.size
            if size > mapped:
                raise self._outside(what)
            data = self.read(offset, min(size, stored), what)
            yield from layout.iter_unpack(data.ljust(size, b"\0"))
            address += size

    def read_name(self, address: int, what: str) -> str:
        """Return a string that ends in a zero byte."""
        offset, stored, _ = self._locate(address, what)
        name = self.read_string(offset, stored, what)
        self._name_bytes += len(name)
        if self._name_bytes > MAX_NAME_BYTES:
            raise self.names_over_limit(MAX_NAME_BYTES)
        return name

    def has_short_names(self, addresses: Sequence[int]) -> bool:
        """Tell whether the names at some addresses are all in one section, and of modest length.

        LIEF drops a long name, invents one for an address outside the sections, and sets no limit
        on the total, though every address may point at the same megabyte.
        """
        if not addresses:
            return True
        first = min(addresses)
        span, room = max(addresses) - first, self.room_at(first)
        if span >= room:
            return False
        text = self.read_mapped(first, min(room, span + _LIEF_NAME_SIZE), "names")
        end = text.find(0, span)
        longest = max(map(len, text[:end].split(b"\0")))
        return end >= 0 and longest < min(_LIEF_NAME_SIZE, MAX_NAME_BYTES // len(addresses))

    def _locate(self, address: int, what: str) -> tuple[int, int, int]:
        """Return an address's offset, and the bytes left of its section in the file and in memory.

        A section's memory past its bytes in the file is zero.
        """
        section = self.section_at(address)
        if section is None:
            raise self._outside(what)
        start = address - section.address
        stored = max(0, section.file_size - start)
        return section.offset + start if stored else 0, stored, section.extent - start

    def _outside(self, what: str) -> FileError:
        return self.corrupt(f"its {what} lies outside the sections")
