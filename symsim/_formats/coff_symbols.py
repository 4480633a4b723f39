"""The COFF symbol table, of an object or of a PE file that MinGW has left unstripped.

LIEF loses a name that is the tail of another in the string table, as clang writes them, and
section numbers over 32,767, so the records are unpacked here.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from symsim._formats.bounded import Region

MAX_NAME_BYTES = 1 << 29
EXTERNAL, STATIC, WEAK_EXTERNAL = 2, 3, 105  # storage classes


class CoffSymbol(NamedTuple):
    """A symbol record. ``auxiliary`` holds the auxiliary records after it, if any."""

    number: int
    name: str
    value: int
    section: int
    type: int
    storage: int
    auxiliary: bytes


class CoffSymbols:
    """The symbols in ``count`` records, and the string table that follows them."""

    def __init__(self, region: Region, offset: int, count: int, *, is_big: bool = False) -> None:
        self._region = region
        self._layout = struct.Struct("<8sIiHBB" if is_big else "<8sIHHBB")
        self._table = region.read(offset, self._layout.size * count, "symbol table")
        self.strings = read_strings(region, offset + len(self._table))

    def __iter__(self) -> Iterator[CoffSymbol]:
        table, size, strings = self._table, self._layout.size, self.strings
        budget = limit = min(MAX_NAME_BYTES, 4096 + 64 * self._region.size)  # names may overlap
        end = 0
        while (start := end) < len(table):
            field, value, section, kind, storage, following = self._layout.unpack_from(table, start)
            end += size * (1 + following)
            if end > len(table):
                raise self._region.corrupt("its symbol table ends in the middle of a symbol")
            # A long name is four zero bytes and an offset into the strings.
            if not field[0] and (offset := int.from_bytes(field[4:], "little")):
                if (stop := strings.find(0, offset)) < 0:
                    raise self._region.corrupt("a name lies outside its string table")
                if (budget := budget - (stop - offset)) < 0:
                    raise self._region.names_over_limit(limit)
                field = strings[offset:stop]
            auxiliary = table[start + size : end]
            yield CoffSymbol(
                start // size, decode_name(field), value, section, kind, storage, auxiliary
            )


def decode_name(field: bytes) -> str:
    return field.partition(b"\0")[0].decode("utf-8", "surrogateescape")


def read_strings(region: Region, offset: int) -> bytes:
    if offset in (0, region.size):
        return bytes(4)
    size = int.from_bytes(region.read(offset, 4, "string table"), "little")
    return region.read(offset, max(size, 4), "string table")
