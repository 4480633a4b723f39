"""Reads the machine code of functions, with what each place that holds an address refers to.

An object's relocations say that exactly. In a linked x86-64 file the displacements are searched for
as bytes, which is a guess; it was tried on code from GCC and Clang.
"""

from __future__ import annotations

import bisect
import re
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from symsim._formats.bounded import Region
from symsim._formats.elf.symtab import names_by_address
from symsim._formats.memory import Memory, open_memory
from symsim._formats.x86 import Code
from symsim._fs.files import FileSystem
from symsim._model.elf import ElfBinary
from symsim._model.objects import Entry, ObjectFile, Section

MAX_SIZE = 1 << 16  # of a function
_MAX_TEXT = 1024
Kind = Literal["call", "constant", "direct", "got", "absolute", "other"]
# x86-64 psABI: R_X86_64_PC32, PLT32, the three GOTPCRELs, and 64, 32 and 32S.
_X86_64_KINDS: dict[int, Kind] = {
    2: "direct",
    4: "call",
    9: "got",
    41: "got",
    42: "got",
    1: "absolute",
    10: "absolute",
    11: "absolute",
}
_AARCH64_CALLS = (282, 283)
_BRANCH = re.compile(rb"(?:[\xe8\xe9]|\x0f[\x80-\x8f]|\xff[\x15\x25])\Z")
_FLOAT_LOAD = re.compile(rb"(?s)([\xf2\xf3])[\x40-\x4f]?\x0f..\Z")
# What a displacement follows: a branch, or a ModRM byte that means "relative to rip".
_DISPLACEMENT = re.compile(
    rb"(?s)(?:(?<!\xc7\x45)[\xe8\xe9]|(?<=\x0f)[\x80-\x8f]|[\x05\x0d\x15\x1d\x25\x2d\x35\x3d])(?=.{4})"
)
_TEXT = re.compile(rb"[\t\n\r -~]+(?=\0)")
_POOLED = ("??_C@", "__real@")  # MSVC's names for a string literal and a floating-point one


class Reference(NamedTuple):
    """Four bytes of code that stand for an address.

    ``target`` is a symbol's name or, for a constant, its value as the source would spell it. It is
    empty if it is not known.
    """

    at: int
    kind: Kind
    target: str = ""


class Body(NamedTuple):
    """The code of a function."""

    code: bytes
    references: tuple[Reference, ...]


def read_object_bodies(
    region: Region, facts: ObjectFile, entries: Iterable[Entry]
) -> Iterator[tuple[str, Body]]:
    """Yield the name and the body of some functions of an object, or raise ``FileError``."""
    tables: dict[int, list[tuple[int, int, int, int | None]]] = {}
    for entry in entries:
        section = facts.sections[entry.section]
        if section.offset is None or not 0 < entry.size <= MAX_SIZE:
            continue
        code = region.read(section.offset + entry.value, entry.size, "code")
        if (rows := tables.get(entry.section)) is None:
            rows = tables[entry.section] = _read_relocations(region, facts, section)
        first, last = (bisect.bisect_left(rows, (entry.value + n,)) for n in (0, entry.size))
        references = (
            _follow(region, facts, code, at - entry.value, kind, facts.entries[symbol], addend)
            for at, kind, symbol, addend in rows[first:last]
        )
        yield entry.name, Body(code, tuple(references))


def _read_relocations(
    region: Region, facts: ObjectFile, section: Section
) -> list[tuple[int, int, int, int | None]]:
    """Return each offset, type, symbol and addend. That is None if it is stored in the code."""
    if (table := section.relocations) is None:
        return []
    layout = struct.Struct(table.layout.replace("8x", "q").replace("4x", "i"))
    data = region.read(table.offset, table.size - table.size % layout.size, "relocations")
    shift, count = table.symbol_shift, len(facts.entries)
    rows = (
        (at, info & (1 << shift) - 1, info >> shift, rest[0] if rest else None)
        for at, info, *rest in layout.iter_unpack(data)
    )
    return sorted((row for row in rows if row[2] < count), key=lambda row: row[0])


