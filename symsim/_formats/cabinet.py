"""Unpacks a Microsoft cabinet, as [MS-CAB] describes it.

Its files are ranges of *folders*: streams that are compressed in blocks of at most 32 KiB.
"""

from __future__ import annotations

import itertools
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from symsim._formats.bounded import Region
from symsim._fs.archive import Archive, Entry
from symsim._model.errors import FileError

_HEADER = struct.Struct("<4s4xI4xI6xHHH4x")  # size, offset of the files, folders, files, flags
_RESERVE = struct.Struct("<HBB")  # extra bytes after the header, each folder and each block
_FOLDER = struct.Struct("<IHBB")  # offset, blocks, method, bits of the LZX window
_FILE = struct.Struct("<IIH6x")  # size, offset in its folder, folder
_BLOCK = struct.Struct("<IHH")  # checksum, packed size, size
_SPANS_CABINETS, _HAS_RESERVE = 3, 4
_STORED, _MSZIP, _LZX = 0, 1, 3
_MAX_BLOCK = 32 << 10


class _File(NamedTuple):
    folder: int
    start: int
    size: int
    name: str


def read_cabinet(cabinet: Region, limits: Archive) -> Iterator[Entry]:
    """Yield the files, or raise ``FileError``."""
    magic, size, at, folders, count, flags = cabinet.unpack(_HEADER, 0, "cabinet")
    if magic != b"MSCF":
        raise cabinet.corrupt("its cabinet is no cabinet")
    cabinet.require(0, size, "cabinet")
    if flags & _SPANS_CABINETS:
        raise FileError(cabinet.path, "a file spans two cabinets; install it, and check the folder")
    table, folder_extra, block_extra = _HEADER.size, 0, 0
    if flags & _HAS_RESERVE:
        extra, folder_extra, block_extra = cabinet.unpack(_RESERVE, table, "cabinet")
        table += _RESERVE.size + extra
    files = []
    for _ in range(count):
        length, start, folder = cabinet.unpack(_FILE, at, "list of files")
        name = cabinet.read(at + _FILE.size, min(256, size - at - _FILE.size), "list of files")
        name = name.partition(b"\0")[0]
        files.append(_File(folder, start, length, name.decode(errors="replace")))
        at += _FILE.size + len(name) + 1
    ends = {file.folder: file.start + file.size for file in sorted(files, key=_end)}
    limits.check_extent(count, max(sum(ends.values()), sum(file.size for file in files)))
    unpacker = _Unpacker(cabinet, block_extra)
    for folder, held in itertools.groupby(sorted(files), key=lambda file: file.folder):
        if folder >= folders:
            raise cabinet.corrupt("a file lies in no folder of its cabinet")
        blocks = unpacker.unpack_folder(table + folder * (_FOLDER.size + folder_extra))
        window, start = bytearray(), 0
        for file in held:  # two may share their bytes
            while start + len(window) < _end(file):
                window += next(blocks)
            del window[: file.start - start]
            start = file.start
            yield Entry(file.name, bytes(window[: file.size]))


def _end(file: _File) -> int:
    return file.start + file.size


class _Unpacker:
    """It moves only forward, so that a crafted cabinet cannot have a block read twice."""

    def __init__(self, cabinet: Region, block_extra: int) -> None:
        self._cabinet, self._block_extra, self._at = cabinet, block_extra, 0

    def unpack_folder(self, entry: int) -> Iterator[bytes]:
        """Yield the blocks. To ask for one too many is an error."""
        cabinet = self._cabinet
        start, count, method, window_bits = cabinet.unpack(_FOLDER, entry, "list of folders")
        if start < self._at or method not in (_STORED, _MSZIP, _LZX):
            raise cabinet.corrupt("a folder overlaps another, or has an unknown compression")
        if method == _LZX:
            from pymsi.thirdparty.refinery.lzx import LzxDecoder

            lzx = LzxDecoder(False)
            lzx.set_params_and_alloc(window_bits)
        self._at, block = start, b""
        for _ in range(count):
            packed, size = self._read_block()
            if method == _MSZIP:  # "CK", then deflate with the last block as its dictionary
                block = zlib.decompressobj(-zlib.MAX_WBITS, block).decompress(packed[2:], size + 1)
            elif method == _LZX:
                block = bytes(lzx.decompress(memoryview(packed), size))
                lzx.keep_history = True
            else:
                block = packed
            if len(block) != size:
                raise cabinet.corrupt("a block of its cabinet has the wrong size")
            yield block
        raise cabinet.corrupt("a file reaches past the end of its cabinet's data")

    def _read_block(self) -> tuple[bytes, int]:
        cabinet = self._cabinet
        checksum, packed_size, size = cabinet.unpack(_BLOCK, self._at, "cabinet")
        start = self._at + _BLOCK.size + self._block_extra
        packed, self._at = cabinet.read(start, packed_size, "cabinet"), start + packed_size
        # Writers disagree on whether the checksum covers a block's extra bytes.
        is_summed = checksum and not self._block_extra
        is_intact = not is_summed or checksum == _xor_words(packed) ^ packed_size ^ size << 16
        if not (is_intact and 0 < size <= _MAX_BLOCK):
            raise cabinet.corrupt("a block of its cabinet is damaged")
        return packed, size


def _xor_words(data: bytes) -> int:
    """Return a block's checksum. Halving one long number is far quicker than a loop over words."""
    words = len(data) // 4
    total = int.from_bytes(data[: words * 4], "little")
    while words > 1:
        words -= words // 2
        total = (total >> 32 * words) ^ (total & ((1 << 32 * words) - 1))
    return total ^ int.from_bytes(data[len(data) & ~3 :], "big")
