"""Reads an ELF relocatable object.

LIEF parses the symbols. It copies all that it is given and trusts the sizes that it reads, so the
section table is checked here, and LIEF gets a small file that holds only the symbols.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from symsim._formats.elf.header import ET_REL, HEADER_SIZES, Header, parse_header
from symsim._formats.lief_adapter import import_lief, text_of
from symsim._formats.objects.region import Region, check_names, string_at
from symsim._model.elf_symbols import BINDINGS, KINDS, SHN_ABS, VISIBILITIES
from symsim._model.errors import FileError
from symsim._model.objects import ABSOLUTE, COMMON, Entry, ObjectFile, RelocationTable, Section

SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS, SHT_REL = 2, 3, 4, 7, 8, 9
SHT_INIT_ARRAY, SHT_FINI_ARRAY, SHT_PREINIT_ARRAY, SHT_GROUP, SHT_SYMTAB_SHNDX = 14, 15, 16, 17, 18
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR, SHF_GNU_RETAIN = 1, 2, 4, 0x200000
SHN_LORESERVE, SHN_XINDEX = 0xFF00, 0xFFFF
GRP_COMDAT = 1

_NOT_LOADED = Section()  # tables and debug information, which play no part in resolution
_SECTION_LAYOUT = "IIWWWWIIWW"
_SYMBOL_SIZES = {32: 16, 64: 24}
_RETAINED_TYPES = (SHT_NOTE, SHT_INIT_ARRAY, SHT_FINI_ARRAY, SHT_PREINIT_ARRAY)
_RETAINED_NAMES = (".init", ".fini", ".ctors", ".dtors", ".jcr")


class _Row(NamedTuple):
    """A section header."""

    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    align: int
    entry_size: int


def read_elf_object(region: Region) -> ObjectFile:
    """Return the facts of an object, or raise ``FileError``."""
    header = parse_header(region.head(64), region.label)
    if header.type != ET_REL:
        raise FileError(
            region.label, "is an ELF file, but not a relocatable object", "wrong-elf-type"
        )
    rows, names = _read_section_table(region, header)
    entries = _read_entries(region, header, rows)
    if any(entry.name == "__gnu_lto_slim" for entry in entries):
        return ObjectFile(format="elf", machine=header.machine, opaque="GCC's LTO code")
    groups = _read_groups(region, header, rows, names, entries)
    tables = {r.info: _relocation_table(header, r) for r in rows if r.type in (SHT_REL, SHT_RELA)}
    sections = tuple(
        Section(
            name=name,
            offset=None if row.type == SHT_NOBITS else row.offset,
            size=row.size,
            loaded=bool(row.flags & SHF_ALLOC),
            writable=bool(row.flags & SHF_WRITE),
            code=bool(row.flags & SHF_EXECINSTR),
            retained=_is_retained(row, name),
            group=name if name.startswith(".gnu.linkonce.") else groups.get(number),
            relocations=tables.get(number),
        )
        if row.flags & SHF_ALLOC or number in groups
        else _NOT_LOADED
        for number, (row, name) in enumerate(zip(rows, names, strict=True))
    )
    return ObjectFile(format="elf", machine=header.machine, entries=entries, sections=sections)


def _is_retained(row: _Row, name: str) -> bool:
    flagged = bool(row.flags & SHF_GNU_RETAIN)
    return flagged or row.type in _RETAINED_TYPES or name.startswith(_RETAINED_NAMES)


def _read_section_table(region: Region, header: Header) -> tuple[list[_Row], list[str]]:
    """Return the headers and names. A count too large for the ELF header is in section 0."""
    layout, start = header.layout(_SECTION_LAYOUT), header.sections_offset
    if not start or header.section_size != layout.size:
        raise region.corrupt("it has no valid section table")
    first = _Row(*layout.unpack(region.read(start, layout.size, "section table")))
    table = region.read(start, layout.size * (header.section_count or first.size), "section table")
    rows = list(map(_Row._make, layout.iter_unpack(table)))
    for row in rows[1:]:
        if row.type != SHT_NOBITS:
            region.require(row.offset, row.size, "sections")
    (number,) = header.layout("H").unpack(region.read(HEADER_SIZES[header.bits] - 2, 2, "header"))
    strings = _read_strings(region, rows, first.link if number == SHN_XINDEX else number)
    check_names(region, strings, (row.name for row in rows))
    return rows, [string_at(strings, row.name) for row in rows]


def _read_strings(region: Region, rows: Sequence[_Row], number: int) -> bytes:
    if number >= len(rows) or rows[number].type != SHT_STRTAB:
        raise region.corrupt("a string table is missing")
    return region.read(rows[number].offset, rows[number].size, "string table")


def _read_entries(region: Region, header: Header, rows: Sequence[_Row]) -> tuple[Entry, ...]:
    table = next((row for row in rows if row.type == SHT_SYMTAB), None)
    if table is None or not table.size:
        return ()
    size = _SYMBOL_SIZES[header.bits]
    if table.size % size:
        raise region.corrupt("its symbol table ends in the middle of a symbol")
    data = region.read(table.offset, table.size, "symbol table")
    strings = _read_strings(region, rows, table.link)
    check_names(region, strings, (r[0] for r in header.layout(f"I{size - 4}x").iter_unpack(data)))
    parsed = import_lief().ELF.parse(_cut_excerpt(header, data, strings))
    if parsed is None or len(parsed.symtab_symbols) != table.size // size:
        raise region.corrupt("its symbol table cannot be parsed")
    extended = next((_words(region, header, r) for r in rows if r.type == SHT_SYMTAB_SHNDX), [])
    # LIEF takes all of st_other for the visibility, and some machines use its other bits.
    others = data[5 if header.bits == 64 else 13 :: size]
    entries = []
    for number, symbol in enumerate(parsed.symtab_symbols):
        section, info = symbol.shndx, symbol.information
        if section == SHN_XINDEX:
            section = extended[number] if number < len(extended) else len(rows)
        elif section >= SHN_LORESERVE:
            section = ABSOLUTE if section == SHN_ABS else COMMON
        if section >= len(rows):
            raise region.corrupt("a symbol lies in a section that does not exist")
        binding, kind = BINDINGS.get(info >> 4, "local"), KINDS.get(info & 0xF, "unknown")
        visibility = VISIBILITIES[others[number] & 3]
        name = text_of(symbol.name)
        entries.append(Entry(name, binding, kind, visibility, section, symbol.value, symbol.size))
    return tuple(entries)


def _cut_excerpt(header: Header, symbols: bytes, strings: bytes) -> bytes:
    """Return an object with two sections: the symbols and their names."""
    layout, start = header.layout(_SECTION_LAYOUT), HEADER_SIZES[header.bits]
    at = start + 3 * layout.size
    fields = (ET_REL, header.machine_number, 1, 0, 0, start, 0, start, 0, 0, layout.size, 3, 2)
    pieces = (
        header.ident,
        header.layout("HHIWWWIHHHHHH").pack(*fields),
        bytes(layout.size),
        layout.pack(0, SHT_SYMTAB, 0, 0, at, len(symbols), 2, 0, 1, _SYMBOL_SIZES[header.bits]),
        layout.pack(0, SHT_STRTAB, 0, 0, at + len(symbols), len(strings), 0, 0, 1, 0),
    )
    return b"".join((*pieces, symbols, strings))


def _words(region: Region, header: Header, row: _Row) -> list[int]:
    data = region.read(row.offset, row.size & ~3, "sections")
    return [word for (word,) in header.layout("I").iter_unpack(data)]


def _read_groups(
    region: Region,
    header: Header,
    rows: Sequence[_Row],
    names: Sequence[str],
    entries: Sequence[Entry],
) -> dict[int, str]:
    """Return the signature of each section that is in a COMDAT group."""
    group_rows = [row for row in rows if row.type == SHT_GROUP]
    if sum(row.size for row in group_rows) > region.size:
        raise region.corrupt("its section groups overlap")
    groups: dict[int, str] = {}
    for row in group_rows:
        if row.info >= len(entries):
            raise region.corrupt("a section group has no signature")
        words, signature = _words(region, header, row), entries[row.info]
        if words and words[0] & GRP_COMDAT:
            name = signature.name or names[max(signature.section, 0)]
            groups.update(dict.fromkeys(words[1:], name))
    return groups


def _relocation_table(header: Header, row: _Row) -> RelocationTable:
    addend = f"{header.bits // 8}x" if row.type == SHT_RELA else ""
    shift = 32 if header.bits == 64 else 8
    return RelocationTable(row.offset, row.size, header.layout("WW" + addend).format, shift)
