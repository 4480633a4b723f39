"""Reads an ELF file by address, as it would lie in memory, checking every offset and size.

LIEF accepts a truncated file and reports no symbols, so the bounds are checked here first.
"""

from __future__ import annotations

from typing import BinaryIO, NamedTuple

from symsim._formats.bounded import BoundedFile
from symsim._formats.elf.header import SEGMENT_SIZES, parse_header
from symsim._model.errors import FileError

PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_NOTE, PT_TLS = 1, 2, 3, 4, 7
PT_GNU_STACK, PT_GNU_RELRO, PT_GNU_PROPERTY = 0x6474E551, 0x6474E552, 0x6474E553
PF_X, PF_W = 1, 2

MAX_SEGMENTS = 4096
MAX_TABLE_SIZE = 1 << 30


class Segment(NamedTuple):
    """A program header."""

    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    align: int


class Image(BoundedFile):
    """An open ELF file."""

    def __init__(self, stream: BinaryIO, path: str) -> None:
        super().__init__(stream, path, MAX_TABLE_SIZE)
        self.header = parse_header(self.read(0, min(self.size, 64), "header"), path)
        self.segments = self._read_segments()
        self._loads = [segment for segment in self.segments if segment.type == PT_LOAD]

    def segment(self, kind: int) -> Segment | None:
        return next((s for s in reversed(self.segments) if s.type == kind), None)

    def writable_ranges(self) -> tuple[range, ...]:
        """Return the addresses that stay writable after relocation."""
        relro = self.segment(PT_GNU_RELRO)
        first, last = (relro.address, relro.address + relro.memory_size) if relro else (0, 0)
        spans = [(s.address, s.address + s.memory_size) for s in self._loads if s.flags & PF_W]
        parts = [range(start, min(end, first)) for start, end in spans]
        parts += [range(max(start, last), end) for start, end in spans]
        return tuple(filter(None, parts))

    def require_whole(self) -> None:
        """Refuse a file that ends before its segments do. Mapping it would end in SIGBUS."""
        end = max((s.offset + s.file_size for s in self._loads if s.file_size), default=0)
        if end > self.size:
            raise self.truncated("segments", end)

    def room_at(self, address: int) -> int:
        """Return how many bytes of the file are mapped from an address to its segment's end."""
        load = self._load_at(address)
        return load.address + load.file_size - address if load else 0

    def read_mapped(self, address: int, size: int, what: str) -> bytes:
        """Return bytes by their address."""
        if not size:
            return b""
        load = self._load_at(address)
        if load is None or address + size > load.address + load.file_size:
            raise self.corrupt(f"its {what} lies outside the loaded segments")
        return self.read(load.offset + address - load.address, size, what)

    def _load_at(self, address: int) -> Segment | None:
        for load in reversed(self._loads):  # a later mapping replaces an earlier one
            if 0 <= address - load.address < load.file_size:
                return load
        return None

    def _read_segments(self) -> list[Segment]:
        header = self.header
        if not header.segment_count:
            return []
        if header.segment_size != SEGMENT_SIZES[header.bits]:
            raise self.corrupt(f"a program header cannot be {header.segment_size} bytes long")
        if header.segment_count > MAX_SEGMENTS:
            raise FileError(
                self.path, f"over the limit of {MAX_SEGMENTS:,} program headers", "over-limit"
            )
        size = header.segment_size * header.segment_count
        if (end := header.segments_offset + size) > self.size:
            cause = self.truncated("program headers", end).cause
            raise FileError(self.path, cause, "truncated-program-headers")
        table = self.read(header.segments_offset, size, "program headers")
        if header.bits == 64:
            return [Segment(*row) for row in header.layout("IIQQ8xQQQ").iter_unpack(table)]
        rows = header.layout("III4xIIII").iter_unpack(table)
        return [Segment._make((row[0], row[5], *row[1:5], row[6])) for row in rows]
