"""The ELF header, from which a loader decides to accept, skip or refuse a file."""

from __future__ import annotations

import functools
import struct
from typing import Literal

import attrs

from symsim._formats.elf.machines import machine_name
from symsim._model.errors import FileError

MAGIC = b"\x7fELF"
ET_REL, ET_EXEC, ET_DYN, ET_CORE = 1, 2, 3, 4
HEADER_SIZES = {32: 52, 64: 64}
SEGMENT_SIZES = {32: 32, 64: 56}
EI_CLASS, EI_DATA, EI_VERSION, EI_OSABI, EI_ABIVERSION, EI_PAD = 4, 5, 6, 7, 8, 9


@attrs.frozen(kw_only=True)
class Header:
    """The ELF header."""

    ident: bytes
    bits: int
    byte_order: Literal["little", "big"]
    type: int
    machine_number: int
    version: int
    flags: int
    segments_offset: int
    segment_size: int
    segment_count: int
    sections_offset: int
    section_size: int
    section_count: int
    section_names_index: int = 0

    @property
    def machine(self) -> str:
        return machine_name(self.machine_number, self.bits)

    def layout(self, fields: str) -> struct.Struct:
        """Return a struct in the file's byte order. ``W`` stands for an address-sized field."""
        return _layout(fields, self.bits, self.byte_order)


@functools.cache
def _layout(fields: str, bits: int, byte_order: str) -> struct.Struct:
    prefix = "<" if byte_order == "little" else ">"
    return struct.Struct(prefix + fields.replace("W", "Q" if bits == 64 else "I"))


def parse_header(head: bytes, path: str) -> Header:
    """Parse a file's first 64 bytes, or raise ``FileError``."""
    if not head.startswith(MAGIC):
        raise FileError(path, "not an ELF file", "unknown-format")
    if len(head) < HEADER_SIZES[64 if head[EI_CLASS : EI_CLASS + 1] == b"\2" else 32]:
        raise FileError(
            path, f"truncated: {len(head)} bytes do not hold an ELF header", "truncated"
        )
    if head[EI_CLASS] not in (1, 2) or head[EI_DATA] not in (1, 2):
        raise FileError(
            path, "corrupt: the ELF header gives no valid class and byte order", "corrupt"
        )
    bits = 32 * head[EI_CLASS]
    byte_order: Literal["little", "big"] = "little" if head[EI_DATA] == 1 else "big"
    fields = _layout("HHIWWWIHHHHHH", bits, byte_order).unpack_from(head, 16)
    return Header(
        ident=head[:16],
        bits=bits,
        byte_order=byte_order,
        type=fields[0],
        machine_number=fields[1],
        version=fields[2],
        segments_offset=fields[4],
        sections_offset=fields[5],
        flags=fields[6],
        segment_size=fields[8],
        segment_count=fields[9],
        section_size=fields[10],
        section_count=fields[11],
        section_names_index=fields[12],
    )
