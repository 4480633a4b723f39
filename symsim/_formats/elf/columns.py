"""Slices a table of fixed-size records into columns, with no Python work for each row."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Sequence
from typing import NamedTuple

from symsim._formats.elf.header import Header
from symsim._model.errors import FileError

MAX_SYMBOLS = 5_000_000
MAX_NAME_BYTES = 1 << 30  # all of a table's names together; they may overlap in the file
_NAMES_PER_BATCH = 1024
_TYPE_CODES = {2: "H", 4: "I", 8: "Q"}


class SymbolColumns(NamedTuple):
    """The fields of a symbol table."""

    name_offsets: Sequence[int]
    infos: bytes
    others: bytes
    sections: Sequence[int]
    values: Sequence[int]
    sizes: Sequence[int]


def column(
    table: bytes, header: Header, width: int, offset: int = 0, stride: int = 0
) -> array[int]:
    """Return the ``width``-byte field at ``offset`` of each ``stride``-byte record."""
    stride = stride or width
    whole = array(_TYPE_CODES[width])
    whole.frombytes(memoryview(table)[: len(table) - len(table) % stride])
    picked = whole if stride == width else whole[offset // width :: stride // width]
    if header.byte_order != sys.byteorder:
        picked.byteswap()
    return picked


def symbol_size(header: Header) -> int:
    """Return the size of one symbol table record."""
    return 24 if header.bits == 64 else 16


def split_symbols(table: bytes, header: Header) -> SymbolColumns:
    """Split whole Elf32_Sym or Elf64_Sym records into their fields."""
    stride, word = symbol_size(header), header.bits // 8
    info, value = (4, 8) if header.bits == 64 else (12, 4)
    return SymbolColumns(
        name_offsets=column(table, header, 4, 0, stride),
        infos=table[info::stride],
        others=table[info + 1 :: stride],
        sections=column(table, header, 2, info + 2, stride),
        values=column(table, header, word, value, stride),
        sizes=column(table, header, word, value + word, stride),
    )


def read_names(strings: bytes, offsets: Sequence[int], path: str) -> list[str]:
    """Return the string at each offset. Bytes that are not UTF-8 become surrogate escapes."""
    if offsets and max(offsets) > strings.rfind(b"\0"):
        raise FileError(path, "corrupt: a symbol's name lies outside the string table", "corrupt")
    text = strings.decode("latin-1")
    find = text.find
    # Names may share their tails, so a small table can spell an enormous amount of text.
    budget = min(MAX_NAME_BYTES, 16 * len(strings) + (1 << 20))
    names: list[str] = []
    for start in range(0, len(offsets), _NAMES_PER_BATCH):
        batch = offsets[start : start + _NAMES_PER_BATCH]
        ends = [find("\0", offset) for offset in batch]
        budget -= sum(ends) - sum(batch)
        if budget < 0:
            raise FileError(
                path, "its symbol names are over the limit on their total length", "over-limit"
            )
        names += map(text.__getitem__, map(slice, batch, ends))
    if not strings.isascii():
        names = [name.encode("latin-1").decode("utf-8", "surrogateescape") for name in names]
    return names
