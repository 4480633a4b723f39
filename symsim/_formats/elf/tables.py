"""The dynamic symbol table and the relocations, read as columns.

These two tables are nearly all of a large library's metadata, and LIEF would make an object for
each row. A test holds the result equal to LIEF's reading of the whole file.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from symsim._formats.elf import tags
from symsim._formats.elf.columns import (
    MAX_SYMBOLS,
    SymbolColumns,
    column,
    split_symbols,
    symbol_size,
)
from symsim._formats.elf.dynamic import Dynamic
from symsim._formats.elf.header import Header
from symsim._formats.elf.image import Image
from symsim._formats.elf.machines import EM_MIPS, MACHINES
from symsim._formats.elf.sections import SHT_DYNSYM, find_sections
from symsim._model.elf_symbols import (
    STV_DEFAULT,
    STV_PROTECTED,
    VERSION_INDEX,
    DynamicSymbols,
    References,
)
from symsim._model.linkmap import ReferenceKind

_Use = tuple[ReferenceKind, str]
_PLAIN: _Use = ("address", "plain")
_CALL: _Use = ("call", "deferrable")
_CHAIN_CHUNK = 4096


def read_symbols(image: Image, dynamic: Dynamic) -> DynamicSymbols:
    """Read the symbols. No tag gives their count, so take the last that is hashed or relocated."""
    header, values = image.header, dynamic.values
    hashed = _hashed_rows(image, dynamic)
    uses = _relocated_rows(image, dynamic)
    count = max(hashed.stop, *(max(rows) + 1 for rows in uses.values()), 0)
    if not hashed:
        count = max(count, _count_by_sections(image, values[tags.DT_SYMTAB]))
    if count > MAX_SYMBOLS:
        raise image.over_limit("its symbol table", MAX_SYMBOLS, "symbols")
    table = image.read_mapped(values[tags.DT_SYMTAB], count * symbol_size(header), "symbol table")
    columns = split_symbols(table, header)
    names = image.names_at(dynamic.strings, columns.name_offsets)
    indexes = None
    if tags.DT_VERSYM in values and (dynamic.version_needs or dynamic.version_definitions):
        indexes = column(
            image.read_mapped(values[tags.DT_VERSYM], 2 * count, "versions"), header, 2
        )
    references, own_tls_access = _group_references(uses, columns, names, indexes, dynamic)
    return DynamicSymbols(
        names=names,
        infos=columns.infos,
        others=columns.others,
        sections=columns.sections,
        values=columns.values,
        sizes=columns.sizes,
        version_indexes=indexes,
        versions=dynamic.versions,
        hashed=hashed,
        references=references,
        own_tls_access=own_tls_access,
    )


def _count_by_sections(image: Image, address: int) -> int:
    """Count the symbols of a file that exports nothing, whose hash table does not tell."""
    for section in find_sections(image):
        if (section.type, section.address) == (SHT_DYNSYM, address):
            fits = section.size <= image.room_at(address)
            return section.size // symbol_size(image.header) if fits else 0
    return 0


def _hashed_rows(image: Image, dynamic: Dynamic) -> range:
    """Return the rows that the hash table leads to. DT_GNU_HASH wins over DT_HASH."""
    header, values = image.header, dynamic.values
    if tags.DT_GNU_HASH in values:
        return _gnu_hashed_rows(image, values[tags.DT_GNU_HASH])
    if tags.DT_HASH in values:
        layout = header.layout("QQ" if header.machine == "s390x" else "II")
        table = image.read_mapped(values[tags.DT_HASH], layout.size, "hash table")
        buckets, chains = layout.unpack(table)
        return range(chains if buckets else 0)
    if header.machine_number == EM_MIPS:  # DT_MIPS_XHASH
        return range(values.get(tags.DT_MIPS_SYMTABNO, 0))
    return range(0)


def _gnu_hashed_rows(image: Image, address: int) -> range:
    header = image.header
    fields = header.layout("III4x").unpack(image.read_mapped(address, 16, "hash table"))
    bucket_count, first, bloom_words = fields
    address += 16 + bloom_words * header.bits // 8
    buckets = column(image.read_mapped(address, 4 * bucket_count, "hash table"), header, 4)
    row = max(buckets, default=0)
    if not row:
        return range(first, first)
    if row < first:
        raise image.corrupt("its hash table points before its first symbol")
    address += 4 * (bucket_count + row - first)
    while row <= MAX_SYMBOLS and (size := min(_CHAIN_CHUNK, image.room_at(address) // 4 * 4)):
        for word in column(image.read_mapped(address, size, "hash table"), header, 4):
            row += 1
            if word & 1:  # the end of the last chain
                return range(first, row)
        address += size
    raise image.corrupt("its hash table has no end")


def _relocated_rows(image: Image, dynamic: Dynamic) -> dict[_Use, set[int]]:
    """Return the symbol rows that relocations name, by the kind of use."""
    header = image.header
    machine = MACHINES.get(header.machine_number)
    known = machine.relocations if machine else {}
    uses: dict[_Use, set[int]] = defaultdict(set)
    for table, stride, in_plt in _relocation_tables(image, dynamic):
        otherwise = _CALL if in_plt and not machine else _PLAIN
        by_type: dict[int, list[int]] = defaultdict(list)
        for row, number in zip(*_split_infos(table, stride, header), strict=True):
            by_type[number].append(row)
        for number, rows in by_type.items():
            if number:  # 0 is R_*_NONE everywhere
                uses[known.get(number, otherwise)].update(rows)
    if header.machine_number == EM_MIPS:  # its global offset table is bound without relocations
        first = dynamic.values.get(tags.DT_MIPS_GOTSYM, 0)
        end = min(dynamic.values.get(tags.DT_MIPS_SYMTABNO, 0), MAX_SYMBOLS + 1)
        if first < end:
            uses[_CALL].update(range(first, end))
    return uses


def _relocation_tables(image: Image, dynamic: Dynamic) -> Iterator[tuple[bytes, int, bool]]:
    """Yield each table, the size of its records, and whether it is the PLT's."""
    values, word = dynamic.values, image.header.bits // 8
    plt_words = 3 if values.get(tags.DT_PLTREL) == tags.DT_RELA else 2
    for table, size_tag, words, relative in (
        (tags.DT_RELA, tags.DT_RELASZ, 3, values.get(tags.DT_RELACOUNT, 0)),
        (tags.DT_REL, tags.DT_RELSZ, 2, values.get(tags.DT_RELCOUNT, 0)),
        (tags.DT_JMPREL, tags.DT_PLTRELSZ, plt_words, 0),
    ):
        if table in values:
            size = values.get(size_tag, 0)
            skipped = min(size, relative * words * word)  # the leading RELATIVE ones name no symbol
            data = image.read_mapped(values[table] + skipped, size - skipped, "relocation table")
            yield data, words * word, table == tags.DT_JMPREL


