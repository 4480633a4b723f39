"""Reads a COFF object, plain or bigobj, and the short records of an import library.

The layouts are those of Microsoft's "PE Format".
"""

from __future__ import annotations

import bisect
import struct
from collections.abc import Sequence
from typing import NamedTuple

from symsim._formats.bounded import Region
from symsim._formats.coff_symbols import (
    EXTERNAL,
    STATIC,
    WEAK_EXTERNAL,
    CoffSymbol,
    CoffSymbols,
    decode_name,
)
from symsim._model.objects import (
    ABSOLUTE,
    COMMON,
    UNDEFINED,
    Entry,
    ObjectFile,
    RelocationTable,
    Section,
)
from symsim._model.symbols import SymbolBinding, SymbolKind

MACHINES = {
    0x14C: "x86",
    0x1C4: "arm",
    0x8664: "x86_64",
    0xA641: "arm64ec",
    0xAA64: "aarch64",
}
IMPORT_PREFIX = "__imp_"

_ANONYMOUS = b"\0\0\xff\xff"
_BIGOBJ_CLASS = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")
_SECTION = struct.Struct("<8s8xIII4xH2xI")
_CODE, _UNINITIALIZED, _COMDAT, _MANY_RELOCATIONS = 0x20, 0x80, 0x1000, 0x1000000
_NOT_LOADED, _WRITABLE = 0x2000A00, 0x80000000
_TYPE_FUNCTION = 0x20
_SELECT_NO_DUPLICATES = 1
_IMPORT_CODE, _IMPORT_DATA = 0, 1
_DEBUG_SECTIONS = (".debug$T", ".debug$P", ".debug_info")
_NO_SYMBOL = Entry("", "local")


class _Header(NamedTuple):
    machine: int
    section_count: int
    sections_offset: int
    symbols_offset: int
    symbol_count: int
    is_big: bool


def is_coff(head: bytes) -> bool:
    """Tell a COFF object by its first 20 bytes. The format has no magic number."""
    if head.startswith(_ANONYMOUS):
        return True
    machine = int.from_bytes(head[:2], "little")
    for_any_machine = machine == 0 and any(head[2:4]) and any(head[8:12])
    return len(head) >= 20 and (machine in MACHINES or for_any_machine) and not any(head[16:18])


def read_coff_object(region: Region) -> ObjectFile:
    """Return the facts of an object or an import record, or raise ``FileError``."""
    head = region.read(0, 20, "header")
    if not head.startswith(_ANONYMOUS):
        machine, sections, start, symbols, extra = struct.unpack("<HH4xIIH2x", head)
        return _read_object(region, _Header(machine, sections, 20 + extra, start, symbols, False))
    version, machine = struct.unpack_from("<HH", head, 4)
    if version == 0:
        return _read_import(region, head, MACHINES.get(machine, ""))
    if region.read(12, 16, "header") != _BIGOBJ_CLASS:
        return ObjectFile(
            format="coff", machine=MACHINES.get(machine, ""), opaque="MSVC's LTO code"
        )
    sections, start, symbols = struct.unpack("<III", region.read(44, 12, "header"))
    return _read_object(region, _Header(machine, sections, 56, start, symbols, True))


def _read_import(region: Region, head: bytes, machine: str) -> ObjectFile:
    """An import defines the pointer ``__imp_NAME`` and, unless it is data, a stub ``NAME``."""
    size, flags = struct.unpack_from("<I2xH", head, 12)
    texts = region.read(20, size, "names").decode("utf-8", "surrogateescape").split("\0")
    if len(texts) < 3 or not texts[0]:
        raise region.corrupt("an import record lacks its names")
    kind: SymbolKind = "function" if flags & 3 == _IMPORT_CODE else "data"
    names = [IMPORT_PREFIX + texts[0], *([] if flags & 3 == _IMPORT_DATA else texts[:1])]
    entries = tuple(Entry(name, kind=kind, section=ABSOLUTE) for name in names)
    return ObjectFile(format="coff", machine=machine, entries=entries, dll=texts[1])


def _read_object(region: Region, header: _Header) -> ObjectFile:
    symbols = CoffSymbols(region, header.symbols_offset, header.symbol_count, is_big=header.is_big)
    sections = _read_sections(region, header, symbols.strings)
    entries = _make_entries(region, header, list(symbols), sections)
    directives = (
        region.read(section.offset, section.size, "directives").decode("utf-8-sig", "replace")
        for section in sections
        if section.name == ".drectve" and section.offset
    )
    is_lto = any(entry.name.endswith("__gnu_lto_slim") for entry in entries)
    return ObjectFile(
        format="coff",
        machine=MACHINES.get(header.machine, ""),
        entries=() if is_lto else _with_sizes(entries, sections),
        sections=tuple(sections),
        directives=next(directives, "").replace("\0", " "),
        opaque="GCC's LTO code" if is_lto else None,
        has_debug_info=any(section.name in _DEBUG_SECTIONS for section in sections),
    )


