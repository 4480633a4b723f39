"""Writes the ELF file of a stub: a dynamic section and a symbol table, and no code."""

from __future__ import annotations

from collections.abc import Sequence

from symsim._formats.elf.header import ET_DYN, ET_EXEC, HEADER_SIZES, SEGMENT_SIZES, Header

_PT_LOAD, _PT_DYNAMIC, _PT_INTERP, _PT_GNU_STACK = 1, 2, 3, 0x6474E551
_DT_NEEDED, _DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT, _DT_SONAME = (
    1,
    4,
    5,
    6,
    10,
    11,
    14,
)
_DT_VERSYM, _DT_VERDEF, _DT_VERDEFNUM = 0x6FFFFFF0, 0x6FFFFFFC, 0x6FFFFFFD
_GLOBAL_NOTYPE, _SHN_ABS = 0x10, 0xFFF1
_SEGMENTS = 4
_READ_WRITE = 6


class _Image:
    """A file whose addresses equal its offsets."""

    def __init__(self, like: Header) -> None:
        self.like = like
        self.data = bytearray(HEADER_SIZES[like.bits] + _SEGMENTS * SEGMENT_SIZES[like.bits])
        self.strings = bytearray(b"\0")

    def pack(self, fields: str, *values: int) -> bytes:
        return self.like.layout(fields).pack(*values)

    def string(self, text: str) -> int:
        start = len(self.strings)
        self.strings += text.encode("utf-8", "surrogateescape") + b"\0"
        return start

    def add(self, table: bytes | bytearray) -> int:
        self.data += bytes(-len(self.data) % 8)
        start = len(self.data)
        self.data += table
        return start

    def symbol(self, name: str) -> bytes:
        if self.like.bits == 64:
            return self.pack("IBBHQQ", self.string(name), _GLOBAL_NOTYPE, 0, _SHN_ABS, 1, 0)
        return self.pack("IIIBBH", self.string(name), 1, 0, _GLOBAL_NOTYPE, 0, _SHN_ABS)

    def version(self, index: int, name: str, *, is_last: bool) -> bytes:
        """Return an Elf_Verdef with its one Elf_Verdaux. The first names the file itself."""
        head = self.pack("HHHHIII", 1, index == 1, index, 1, 0, 20, 0 if is_last else 28)
        return head + self.pack("II", self.string(name), 0)

    def segment(self, kind: int, start: int, size: int) -> bytes:
        if self.like.bits == 64:
            return self.pack("IIQQQQQQ", kind, _READ_WRITE, start, start, start, size, size, 4096)
        return self.pack("IIIIIIII", kind, start, start, start, size, size, _READ_WRITE, 4096)


def write_stub(
    like: Header,
    name: str,
    *,
    exports: Sequence[str] = (),
    versions: Sequence[str] = (),
    needed: Sequence[str] = (),
    interpreter: str | None = None,
) -> bytes:
    """Return a library for the same machine as another file; with ``interpreter``, a program.

    Its symbols have no version, and so answer a reference to any.
    """
    image = _Image(like)
    size, number = (24 if like.bits == 64 else 16), len(exports) + 1
    symbols = bytes(size) + b"".join(map(image.symbol, exports))
    word = "Q" if like.machine == "s390x" else "I"
    chain = [1, number, number - 1, 0, *range(number - 1)]  # one bucket holds every symbol
    nodes = [name, *versions]
    definitions = (image.version(i, v, is_last=i == len(nodes)) for i, v in enumerate(nodes, 1))
    entries = [
        *((_DT_NEEDED, image.string(library)) for library in needed),
        (_DT_SONAME, image.string(name)),
        (_DT_SYMTAB, image.add(symbols)),
        (_DT_SYMENT, size),
        (_DT_HASH, image.add(b"".join(image.pack(word, each) for each in chain))),
        (_DT_VERSYM, image.add(image.pack("H", 0) + image.pack("H", 1) * len(exports))),
        (_DT_VERDEF, image.add(b"".join(definitions))),
        (_DT_VERDEFNUM, len(nodes)),
        (_DT_STRTAB, image.add(image.strings)),
        (_DT_STRSZ, len(image.strings)),
        (0, 0),
    ]
    dynamic = b"".join(image.pack("WW", *entry) for entry in entries)
    loader = (interpreter or "").encode() + b"\0"
    segments = [
        image.segment(_PT_INTERP if interpreter else 0, image.add(loader), len(loader)),
        image.segment(_PT_DYNAMIC, image.add(dynamic), len(dynamic)),
        image.segment(_PT_LOAD, 0, len(image.data)),
        image.segment(_PT_GNU_STACK, 0, 0),
    ]
    header_size = HEADER_SIZES[like.bits]
    fields = (ET_EXEC if interpreter else ET_DYN, like.machine_number, 1, 0, header_size, 0)
    sizes = (header_size, SEGMENT_SIZES[like.bits], _SEGMENTS, 0, 0, 0)
    head = like.ident[:7] + bytes(9) + image.pack("HHIWWWIHHHHHH", *fields, like.flags, *sizes)
    front = head + b"".join(segments)
    return front + bytes(image.data[len(front) :])
