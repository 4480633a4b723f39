"""Builds the excerpt that LIEF parses in place of a large or irregular ELF file.

It is a small, well-formed file with some of the dynamic entries and version records, and their
strings.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from symsim._formats.elf import tags
from symsim._formats.elf.header import ET_DYN, HEADER_SIZES, SEGMENT_SIZES, Header
from symsim._formats.elf.image import PT_DYNAMIC, PT_LOAD
from symsim._formats.elf.version_chains import Record


def cut_excerpt(
    header: Header,
    names: Mapping[int, str],
    entries: Sequence[tuple[int, int]],
    needs: Sequence[Record],
    definitions: Sequence[Record],
) -> bytes:
    """Return an ELF file of one segment, in which addresses are offsets.

    ``names`` has the text at each offset that is used. A whole string table can be 50 MB.
    """
    strings, moved = bytearray(1), {}
    for offset, name in names.items():
        moved[offset] = len(strings)
        strings += name.encode("utf-8", "surrogateescape") + b"\0"
    parts = [strings + bytes(-len(strings) % 8)]
    start = HEADER_SIZES[header.bits] + 2 * SEGMENT_SIZES[header.bits]
    end = start + len(parts[0])
    kept = [(tag, moved[offset]) for tag, offset in entries]
    kept += [(tags.DT_STRTAB, start), (tags.DT_STRSZ, len(strings))]
    for table, count, records in (
        (tags.DT_VERNEED, tags.DT_VERNEEDNUM, needs),
        (tags.DT_VERDEF, tags.DT_VERDEFNUM, definitions),
    ):
        if records:
            kept += [(table, end), (count, len(records))]
            parts.append(bytearray().join(_move_names(header, each, moved) for each in records))
            end += len(parts[-1])
    dynamic = b"".join(header.layout("WW").pack(*entry) for entry in [*kept, (tags.DT_NULL, 0)])
    segments = (
        _pack_segment(header, PT_LOAD, 0, end + len(dynamic)),
        _pack_segment(header, PT_DYNAMIC, end, len(dynamic)),
    )
    return b"".join((_pack_header(header, len(segments)), *segments, *parts, dynamic))


def _move_names(header: Header, record: Record, moved: Mapping[int, int]) -> bytearray:
    data, field = bytearray(record.data), header.layout("I")
    for position in record.name_fields:
        field.pack_into(data, position, moved[field.unpack_from(data, position)[0]])
    return data


def _pack_header(header: Header, segment_count: int) -> bytes:
    size = HEADER_SIZES[header.bits]
    fields = (ET_DYN, header.machine_number, 1, 0, size, 0, 0, size, SEGMENT_SIZES[header.bits])
    ident = header.ident[:6] + b"\1" + bytes(9)
    return ident + header.layout("HHIWWWIHHH6x").pack(*fields, segment_count)


def _pack_segment(header: Header, kind: int, offset: int, size: int) -> bytes:
    if header.bits == 64:
        return header.layout("IIQQQQQQ").pack(kind, 4, offset, offset, offset, size, size, 1)
    return header.layout("IIIIIIII").pack(kind, offset, offset, offset, size, size, 4, 1)
