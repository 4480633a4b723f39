"""Reads the export directory.

LIEF supplies the names. It keeps one for each ordinal, may give a forwarder the name of its target,
and hides the order of the name table, on which the loader's search depends. So the tables that say
which name goes where are read as arrays.
"""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from symsim._formats.lief_adapter import text_of
from symsim._formats.pe.image import EXPORTS, MEM_EXECUTE, MEM_WRITE, Image
from symsim._model.errors import FileError
from symsim._model.pe import MAX_EXPORTS, ExportDirectory, ordinal_name

MAX_ENTRIES = 1 << 20  # far more than the 65,535 that can be imported

_HEADER = struct.Struct("<12x7I")


class ExportTables(NamedTuple):
    """The directory's arrays. ``indexes`` gives each name's place in ``addresses``."""

    own_name: int = 0
    base: int = 0
    addresses: Sequence[int] = ()
    pointers: Sequence[int] = ()
    indexes: Sequence[int] = ()
    extent: range = range(0)  # an address within the directory is that of a forwarder's text

    @property
    def string_addresses(self) -> list[int]:
        return [*self.pointers, *filter(self.extent.__contains__, self.addresses)]


def read_export_tables(image: Image) -> ExportTables:
    """List the exports, without their names."""
    start, size = image.directories[EXPORTS]
    if not start:
        return ExportTables()
    header = _HEADER.unpack(image.read_mapped(start, _HEADER.size, "export directory"))
    own_name, base, address_count, name_count, addresses_at, names_at, indexes_at = header
    addresses = _read_array(image, addresses_at, address_count, "I", "export address table")
    pointers = _read_array(image, names_at, name_count, "I", "export name table")
    indexes = _read_array(image, indexes_at, name_count, "H", "export ordinal table")
    if max(indexes, default=-1) >= address_count:
        raise image.corrupt("an export's name points past the export address table")
    return ExportTables(own_name, base, addresses, pointers, indexes, range(start, start + size))


def name_exports(
    image: Image, tables: ExportTables, parsed: Any
) -> tuple[str | None, ExportDirectory]:
    """Return the name that a DLL gives itself, and its exports."""
    own_name, base, addresses, pointers, indexes, extent = tables
    known = _parsed_names(tables, parsed)
    name_table = tuple(
        known.get(index) or image.read_name(pointer, "export name")
        for pointer, index in zip(pointers, indexes, strict=True)
    )
    used = {base + index: address for index, address in enumerate(addresses) if address}
    rows = [(n, base + i) for n, i in zip(name_table, indexes, strict=True) if addresses[i]]
    rows += [(ordinal_name(n), n) for n in sorted(used.keys() - {n for _, n in rows})]
    forwarders = {
        ordinal: image.read_name(address, "forwarder")
        for ordinal, address in used.items()
        if address in extent
    }
    flags = {n: _flags_at(image, address) for n, address in used.items() if n not in forwarders}
    data = frozenset(ordinal for ordinal, bits in flags.items() if not bits & MEM_EXECUTE)
    spelled = [name.encode("utf-8", "surrogateescape") for name in name_table]
    return _read_own_name(image, own_name), ExportDirectory(
        names=tuple(name for name, _ in rows),
        ordinals=tuple(ordinal for _, ordinal in rows),
        name_table=name_table,
        is_sorted=spelled == sorted(spelled),
        forwarders=forwarders,
        data=data,
        writable=frozenset(ordinal for ordinal in data if flags[ordinal] & MEM_WRITE),
    )


def _parsed_names(tables: ExportTables, parsed: Any) -> dict[int, str]:
    """Return LIEF's names by index, less those that it may have altered or invented."""
    export, counts = parsed.get_export() if parsed is not None else None, Counter(tables.indexes)
    if export is None or tables.base + len(tables.addresses) > MAX_EXPORTS + 1:
        return {}
    names = {e.ordinal - tables.base: text_of(e) for e in export.entries if not e.is_extern}
    return {index: name for index, name in names.items() if counts[index] == 1 and name.isascii()}


def _read_array(image: Image, address: int, count: int, code: str, what: str) -> tuple[int, ...]:
    if count > MAX_ENTRIES:
        raise image.corrupt(f"its {what} claims {count:,} entries")
    layout = struct.Struct(f"<{count}{code}")
    return layout.unpack(image.read_mapped(address, layout.size, what))


def _flags_at(image: Image, address: int) -> int:
    section = image.section_at(address)
    return section.flags if section else 0


def _read_own_name(image: Image, address: int) -> str | None:
    try:
        return (image.read_name(address, "name") or None) if address else None
    except FileError:
        return None  # the loader never reads it