def _follow(
    region: Region,
    facts: ObjectFile,
    code: bytes,
    at: int,
    type: int,
    to: Entry,
    addend: int | None,
) -> Reference:
    before, kind = code[max(at - 5, 0) : at], _X86_64_KINDS.get(type, "other")
    if facts.machine not in ("x86", "x86_64"):
        kind = "call" if type in _AARCH64_CALLS else "other"
    elif _BRANCH.search(before):
        kind = "call"
    elif (facts.format, facts.machine) != ("elf", "x86_64"):
        kind = "direct" if facts.format == "coff" else "other"
    if to.section <= 0 or not (to.binding == "local" or to.name.startswith(_POOLED)):
        return Reference(at, kind, to.name.removeprefix("__imp_"))
    home = facts.sections[to.section]
    if addend is None:
        addend = int.from_bytes(code[at : at + 4], "little")
    elif kind == "direct":
        addend += 4  # it counts from the end of the instruction
    start = to.value + addend
    is_constant = not (home.code or home.writable) and 0 <= start < home.size
    if is_constant and home.offset and (kind != "other" or facts.machine == "aarch64"):
        data = region.read(home.offset + start, min(home.size - start, _MAX_TEXT), "constants")
        if value := _spell_constant(before, data):
            return Reference(at, "constant", value)
    return Reference(at, kind)


def read_linked_bodies(
    files: FileSystem, binary: ElfBinary, names: Iterable[str]
) -> dict[str, Body]:
    """Return the bodies of some exported functions, or raise ``FileError``."""
    if binary.machine != "x86_64":
        return {}
    symbols, bodies = binary.symbols, {}
    with open_memory(files, binary.path) as memory:
        linked = _LinkedCode(binary, memory, names_by_address(files, binary.path))
        for name in names:
            row = next((row for row in symbols.index.rows(name) if symbols.sections[row]), None)
            if row is not None and 0 < (size := symbols.symbol(row).size) <= MAX_SIZE:
                code = memory.read(symbols.values[row], size)
                bodies[name] = Body(code, tuple(linked.references(symbols.values[row], code)))
    return bodies


class _LinkedCode:
    def __init__(self, binary: ElfBinary, memory: Memory, private: list[tuple[int, str]]) -> None:
        self._binary, self._memory, self._code = binary, memory, Code(binary, memory)
        symbols = binary.symbols
        named = {(symbols.values[row], symbols.names[row]) for row in symbols.definition_rows}
        named.update(each for each in private if each[1].isidentifier() and "_ZL" not in each[1])
        counts = Counter(address for address, _ in named)  # an alias could be either name
        self._names = {address: name for address, name in named if counts[address] == 1}

    def references(self, start: int, code: bytes) -> Iterator[Reference]:
        memory, callees = self._memory, self._code.callees(start, code)
        for at in (match.end() for match in _DISPLACEMENT.finditer(code)):
            target = start + at + 4 + int.from_bytes(code[at : at + 4], "little", signed=True)
            # An immediate operand may follow the displacement, and moves its target a little.
            if start < target <= start + len(code) or not any(
                map(self._is_mapped, (target, target + 4))
            ):
                continue
            before, name = code[max(at - 5, 0) : at], self._names.get(target, "")
            if _BRANCH.search(before):
                yield Reference(at, "call", callees.get(at + 4, name))
            elif slot := self._code.slots.get(target):
                yield Reference(at, "got", slot)
            elif not name and memory.is_constant(target) and not memory.is_code(target):
                value = _spell_constant(before, memory.read(target, _MAX_TEXT))
                yield Reference(at, "constant" if value else "direct", value)
            else:
                yield Reference(at, "direct", name)

    def _is_mapped(self, address: int) -> bool:
        is_writable = any(address in span for span in self._binary.writable_ranges)
        return is_writable or bool(self._memory.read(address, 1))


def _spell_constant(instruction: bytes, data: bytes) -> str:
    """Return the number that an SSE instruction loads, or else a string literal, if it is one."""
    if load := _FLOAT_LOAD.search(instruction):
        layout = "<d" if load[1] == b"\xf2" else "<f"
        return repr(struct.unpack_from(layout, data.ljust(8, b"\0"))[0])
    text = _TEXT.match(data)
    return f'"{text[0].decode("ascii").encode("unicode_escape").decode()}"' if text else ""
