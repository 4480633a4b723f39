"""Tells the kinds of linker input apart, and reads an object of any format."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Literal

from symsim._formats.binaries import wrong_format_error
from symsim._formats.bounded import Region
from symsim._formats.elf.header import ET_REL, MAGIC
from symsim._formats.objects.coff import is_coff, read_coff_object
from symsim._formats.objects.elf import read_elf_object
from symsim._model.objects import ObjectFile, Section

InputKind = Literal["object", "archive", "shared", "resource", "other"]
HEAD_SIZE = 64

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_RESOURCE = b"\0\0\0\0\x20\0\0\0\xff\xff"


def sniff_input(head: bytes) -> InputKind:
    """Tell a file's kind from its first ``HEAD_SIZE`` bytes. Programs count as ``shared``."""
    if head.startswith((b"!<arch>\n", b"!<thin>\n")):
        return "archive"
    if head.startswith(MAGIC):
        is_object = head[16:18] in (bytes((ET_REL, 0)), bytes((0, ET_REL)))
        return "object" if is_object else "shared"
    if head.startswith(b"MZ"):
        return "shared"
    if head.startswith(_RESOURCE):
        return "resource"
    return "object" if head.startswith(_BITCODE) or is_coff(head) else "other"


def read_object(region: Region) -> ObjectFile:
    """Return the facts of an object, or raise ``FileError``."""
    head = region.head(HEAD_SIZE)
    if head.startswith(MAGIC):
        return read_elf_object(region)
    if head.startswith(_BITCODE):
        return ObjectFile(format="bitcode", opaque="LLVM's LTO code")
    if is_coff(head):
        return read_coff_object(region)
    raise wrong_format_error(region.path, head, "an object file")


def read_relocations(region: Region, facts: ObjectFile, section: Section) -> list[tuple[int, int]]:
    """Return the offset of each of a section's relocations, and the number of its symbol."""
    return [
        (offset, symbol) for offset, _, symbol in read_typed_relocations(region, facts, section)
    ]


def read_typed_relocations(
    region: Region, facts: ObjectFile, section: Section
) -> Iterator[tuple[int, int, int]]:
    """Yield each relocation's offset, its type (0 for COFF) and the number of its symbol."""
    table = section.relocations
    if table is None:
        return
    size, shift = table.size - table.size % struct.calcsize(table.layout), table.symbol_shift
    mask, count = (1 << shift) - 1, len(facts.entries)
    rows = struct.iter_unpack(table.layout, region.read(table.offset, size, "relocations"))
    yield from ((at, info & mask, info >> shift) for at, info in rows if info >> shift < count)
