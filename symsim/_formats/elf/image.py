"""Reads an ELF file by address, as it would lie in memory, checking every offset and size.

LIEF accepts a truncated file and reports no symbols, so the bounds are checked here first.
"""

from __future__ import annotations

from typing import BinaryIO, NamedTuple

from symsim._formats.bounded import Region
from symsim._formats.elf.header import SEGMENT_SIZES, parse_header

PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_NOTE, PT_TLS = 1, 2, 3, 4, 7
PT_GNU_STACK, PT_GNU_RELRO, PT_GNU_PROPERTY = 0x6474E551, 0x6474E552, 0x6474E553
PF_X, PF_W = 1, 2

MAX_SEGMENTS = 4096


class Segment(NamedTuple):
    """A program header."""

    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    align: int


class Image(Region):
    """An open ELF file."""

    def __init__(self, stream: BinaryIO, path: str) -> None:
        super().__init__(stream, path)
        self.header = parse_header(self.head(64), path)
        self.segments = self._read_segments()
        self.loads = [segment for segment in self.segments if segment.type == PT_LOAD]

    def segment(self, kind: int) -> Segment | None:
        return next((s for s in reversed(self.segments) if s.type == kind), None)

    def writable_ranges(self) -> tuple[range, ...]:
        """Return the addresses that stay writable after relocation."""
        relro = self.segment(PT_GNU_RELRO)
        first, last = (relro.address, relro.address + relro.memory_size) if relro else (0, 0)
        spans = [(s.address, s.address + s.memory_size) for s in self.loads if s.flags & PF_W]
        parts = [range(start, min(end, first)) for start, end in spans]
        parts += [range(max(start, last), end) for start, end in spans]
        return tuple(filter(None, parts))

    def room_at(self, address: int) -> int:
        """Return how many bytes of the file are mapped from an address on, without a break.

        patchelf may leave a table across two segments that adjoin in the file and in memory.
        """
        end, load = address, self._load_at(address)
        while load and load.address - load.offset == address - self.offset_of(address):
            end = load.address + load.file_size
            load = self._load_at(end)
        return end - address

    def read_mapped(self, address: int, size: int, what: str) -> bytes:
        """Return bytes by their address."""
        if not size:
            return b""
        if size > self.room_at(address):
            raise self.corrupt(f"its {what} lies outside the loaded segments")
        return self.read(self.offset_of(address), size, what)

    def offset_of(self, address: int) -> int:
        """Return where a mapped address lies in the file."""
        load = self._load_at(address)
        return load.offset + address - load.address if load else self.size

    def _load_at(self, address: int) -> Segment | None:
        for load in reversed(self.loads):  # a later mapping replaces an earlier one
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
            raise self.over_limit("its program header table", MAX_SEGMENTS, "entries")
        size = header.segment_size * header.segment_count
        self.require(header.segments_offset, size, "program headers", "truncated-program-headers")
        table = self.read(header.segments_offset, size, "program headers")
        if header.bits == 64:
            return [Segment(*row) for row in header.layout("IIQQ8xQQQ").iter_unpack(table)]
        rows = header.layout("III4xIIII").iter_unpack(table)
        return [Segment._make((row[0], row[5], *row[1:5], row[6])) for row in rows]
