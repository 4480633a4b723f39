"""Reads a program or library by address, for evidence that no symbol table holds.

Such evidence is optional, so an address outside the file gives no bytes, and no error.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from symsim._formats.binaries import format_of
from symsim._formats.bounded import Region
from symsim._formats.elf.image import PF_W, PF_X, Image
from symsim._fs.files import FileSystem

CHUNK_SIZE = 1 << 20
MAX_SCANNED_SIZE = 1 << 30  # of one file
MAX_EXTENTS = 256
_MEM_DISCARDABLE = 0x0200_0000


class Extent(NamedTuple):
    """A segment or a section, as far as the file holds its bytes."""

    address: int
    offset: int
    size: int
    writable: bool
    executable: bool


class Memory:
    """An open file, as it would lie in memory at its preferred ``base``, before relocation."""

    def __init__(self, file: Region, extents: Sequence[Extent], base: int = 0) -> None:
        self.file = file
        self.base = base
        held = (e._replace(size=min(e.size, file.size - e.offset)) for e in extents)
        self._extents = [extent for extent in held if extent.size > 0][:MAX_EXTENTS]

    def read(self, address: int, size: int) -> bytes:
        """Return up to ``size`` bytes, stopping at the end of their extent."""
        extent = self._extent_at(address)
        if extent is None:
            return b""
        start = address - extent.address
        return self.file.read(extent.offset + start, min(size, extent.size - start), "contents")

    def is_constant(self, address: int) -> bool:
        extent = self._extent_at(address)
        return extent is not None and not extent.writable

    def is_code(self, address: int) -> bool:
        extent = self._extent_at(address)
        return extent is not None and extent.executable

    def data_chunks(self, overlap: int = 0) -> Iterator[tuple[int, bytes]]:
        """Yield the data piece by piece with its address, each overlapping the next."""
        return self._chunks(self._data_extents(), CHUNK_SIZE, overlap)

    def code_chunks(self, step: int, overlap: int = 0) -> Iterator[tuple[int, bytes]]:
        """Yield the code in the same way, in pieces that start ``step`` bytes apart."""
        return self._chunks([r for r in self._extents if r.executable], step, overlap)

    def _chunks(
        self, extents: Sequence[Extent], step: int, overlap: int
    ) -> Iterator[tuple[int, bytes]]:
        budget = MAX_SCANNED_SIZE
        for extent in extents:
            for start in range(0, min(extent.size, budget), step):
                size = min(step + overlap, extent.size - start)
                yield (
                    extent.address + start,
                    self.file.read(extent.offset + start, size, "contents"),
                )
            budget -= extent.size

    def find(self, texts: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
        """Yield those of the texts that the data holds, each once, with the address of one."""
        wanted = list(texts)
        for address, chunk in self.data_chunks(overlap=max(map(len, wanted), default=0)):
            for text in wanted.copy():
                if (offset := chunk.find(text)) >= 0:
                    wanted.remove(text)
                    yield text, address + offset
            if not wanted:
                return

    def _data_extents(self) -> list[Extent]:
        """Return the data. Older linkers put constants in the code segment, which then counts."""
        constants = sum(r.size for r in self._extents if not (r.writable or r.executable))
        code = sum(r.size for r in self._extents if r.executable)
        return [r for r in self._extents if not r.executable or constants < code // 32]

    def _extent_at(self, address: int) -> Extent | None:
        return next((r for r in self._extents if 0 <= address - r.address < r.size), None)


@contextlib.contextmanager
def open_memory(files: FileSystem, path: str) -> Iterator[Memory]:
    """Open a program or library, or raise ``FileError``."""
    with files.open(path) as stream:
        mappers = {"pe": _map_pe, "macho": _map_macho}
        yield mappers.get(format_of(files, path) or "", _map_elf)(stream, path)


def _map_macho(stream: BinaryIO, path: str) -> Memory:
    from symsim._formats.macho import image as macho

    image = macho.Image(stream, path)
    extents = [
        Extent(s.address, s.offset, s.file_size, s.writable, s.executable)
        for s in image.segments
        if s.name not in ("__LINKEDIT", "__DWARF")
    ]
    return Memory(image, extents)


def _map_elf(stream: BinaryIO, path: str) -> Memory:
    image = Image(stream, path)
    extents = [
        Extent(s.address, s.offset, s.file_size, bool(s.flags & PF_W), bool(s.flags & PF_X))
        for s in image.loads
    ]
    return Memory(image, extents)


def _map_pe(stream: BinaryIO, path: str) -> Memory:
    from symsim._formats.pe import image as pe

    image = pe.Image(stream, path)
    extents = [
        Extent(
            image.base + s.address,
            s.offset,
            s.file_size,
            bool(s.flags & pe.MEM_WRITE),
            bool(s.flags & pe.MEM_EXECUTE),
        )
        for s in image.sections
        if not s.flags & _MEM_DISCARDABLE  # debug information, which names every source file
    ]
    return Memory(image, extents, image.base)
