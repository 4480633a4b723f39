"""Reads the import and delay-import directories.

The lookup tables are walked here, because LIEF silently drops or alters a name that is long or not
ASCII, and a dropped import would turn a failing load into a clean report.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator

from symsim._formats.pe.image import DELAY_IMPORTS, IMPORTS, Image
from symsim._model.errors import FileError
from symsim._model.pe import DllImports, ordinal_name

MAX_DESCRIPTORS = 1 << 16
MAX_IMPORTS = 1 << 20

_DESCRIPTOR = struct.Struct("<I8xII")
_DELAY_DESCRIPTOR = struct.Struct("<II8xI12x")
_USES_RELATIVE_ADDRESSES = 1


def read_imports(image: Image) -> tuple[DllImports, ...]:
    """Return the imports by DLL. A DLL that has several descriptors appears once."""
    requests: dict[tuple[str, bool], tuple[str, dict[str, int]]] = {}
    total = 0
    for name_at, table_at, base, delayed in (*_descriptors(image), *_delay_descriptors(image)):
        library = image.read_name(name_at, "name of an imported DLL")
        for name, hint in _entries(image, table_at, base):
            # A descriptor with no entry loads nothing, so it is the entry that makes the request.
            requests.setdefault((library.lower(), delayed), (library, {}))[1][name] = hint
            total += 1
            if total > MAX_IMPORTS:
                raise FileError(image.path, f"it has over {MAX_IMPORTS:,} imports", "over-limit")
    return tuple(
        DllImports(library=library, delayed=delayed, hints=hints)
        for (_, delayed), (library, hints) in requests.items()
    )


def _descriptors(image: Image) -> Iterator[tuple[int, int, int, bool]]:
    for lookup_table, name, address_table in _records(image, IMPORTS, _DESCRIPTOR):
        if not (name and address_table):
            return
        yield name, lookup_table or address_table, 0, False


def _delay_descriptors(image: Image) -> Iterator[tuple[int, int, int, bool]]:
    for attributes, name, table in _records(image, DELAY_IMPORTS, _DELAY_DESCRIPTOR):
        if not (name and table):
            return
        # Visual C++ 6 wrote full addresses here.
        is_absolute = not attributes & _USES_RELATIVE_ADDRESSES and name >= image.base
        base = image.base if is_absolute else 0
        yield name - base, table - base, base, True


def _records(image: Image, directory: int, layout: struct.Struct) -> Iterator[tuple[int, ...]]:
    start = image.directories[directory][0]
    if not start:
        return
    for address in range(start, start + MAX_DESCRIPTORS * layout.size, layout.size):
        yield layout.unpack(image.read_record(address, layout.size, "import directory"))
    raise FileError(image.path, f"it imports from over {MAX_DESCRIPTORS:,} DLLs", "over-limit")


def _entries(image: Image, table: int, base: int) -> Iterator[tuple[str, int]]:
    width = image.bits // 8
    for address in itertools.count(table, width):
        entry = int.from_bytes(image.read_record(address, width, "import table"), "little")
        if not entry:
            return
        if entry >> (image.bits - 1):
            yield ordinal_name(entry & 0xFFFF), 0
        else:
            hint = int.from_bytes(image.read_record(entry - base, 2, "import name"), "little")
            yield image.read_name(entry - base + 2, "import name"), hint
