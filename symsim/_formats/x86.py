"""What the code of an x86-64 ELF file does with an address.

Position-independent code reaches its own variables, and the slots of its GOT, by a displacement
from the end of the instruction. Those are searched for as bytes, with no disassembly, so each
answer is a guess. It was tried on code from GCC and Clang.
"""

from __future__ import annotations

import functools
import re
import struct
from collections.abc import Iterator
from typing import Literal, NamedTuple

from symsim._formats.elf.image import Image
from symsim._formats.elf.sections import SHT_RELA, find_sections
from symsim._formats.memory import Memory
from symsim._model.elf import ElfBinary

MAX_RELOCATION_BYTES = 16 << 20
MAX_CANDIDATES = 100_000  # for one search

_RELOCATION = struct.Struct("<QII8x")
_SLOT_TYPES = (6, 7)  # R_X86_64_GLOB_DAT and R_X86_64_JUMP_SLOT
_PAGE = 1 << 16  # the displacements to one address change their upper 16 bits once in this span
_MARGIN = 16

_LEA = 0x8D
_READS = frozenset(b"\x03\x0b\x23\x2b\x33\x38\x39\x3a\x3b\x63\x8a\x8b\xaf\xb6\xb7\xbe\xbf")
_IMMEDIATE = dict.fromkeys(b"\x6b\x80\x83\xc0\xc1\xc6\xf6", 1) | dict.fromkeys(b"\x69\x81\xc7", 4)
_STUB = re.compile(b"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(.{4})", re.DOTALL)  # endbr64, bnd, jmp
_CALL = re.compile(b"(?=([\xe8\xe9]|\xff[\x15\x25])(.{4}))", re.DOTALL)
_RAX, _RSI = 0, 6
_TO_REGISTRATION = 512  # bytes searched after an object's address is loaded, for its move to rsi
_TO_CALL = 40  # bytes searched after that move, for the call


class Use(NamedTuple):
    """An instruction that refers to an address. ``end`` is the address after it."""

    kind: Literal["read", "write", "address"]
    end: int
    register: int


class Code:
    """The code of an open x86-64 file."""

    def __init__(self, binary: ElfBinary, memory: Memory) -> None:
        self._binary = binary
        self._memory = memory

    def uses(self, address: int, size: int) -> Iterator[Use]:
        """Yield the instructions that refer directly to a range of memory."""
        wanted, budget = range(address, address + max(1, min(size, _PAGE))), MAX_CANDIDATES
        for start, code in self._memory.code_chunks(_PAGE, overlap=_MARGIN):
            low, high = wanted.start - start - len(code) - _MARGIN, wanted.stop - start
            for upper in range(low >> 16, (high >> 16) + 1):
                for place in _candidates(code, upper):
                    if (budget := budget - 1) < 0:
                        return
                    if use := _decode(code, place, start, wanted):
                        yield use

    def callees(self, address: int, code: bytes) -> dict[int, str]:
        """Return the names that a piece of code calls through the GOT, by the end of each call."""
        calls = {}
        for match in _CALL.finditer(code):
            slot = target = _target(address + match.end(2), match[2])
            if len(match[1]) == 1:
                stub = _STUB.match(self._memory.read(target, _MARGIN))
                if stub is None:
                    continue
                slot = _target(target + stub.end(), stub[1])
            if name := self.slots.get(slot):
                calls[match.end(2)] = name
        return calls

    def registers_destructor(self, name: str) -> bool:
        """Tell whether an exported variable's address is passed to ``__cxa_atexit``."""
        slots = [slot for slot, found in self.slots.items() if found == name][:2]
        return any(self._reaches_atexit(use) for slot in slots for use in self.uses(slot, 1))

    def _reaches_atexit(self, load: Use) -> bool:
        """Tell whether a loaded address goes into rsi, the second argument, of __cxa_atexit."""
        code, start = self._memory.read(load.end, _TO_REGISTRATION), 0
        if load.register != _RSI:
            move = bytes((0x48 | load.register >> 3 << 2, 0x89, 0xC6 | (load.register & 7) << 3))
            start = code.find(move, 0, len(move) if load.register == _RAX else None)
        if start < 0:
            return False
        calls = self.callees(load.end + start, code[start : start + _TO_CALL])
        return next(iter(calls.values()), None) == "__cxa_atexit"

    @functools.cached_property
    def slots(self) -> dict[int, str]:
        """The name that the loader looks up for each slot of the GOT."""
        image, names = (
            Image(self._memory.file.stream, self._binary.path),
            self._binary.symbols.names,
        )
        slots, budget = {}, MAX_RELOCATION_BYTES
        for section in find_sections(image):
            if section.type == SHT_RELA and section.address and section.size <= budget:
                budget -= section.size
                table = self._memory.read(section.address, section.size)
                whole = table[: len(table) - len(table) % _RELOCATION.size]
                for slot, kind, row in _RELOCATION.iter_unpack(whole):
                    if kind in _SLOT_TYPES and row < len(names):
                        slots[slot] = names[row]
        return slots


def _target(end: int, displacement: bytes) -> int:
    return end + int.from_bytes(displacement, "little", signed=True)


def _candidates(code: bytes, upper: int) -> Iterator[int]:
    """Yield the places of the instructions whose displacement may have this upper half."""
    half, found = (upper & 0xFFFF).to_bytes(2, "little"), 5
    while 0 <= (found := code.find(half, found + 1)) < _PAGE + 6:
        if code[found - 3] & 0xC7 == 5:  # the ModRM byte says "relative to rip"
            yield found - 6


def _decode(code: bytes, place: int, start: int, wanted: range) -> Use | None:
    """Read two bytes that may be prefixes, an opcode, a ModRM byte and a displacement."""
    before, prefix, opcode, modrm = code[place : place + 4]
    immediate = _IMMEDIATE.get(opcode, 0)
    if immediate == 4 and 0x66 in (before, prefix):  # 16-bit operands
        immediate = 2
    end = start + place + 8 + immediate
    if _target(end, code[place + 4 : place + 8]) not in wanted:
        return None
    register = modrm >> 3 & 7 | (8 if prefix & 0xF4 == 0x44 else 0)
    return Use(
        "address" if opcode == _LEA else "read" if opcode in _READS else "write", end, register
    )
