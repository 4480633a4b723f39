"""Walks the version tables as the loader does, to find their extent.

The loader follows each chain to its end and ignores the counts, which LIEF trusts. Each record is
returned packed with its entries and with true counts and links, ready for an excerpt.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from symsim._formats.elf.image import Image

MAX_VERSIONS = 0x7FFF  # a symbol has 15 bits to name its version by
_VERNEED, _VERNAUX, _VERDEF, _VERDAUX = "HHIII", "IHHII", "HHHHIII", "II"
_CURRENT = 1
_VN_FILE, _VNA_NAME = 4, 8  # the positions of these fields in their records


class Record(NamedTuple):
    """A Verneed or Verdef with its entries.

    ``names`` are offsets into the string table: a definition's name, or the library and the name
    of each needed version. ``stated_count`` is the number of entries that the file claims.
    ``name_fields`` are the positions in ``data`` of the 32-bit fields that hold those offsets.
    """

    data: bytes
    names: tuple[int, ...]
    stated_count: int
    name_fields: tuple[int, ...]


def read_needs(image: Image, address: int) -> list[Record]:
    """Return the records of DT_VERNEED."""
    head, entry = image.header.layout(_VERNEED), image.header.layout(_VERNAUX)
    records, total = [], 0
    for at, (revision, count, library, first) in _follow(image, address, _VERNEED):
        entries = [fields for _, fields in _follow(image, at + first, _VERNAUX)]
        total += len(entries)
        _check(image, revision, total)
        body = b"".join(entry.pack(*fields, entry.size) for fields in entries)
        start = head.pack(revision, len(entries), library, head.size, head.size + len(body))
        names = tuple(offset for fields in entries for offset in (library, fields[3]))
        entry_names = range(head.size + _VNA_NAME, head.size + len(body), entry.size)
        records.append(Record(start + body, names, count, (_VN_FILE, *entry_names)))
    return records


def read_definitions(image: Image, address: int) -> list[Record]:
    """Return the records of DT_VERDEF, without the entries that name a version's parents."""
    head, entry = image.header.layout(_VERDEF), image.header.layout(_VERDAUX)
    records: list[Record] = []
    for at, (revision, flags, index, count, name_hash, first) in _follow(image, address, _VERDEF):
        _check(image, revision, len(records))
        _, (name,) = next(_follow(image, at + first, _VERDAUX))
        start = head.pack(revision, flags, index, 1, name_hash, head.size, head.size + entry.size)
        records.append(Record(start + entry.pack(name, 0), (name,), count, (head.size,)))
    return records


def _follow(image: Image, address: int, fields: str) -> Iterator[tuple[int, list[int]]]:
    """Yield the address and fields of each link. The last field is the distance to the next."""
    layout = image.header.layout(fields)
    for _ in range(MAX_VERSIONS + 1):
        *values, distance = layout.unpack(image.read_mapped(address, layout.size, "version table"))
        yield address, values
        if not distance:
            return
        address += distance
    raise image.corrupt("its version table has no end")


def _check(image: Image, revision: int, count: int) -> None:
    if revision != _CURRENT:
        raise image.corrupt(f"its version table has a record of the unknown kind {revision}")
    if count > MAX_VERSIONS:
        raise image.over_limit("its version table", MAX_VERSIONS, "versions")