def _split_infos(table: bytes, stride: int, header: Header) -> tuple[Sequence[int], Sequence[int]]:
    """Split each r_info of a table into a symbol row and a type."""
    if header.bits == 32:
        infos = column(table, header, 4, 4, stride)
        return [info >> 8 for info in infos], [info & 0xFF for info in infos]
    first, second = (column(table, header, 4, offset, stride) for offset in (8, 12))
    if header.machine_number == EM_MIPS:  # a 32-bit row, then three types of one byte each
        return first, table[15::stride][: len(first)]
    return (second, first) if header.byte_order == "little" else (first, second)


def _group_references(
    uses: dict[_Use, set[int]],
    columns: SymbolColumns,
    names: Sequence[str],
    indexes: Sequence[int] | None,
    dynamic: Dynamic,
) -> tuple[tuple[References, ...], frozenset[str]]:
    infos, others = columns.infos, columns.others
    references = []
    own_tls_access = set()
    for (kind, access), rows in sorted(uses.items()):
        groups: dict[tuple[int, int], dict[str, int]] = defaultdict(dict)
        for row in sorted(rows):
            visibility = others[row] & 3
            if infos[row] >> 4 and visibility in (STV_DEFAULT, STV_PROTECTED):
                index = indexes[row] & VERSION_INDEX if indexes else 0
                groups[index if index > 1 else 0, visibility][names[row]] = row
            elif kind == "tls":  # a local or hidden symbol needs no lookup
                own_tls_access.add(access)
        references += [
            References(
                kind=kind,
                access=access,
                version=dynamic.versions.get(index),
                protected=visibility == STV_PROTECTED,
                rows=group,
            )
            for (index, visibility), group in groups.items()
        ]
    return tuple(references), frozenset(own_tls_access)
