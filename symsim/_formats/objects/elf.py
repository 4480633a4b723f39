"""Reads an ELF relocatable object."""

from __future__ import annotations

from collections.abc import Sequence

from symsim._formats.bounded import Region
from symsim._formats.elf.columns import column
from symsim._formats.elf.header import ET_REL, Header, parse_header
from symsim._formats.elf.sections import (
    SHN_LORESERVE,
    SHN_XINDEX,
    SHT_NOBITS,
    SHT_NOTE,
    SHT_REL,
    SHT_RELA,
    SectionHeader,
    read_names,
    read_section_table,
    read_symtab,
)
from symsim._model.elf_symbols import BINDINGS, KINDS, SHN_ABS, VISIBILITIES
from symsim._model.errors import FileError
from symsim._model.objects import ABSOLUTE, COMMON, Entry, ObjectFile, RelocationTable, Section

SHT_INIT_ARRAY, SHT_FINI_ARRAY, SHT_PREINIT_ARRAY, SHT_GROUP, SHT_SYMTAB_SHNDX = 14, 15, 16, 17, 18
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR, SHF_GNU_RETAIN = 1, 2, 4, 0x200000
GRP_COMDAT = 1

_NOT_LOADED = Section()  # tables and debug information, which play no part in resolution
_RETAINED_TYPES = (SHT_NOTE, SHT_INIT_ARRAY, SHT_FINI_ARRAY, SHT_PREINIT_ARRAY)
_RETAINED_NAMES = (".init", ".fini", ".ctors", ".dtors", ".jcr")


def read_elf_object(region: Region) -> ObjectFile:
    """Return the facts of an object, or raise ``FileError``."""
    header = parse_header(region.head(64), region.path)
    if header.type != ET_REL:
        raise FileError(
            region.path, "is an ELF file, but not a relocatable object", "wrong-elf-type"
        )
    rows, names = read_section_table(region, header)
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
    return ObjectFile(
        format="elf",
        machine=header.machine,
        entries=entries,
        sections=sections,
        has_debug_info=".debug_info" in names or ".zdebug_info" in names,
    )


def _is_retained(row: SectionHeader, name: str) -> bool:
    flagged = bool(row.flags & SHF_GNU_RETAIN)
    return flagged or row.type in _RETAINED_TYPES or name.startswith(_RETAINED_NAMES)


def _read_entries(
    region: Region, header: Header, rows: Sequence[SectionHeader]
) -> tuple[Entry, ...]:
    symtab = read_symtab(region, header, rows)
    if symtab is None:
        return ()
    columns, strings = symtab
    names = read_names(region, strings, columns.name_offsets)
    extended = next((_words(region, header, r) for r in rows if r.type == SHT_SYMTAB_SHNDX), ())
    entries = []
    for number, (name, _, info, other, section, value, size) in enumerate(
        zip(names, *columns, strict=True)
    ):
        if section == SHN_XINDEX:
            section = extended[number] if number < len(extended) else len(rows)
        elif section >= SHN_LORESERVE:
            section = ABSOLUTE if section == SHN_ABS else COMMON
        if section >= len(rows):
            raise region.corrupt("a symbol lies in a section that does not exist")
        binding, kind = BINDINGS.get(info >> 4, "local"), KINDS.get(info & 0xF, "unknown")
        entries.append(Entry(name, binding, kind, VISIBILITIES[other & 3], section, value, size))
    return tuple(entries)


def _words(region: Region, header: Header, row: SectionHeader) -> Sequence[int]:
    return column(region.read(row.offset, row.size, "sections"), header, 4)


def _read_groups(
    region: Region,
    header: Header,
    rows: Sequence[SectionHeader],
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


def _relocation_table(header: Header, row: SectionHeader) -> RelocationTable:
    addend = f"{header.bits // 8}x" if row.type == SHT_RELA else ""
    shift = 32 if header.bits == 64 else 8
    return RelocationTable(row.offset, row.size, header.layout("WW" + addend).format, shift)
