"""The section headers and the static symbol table, of a relocatable object or a linked file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from symsim._formats.bounded import Region
from symsim._formats.elf.columns import MAX_SYMBOLS, SymbolColumns, split_symbols, symbol_size
from symsim._formats.elf.header import Header
from symsim._formats.elf.image import Image
from symsim._model.errors import FileError

MAX_SECTIONS = 1 << 22
SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS, SHT_REL, SHT_DYNSYM = 2, 3, 4, 7, 8, 9, 11
SHN_LORESERVE, SHN_XINDEX = 0xFF00, 0xFFFF


class SectionHeader(NamedTuple):
    """The fields of an Elf32_Shdr or Elf64_Shdr that are used."""

    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


def read_sections(region: Region, header: Header) -> list[SectionHeader]:
    """Return the section headers, or raise ``FileError``."""
    layout = header.layout(f"IIWWWWII{header.bits // 4}x")
    if not header.sections_offset or header.section_size != layout.size:
        raise region.corrupt("it has no valid section table")

    def read(count: int) -> list[SectionHeader]:
        if count > MAX_SECTIONS:
            raise region.over_limit("its section table", MAX_SECTIONS, "entries")
        table = region.read(header.sections_offset, count * layout.size, "section table")
        return list(map(SectionHeader._make, layout.iter_unpack(table)))

    # A count too large for the ELF header is kept in the first section's size.
    return read(header.section_count or read(1)[0].size or 1)


def read_section_table(region: Region, header: Header) -> tuple[list[SectionHeader], list[str]]:
    """Return the section headers and their names."""
    rows, number = read_sections(region, header), header.section_names_index
    for row in rows[1:]:
        if row.type != SHT_NOBITS:
            region.require(row.offset, row.size, "sections")
    strings = string_table(region, rows, rows[0].link if number == SHN_XINDEX else number)
    return rows, read_names(region, strings, [row.name for row in rows])


def find_sections(image: Image) -> list[SectionHeader]:
    """Return a linked file's section headers. No loader reads them, so bad ones count as absent."""
    try:
        return read_sections(image, image.header)
    except FileError:
        return []


def string_table(region: Region, sections: Sequence[SectionHeader], number: int) -> SectionHeader:
    """Return the section with this number, or raise ``FileError`` if it is no string table."""
    if number >= len(sections) or sections[number].type != SHT_STRTAB:
        raise region.corrupt("a string table is missing")
    return sections[number]


def read_names(region: Region, strings: SectionHeader, offsets: Sequence[int]) -> list[str]:
    return region.names_at(region.read(strings.offset, strings.size, "string table"), offsets)


def read_symtab(
    region: Region, header: Header, sections: Sequence[SectionHeader]
) -> tuple[SymbolColumns, SectionHeader] | None:
    """Return the columns of .symtab and the section with its names; None if there is none."""
    table = next((section for section in sections if section.type == SHT_SYMTAB), None)
    if table is None or not table.size:
        return None
    count, rest = divmod(table.size, symbol_size(header))
    if rest:
        raise region.corrupt("its symbol table ends in the middle of a symbol")
    if count > MAX_SYMBOLS:
        raise region.over_limit("its symbol table", MAX_SYMBOLS, "symbols")
    columns = split_symbols(region.read(table.offset, table.size, "symbol table"), header)
    return columns, string_table(region, sections, table.link)
