"""Slices a table of fixed-size records into columns, with no Python work for each row."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Sequence
from typing import NamedTuple

from symsim._formats.elf.header import Header

MAX_SYMBOLS = 5_000_000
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
