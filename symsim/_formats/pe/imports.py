"""Reads the import and delay-import directories."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from symsim._formats.lief_adapter import text_of
from symsim._formats.pe.image import DELAY_IMPORTS, IMPORTS, Image
from symsim._model.pe import DllImports, ordinal_name

MAX_DESCRIPTORS = 1 << 16
MAX_IMPORTS = 1 << 20

_DESCRIPTOR = struct.Struct("<I8xII")
_DELAY_DESCRIPTOR = struct.Struct("<II8xI12x")
_THUNKS = {32: struct.Struct("<I"), 64: struct.Struct("<Q")}
_HINT_SIZE = 2
_USES_RELATIVE_ADDRESSES = 1


class LookupTable(NamedTuple):
    """One descriptor's imports. Each thunk is an ordinal, or leads to one of ``name_addresses``."""

    library: str
    delayed: bool
    thunks: tuple[int, ...]
    name_addresses: Sequence[int]
    address_table: int  # where the loader writes the results; 0 for a delayed import


def read_lookup_tables(image: Image) -> list[LookupTable]:
    """List the imports as the loader meets them, without their names."""
    tables, left = [], MAX_IMPORTS
    for name, lookup, results, base in (*_descriptors(image), *_delay_descriptors(image)):
        library = image.read_name(name, "name of an imported DLL")
        records = image.read_records(lookup, _THUNKS[image.bits], "import table")
        thunks = tuple(r[0] for r in itertools.takewhile(any, itertools.islice(records, left + 1)))
        if (left := left - len(thunks)) < 0:
            raise image.over_limit("its import table", MAX_IMPORTS, "entries")
        names = [thunk - base + _HINT_SIZE for thunk in thunks if not thunk >> image.bits - 1]
        tables.append(LookupTable(library, not results, thunks, names, results))
    return tables


def lief_can_parse(image: Image, tables: Sequence[LookupTable]) -> bool:
    """Tell whether LIEF will read these tables and no more.

    It goes on until a whole descriptor is zero, and until the address table ends too.
    """
    width = image.bits // 8
    ends = [(t.address_table + width * len(t.thunks), width) for t in tables if not t.delayed]
    for directory, layout in ((IMPORTS, _DESCRIPTOR), (DELAY_IMPORTS, _DELAY_DESCRIPTOR)):
        group = [table for table in tables if table.delayed == (directory == DELAY_IMPORTS)]
        if not image.has_short_names([at for table in group for at in table.name_addresses]):
            return False
        if start := image.directories[directory][0]:
            ends.append((start + layout.size * len(group), layout.size))
    return all(
        size <= image.room_at(at) and not any(image.read_mapped(at, size, "import table"))
        for at, size in ends
    )


def name_imports(
    image: Image, tables: Sequence[LookupTable], parsed: Any
) -> tuple[DllImports, ...]:
    """Return the imports by DLL. A DLL that has several descriptors appears once."""
    dlls = [*parsed.imports, *parsed.delay_imports] if parsed is not None else []
    requests: dict[tuple[str, bool], tuple[str, dict[str, int]]] = {}
    for table, dll in zip(
        tables, dlls if len(dlls) == len(tables) else [None] * len(tables), strict=True
    ):
        if table.thunks:  # a descriptor with no entry loads nothing
            _, hints = requests.setdefault(
                (table.library.lower(), table.delayed), (table.library, {})
            )
            hints.update(_entries(image, table, list(dll.entries) if dll else []))
    return tuple(
        DllImports(library=library, delayed=delayed, hints=hints)
        for (_, delayed), (library, hints) in requests.items()
    )


def _entries(image: Image, table: LookupTable, parsed: Sequence[Any]) -> Iterator[tuple[str, int]]:
    """Yield each import's name and hint: from LIEF's entries, or from the file if they lack any."""
    addresses = table.name_addresses
    named = [entry for entry in parsed if not entry.is_ordinal]
    names, hints = list(map(text_of, named)), [entry.hint for entry in named]
    is_whole = tuple(entry.data for entry in parsed) == table.thunks
    if not (is_whole and len(names) == len(addresses) and all(n and n.isascii() for n in names)):
        names = [image.read_name(address, "import name") for address in addresses]
        fields = (image.read_mapped(at - _HINT_SIZE, _HINT_SIZE, "import name") for at in addresses)
        hints = [int.from_bytes(field, "little") for field in fields]
    found = zip(names, hints, strict=True)
    for thunk in table.thunks:
        yield (ordinal_name(thunk & 0xFFFF), 0) if thunk >> image.bits - 1 else next(found)


def _descriptors(image: Image) -> Iterator[tuple[int, int, int, int]]:
    """Yield the addresses of each name, lookup table and address table, and the thunks' base."""
    for lookup_table, name, address_table in _records(image, IMPORTS, _DESCRIPTOR):
        if not (name and address_table):
            return
        yield name, lookup_table or address_table, address_table, 0


def _delay_descriptors(image: Image) -> Iterator[tuple[int, int, int, int]]:
    for attributes, name, table in _records(image, DELAY_IMPORTS, _DELAY_DESCRIPTOR):
        if not (name and table):
            return
        # Visual C++ 6 wrote full addresses here.
        is_absolute = not attributes & _USES_RELATIVE_ADDRESSES and name >= image.base
        base = image.base if is_absolute else 0
        yield name - base, table - base, 0, base


def _records(image: Image, directory: int, layout: struct.Struct) -> Iterator[tuple[int, ...]]:
    if start := image.directories[directory][0]:
        records = image.read_records(start, layout, "import directory")
        yield from itertools.islice(records, MAX_DESCRIPTORS)
        raise image.over_limit("its import directory", MAX_DESCRIPTORS, "DLLs")