def _read_sections(region: Region, header: _Header, strings: bytes) -> list[Section]:
    size = _SECTION.size * header.section_count
    rows = list(_SECTION.iter_unpack(region.read(header.sections_offset, size, "section table")))
    long_names = {
        r[0]: int(d) for r in rows if (d := r[0].strip(b"/\0")).isdigit() and r[0][0] == 47
    }
    names = dict(zip(long_names, region.names_at(strings, list(long_names.values())), strict=True))
    sections = [Section()]
    for field, size, offset, relocations, count, flags in rows:
        stored = offset and not flags & _UNINITIALIZED
        if stored:
            region.require(offset, size, "sections")
        if flags & _MANY_RELOCATIONS:  # the first row holds the true count
            count = max(int.from_bytes(region.read(relocations, 4, "relocations"), "little"), 1) - 1
            relocations += 10
        sections.append(
            Section(
                name=names.get(field) or decode_name(field),
                offset=offset if stored else None,
                size=size,
                loaded=not flags & _NOT_LOADED,
                writable=bool(flags & _WRITABLE),
                code=bool(flags & _CODE),
                group="" if flags & _COMDAT else None,
                relocations=RelocationTable(relocations, 10 * count, "<II2x", 0) if count else None,
            )
        )
    return sections


def _make_entries(
    region: Region, header: _Header, symbols: Sequence[CoffSymbol], sections: list[Section]
) -> list[Entry]:
    """Return an entry for each record, and set the group of each COMDAT section."""
    entries = [_NO_SYMBOL] * header.symbol_count
    for symbol in symbols:
        section = symbol.section
        if section < 0 or (section >= 0xFF00 and not header.is_big):
            section = ABSOLUTE
        if section >= len(sections):
            raise region.corrupt("a symbol lies in a section that does not exist")
        entries[symbol.number] = _make_entry(symbol, section, sections)
    for symbol in symbols:
        if symbol.storage == WEAK_EXTERNAL and symbol.auxiliary:
            target = int.from_bytes(symbol.auxiliary[:4], "little")
            if target >= len(entries):
                raise region.corrupt("a weak external has no default symbol")
            entries[symbol.number] = Entry(symbol.name, "weak", fallback=entries[target].name)
    return entries


def _make_entry(symbol: CoffSymbol, number: int, sections: list[Section]) -> Entry:
    name, storage, auxiliary = symbol.name, symbol.storage, symbol.auxiliary
    if storage == WEAK_EXTERNAL:
        return Entry(name, "weak")
    if number == UNDEFINED and storage == EXTERNAL:
        common = Entry(name, kind="data", section=COMMON, size=symbol.value)
        return common if symbol.value else Entry(name)
    if number <= 0:
        return (
            Entry(name, section=number, value=symbol.value) if storage == EXTERNAL else _NO_SYMBOL
        )
    section = sections[number]
    if (
        storage == STATIC and auxiliary and symbol.type & 0xF0 != _TYPE_FUNCTION
    ):  # the section's own symbol
        if auxiliary[14] == _SELECT_NO_DUPLICATES:
            sections[number] = section._replace(group=None)
        return Entry("", "local", section=number)
    if section.group == "" and storage == EXTERNAL:  # the first such symbol names the COMDAT
        sections[number] = section._replace(group=name)
    kind: SymbolKind = "function" if section.code else "data"
    if storage not in (EXTERNAL, STATIC) or name.startswith((".", "$")):
        kind = "unknown"
    binding: SymbolBinding = "global" if storage == EXTERNAL else "local"
    return Entry(name, binding, kind, "default", number, symbol.value)


def _with_sizes(entries: Sequence[Entry], sections: Sequence[Section]) -> tuple[Entry, ...]:
    """COFF records no sizes, so take each symbol to reach to the next."""
    starts = sorted({(e.section, e.value) for e in entries if e.kind != "unknown"})

    def sized(entry: Entry) -> Entry:
        after = bisect.bisect_right(starts, (entry.section, entry.value))
        is_last = after == len(starts) or starts[after][0] != entry.section
        end = sections[entry.section].size if is_last else starts[after][1]
        return entry._replace(size=max(end - entry.value, 0))

    return tuple(sized(e) if e.section > 0 and e.kind != "unknown" else e for e in entries)
