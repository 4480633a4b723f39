"""Follows the links of the version tables, so that LIEF never meets a count or link of the file's.

The loader ignores the counts and follows each chain to its end, and so does this. Each record comes
out followed by its entries, with true counts and links.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from symsim._formats.elf.image import Image
from symsim._model.errors import FileError

MAX_VERSIONS = 0x7FFF  # a symbol has 15 bits to name its version by
_VERNEED, _VERNAUX, _VERDEF, _VERDAUX = "HHIII", "IHHII", "HHHHIII", "II"
_CURRENT = 1


class Record(NamedTuple):
    """A Verneed or Verdef with its entries. ``names`` are its offsets into the string table."""

    data: bytes
    names: tuple[int, ...]


def read_needs(image: Image, address: int) -> list[Record]:
    """Return the records of DT_VERNEED."""
    head, entry = image.header.layout(_VERNEED), image.header.layout(_VERNAUX)
    records, total = [], 0
    for at, (revision, _, library, first) in _follow(image, address, _VERNEED):
        entries = [fields for _, fields in _follow(image, at + first, _VERNAUX)]
        total += len(entries)
        _check(image, revision, total)
        body = b"".join(entry.pack(*fields, entry.size) for fields in entries)
        start = head.pack(revision, len(entries), library, head.size, head.size + len(body))
        records.append(Record(start + body, (library, *(fields[3] for fields in entries))))
    return records


def read_definitions(image: Image, address: int) -> list[Record]:
    """Return the records of DT_VERDEF, without the entries that name a version's parents."""
    head, entry = image.header.layout(_VERDEF), image.header.layout(_VERDAUX)
    records: list[Record] = []
    for at, (revision, flags, index, _, name_hash, first) in _follow(image, address, _VERDEF):
        _check(image, revision, len(records))
        _, (name,) = next(_follow(image, at + first, _VERDAUX))
        start = head.pack(revision, flags, index, 1, name_hash, head.size, head.size + entry.size)
        records.append(Record(start + entry.pack(name, 0), (name,)))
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
        raise FileError(
            image.path, f"over the limit of {MAX_VERSIONS:,} symbol versions", "over-limit"
        )
