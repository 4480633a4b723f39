"""The GNU notes: the build ID, and the properties that a file needs of the CPU and the loader."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._formats.elf.image import PT_GNU_PROPERTY, PT_NOTE, Image

GNU_PROPERTY_1_NEEDED = 0xB0008000
GNU_PROPERTY_X86_ISA_1_NEEDED = 0xC0008002
_NT_GNU_BUILD_ID, _NT_GNU_PROPERTY_TYPE_0 = 3, 5
_MAX_NOTE_BYTES = 4096
_MAX_NOTE_SEGMENTS = 16


def read_properties(image: Image) -> dict[int, int]:
    """Return the 32-bit properties by type. A malformed note is ignored, as glibc ignores it."""
    align = image.header.bits // 8
    layout = image.header.layout("III")
    properties = {}
    for note in _gnu_notes(image, _NT_GNU_PROPERTY_TYPE_0, align):
        offset = 0
        while offset + layout.size <= len(note):
            kind, size, value = layout.unpack_from(note, offset)
            if size == 4:
                properties[kind] = value
            offset += 8 + _round_up(size, align)
    return properties


def read_build_id(image: Image) -> bytes | None:
    notes = (note for align in (4, 8) for note in _gnu_notes(image, _NT_GNU_BUILD_ID, align))
    return next(notes, None)


def _gnu_notes(image: Image, wanted: int, align: int) -> Iterator[bytes]:
    layout = image.header.layout("III4s")
    notes = [s for s in image.segments if s.type in (PT_NOTE, PT_GNU_PROPERTY) and s.align == align]
    for segment in notes[:_MAX_NOTE_SEGMENTS]:
        size = min(segment.file_size, _MAX_NOTE_BYTES, image.room_at(segment.address))
        data = image.read_mapped(segment.address, size, "note")
        offset = 0
        while offset + layout.size <= len(data):
            name_size, size, kind, name = layout.unpack_from(data, offset)
            start = offset + _round_up(12 + name_size, align)
            if kind == wanted and name == b"GNU\0":
                yield data[start : start + size]
            offset = start + _round_up(size, align)


def _round_up(size: int, align: int) -> int:
    return size + -size % align
