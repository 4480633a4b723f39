"""Reads a PE file by address, as it would lie in memory, checking every offset and size.

LIEF accepts a truncated file and reports no imports, so the bounds are checked here first.
"""

from __future__ import annotations

import bisect
import struct
from typing import BinaryIO, Literal, NamedTuple

from symsim._formats.bounded import BoundedFile
from symsim._model.errors import FileError

EXPORTS, IMPORTS, RESOURCES, LOAD_CONFIG, DELAY_IMPORTS, CLR_HEADER = 0, 1, 2, 10, 13, 14
DIRECTORY_COUNT = 16
SECTION_HEADER = struct.Struct("<8sIIII12xI")
MEM_EXECUTE, MEM_WRITE = 0x2000_0000, 0x8000_0000

MAX_TABLE_SIZE = 256 << 20
MAX_NAME_SIZE = 1 << 20
MAX_NAME_BYTES = 128 << 20  # of all names together: many entries may point at one long string

_FILE_EXECUTABLE_IMAGE, _FILE_DLL = 0x2, 0x2000
_FILE_HEADER = struct.Struct("<4sHHIIIHH")
_FIXED_PART = {0x10B: 96, 0x20B: 112}  # of the optional header, by its magic number
_MACHINES = {0x14C: "x86", 0x8664: "x86_64", 0xAA64: "aarch64", 0x1C4: "arm", 0x200: "ia64"}
_BLOCK = 1 << 14
_LARGEST_STUB = 1 << 16  # a header further off than this is noise, and no sign of truncation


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


class Image(BoundedFile):
    """An open PE file. An address is relative to the image's base (an RVA)."""

    def __init__(self, stream: BinaryIO, path: str) -> None:
        super().__init__(stream, path, MAX_TABLE_SIZE)
        self._blocks: dict[tuple[int, int], bytes] = {}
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
        start += _FILE_HEADER.size
        self._read_optional_header(self.read(start, fields[6], "optional header"))
        table = self.read(start + fields[6], fields[2] * SECTION_HEADER.size, "section table")
        self.sections = [Section(*row) for row in SECTION_HEADER.iter_unpack(table)]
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
        self._headers_size, self.subsystem = struct.unpack_from("<I4xH", header, 60)
        stated = int.from_bytes(header[fixed - 4 : fixed], "little")
        count = min(stated, DIRECTORY_COUNT, (len(header) - fixed) // 8)
        self.directories = list(struct.iter_unpack("<II", header[fixed : fixed + 8 * count]))
        self.directories += [(0, 0)] * (DIRECTORY_COUNT - count)

    @property
    def kind(self) -> Literal["program", "library"]:
        return "library" if self.characteristics & _FILE_DLL else "program"

    def require_loadable(self) -> None:
        """Refuse a file that Windows would not map."""
        end = max((s.offset + s.file_size for s in self.sections if s.file_size), default=0)
        if end > self.size:
            raise self.truncated("sections", end)
        if not self.characteristics & _FILE_EXECUTABLE_IMAGE:
            raise self.corrupt("it is not marked as an executable image, as after a failed link")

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
        section = self.section_at(address)
        if section is None or size > self.room_at(address):
            raise self._outside(what)
        return self.read(section.offset + address - section.address, size, what)

    def read_record(self, address: int, size: int, what: str) -> bytes:
        """Return a few bytes by their address. A section's memory past its bytes is zero."""
        data = b""
        while len(data) < size:
            block, start = self._block_at(address + len(data), what)
            data += block[start : start + size - len(data)]
        return data

    def read_name(self, address: int, what: str) -> str:
        """Return a string that ends in a zero byte."""
        data, end = b"", -1
        while end < 0:
            block, start = self._block_at(address + len(data), what)
            end = block.find(0, start)
            data += block[start:] if end < 0 else block[start:end]
            if len(data) > MAX_NAME_SIZE:
                raise FileError(
                    self.path, f"its {what} is longer than {MAX_NAME_SIZE:,} bytes", "over-limit"
                )
        self._name_bytes += len(data)
        if self._name_bytes > MAX_NAME_BYTES:
            raise FileError(
                self.path, f"its names are over the limit of {MAX_NAME_BYTES:,} bytes", "over-limit"
            )
        return data.decode("utf-8", "surrogateescape")

    def _block_at(self, address: int, what: str) -> tuple[bytes, int]:
        """Return the piece of a section that holds an address, and the address's place in it."""
        section = self.section_at(address)
        if section is None:
            raise self._outside(what)
        place = (address - section.address) % _BLOCK
        start = address - section.address - place
        key = (section.address, start)
        if key not in self._blocks:
            if len(self._blocks) * _BLOCK > MAX_TABLE_SIZE:
                self._blocks.clear()
            stored = min(_BLOCK, section.file_size - start)
            data = self.read(section.offset + start, stored, what) if stored > 0 else b""
            self._blocks[key] = data.ljust(min(_BLOCK, section.extent - start), b"\0")
        return self._blocks[key], place

    def _outside(self, what: str) -> FileError:
        return self.corrupt(f"its {what} lies outside the sections")
