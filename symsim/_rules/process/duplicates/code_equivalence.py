"""Tells whether two definitions are the same, as when two files link one static library.

Equal sizes prove little for short functions, so their bytes are compared too. The linker fills in
addresses, and those are left out. This is a guess that reads no whole instructions; it was tried
on x86-64 and AArch64 code from GCC and Clang.
"""

from __future__ import annotations

import re
import struct

from symsim._formats.memory import Memory, open_memory
from symsim._formats.x86 import Code
from symsim._fs.files import FileSystem
from symsim._model.elf import ElfBinary
from symsim._model.linkmap import Module
from symsim._model.symbols import Symbol
from symsim._rules.process.duplicates.interposed import Interposition

MAX_COMPARED_SIZE = 256  # two longer functions of one name and size are taken to be the same
MAX_COMPARED_NAMES = 200  # spread evenly over the rest
# In a real library, a few functions differ between the PIC and PIE builds of one source.
_FEW_NAMES, _ONE_DIFFERENCE_IN = 100, 10

_RIP_RELATIVE = bytes(range(0x05, 0x40, 8))  # the ModRM bytes that a displacement follows
# What a relative address follows: a call, a jump, or an opcode and its ModRM byte. The bytes
# left out as opcodes often end the instruction that comes before an "add eax, 1000".
_X86_BEFORE_ADDRESS = re.compile(
    b"[\xe8\xe9]|\x0f[\x80-\x8f]|[^\xe0-\xf5\xf8-\xfd][" + re.escape(_RIP_RELATIVE) + b"]"
)
_X86_LOAD = re.compile(b"[\x8b\x8d][" + re.escape(_RIP_RELATIVE) + b"].{4}", re.DOTALL)
_X86_READ = re.compile(b"[\x03\x3b\x8b][" + re.escape(_RIP_RELATIVE) + b"].{4}", re.DOTALL)
_MAX_COST_OF_THE_GOT = 8  # bytes: one more load
_X86_LOAD_OPCODES = {0x8B, 0x8D}  # the linker relaxes a mov from the GOT into a lea
_X86_GOT_CALL = re.compile(b"\xff\x15")  # and a call through the GOT into a direct one
_LOWEST_ADDRESS = 0x1000
_TEXT = re.compile(rb"[\t\n -~]+(?=\0|\Z)")
# For each AArch64 instruction that takes an address: its mask, its opcode, the bits of the address.
_AARCH64_ADDRESSES = (
    (0x7C000000, 0x14000000, 0x03FFFFFF),  # b, bl
    (0x9F000000, 0x90000000, 0x60FFFFE0),  # adrp
    (0xFFC00000, 0x91000000, 0x003FFC00),  # add, 64 bits
    (0x3B000000, 0x39000000, 0x003FFC00),  # ldr, str
)


def is_same_code(files: FileSystem, pair: Interposition) -> bool:
    """Tell whether the clashing definitions look like one library that was linked twice."""
    clashes = pair.clashes
    if pair.winner.binary.format != "elf" or any(clash.differs_in_layout for clash in clashes):
        return False
    sample = clashes[:: -(-len(clashes) // MAX_COMPARED_NAMES)]
    interposed, winner = pair.ends
    with open_memory(files, interposed.path) as own, open_memory(files, winner.path) as theirs:
        first, second = _File(interposed, own), _File(winner, theirs)
        places = [(_Place(first, c.own), _Place(second, c.theirs)) for c in sample]
        unlike = [
            each
            for c, each in zip(sample, places, strict=True)
            if c.differs_in_size or not _same(*each)
        ]
        differing = len(unlike)
        if winner.binary.kind == "program" and 2 * differing < len(sample):
            differing -= sum(_is_pic_build(*each) for each in unlike)
    return differing <= (len(sample) // _ONE_DIFFERENCE_IN if len(sample) > _FEW_NAMES else 0)


class _File:
    """One of the two files, open."""

    def __init__(self, module: Module, memory: Memory) -> None:
        assert isinstance(module.binary, ElfBinary)
        self.binary = module.binary
        self.memory = memory
        self.code = Code(module.binary, memory)


class _Place:
    """One definition in its file."""

    def __init__(self, file: _File, symbol: Symbol) -> None:
        self.binary, self.memory, self.code = file.binary, file.memory, file.code
        self.symbol = symbol
        symbols = file.binary.symbols
        rows = (r for r in symbols.index.rows(symbol.name) if symbols.symbol(r) == symbol)
        self.address = next((symbols.values[row] for row in rows), 0)
        self.content = self.memory.read(self.address, min(symbol.size, MAX_COMPARED_SIZE))

    def x86_operand(self, end: int) -> bytes | None:
        """Return the text, or a private variable's first value, that an instruction refers to."""
        displacement = int.from_bytes(self.content[end - 4 : end], "little", signed=True)
        target = self.address + end + displacement
        if any(target in span for span in self.binary.writable_ranges):
            return _value_at(self, target, 4)
        if self.memory.is_constant(target):
            return _text_at(self.memory, target)
        return None  # a slot of the GOT


def _same(own: _Place, theirs: _Place) -> bool:
    size = own.symbol.size
    if own.symbol.kind == "tls":
        return True
    if own.symbol.kind != "function":
        word = own.binary.bits // 8
        if size < word or own.memory.is_constant(own.address):
            return own.content.rstrip(b"\0") == theirs.content.rstrip(b"\0")
        values = [_value_at(place, place.address, word) for place in (own, theirs)]
        return size > word or values[0] == values[1]
    if size > MAX_COMPARED_SIZE:
        return True
    if not size or len(own.content) != len(theirs.content):
        return False
    if own.binary.machine == "x86_64":
        return (
            _same_x86_code(own.content, theirs.content)
            and _same_x86_operands(own, theirs)
            and _same_x86_callees(own, theirs)
        )
    if own.binary.machine == "aarch64":
        return _aarch64_without_addresses(own.content) == _aarch64_without_addresses(theirs.content)
    return own.content == theirs.content


def _is_pic_build(own: _Place, theirs: _Place) -> bool:
    """Tell whether a library's function differs as it must, to reach a variable through the GOT."""
    reads = (read.end() for read in _X86_READ.finditer(own.content))
    return (
        (own.binary.machine, own.symbol.kind) == ("x86_64", "function")
        and 0 < abs(own.symbol.size - theirs.symbol.size) <= _MAX_COST_OF_THE_GOT
        and any(own.x86_operand(end) is None for end in reads)
    )


def _text_at(memory: Memory, address: int) -> bytes:
    text = _TEXT.match(memory.read(address, MAX_COMPARED_SIZE))
    return text[0] if text else b""


def _value_at(place: _Place, address: int, size: int) -> bytes:
    """Return a variable's first value or, if that looks like an address, the text found there."""
    value = place.memory.read(address, size)
    target = int.from_bytes(value, place.binary.byte_order)
    if target >= _LOWEST_ADDRESS and place.memory.read(target, 1):
        return _text_at(place.memory, target) if place.memory.is_constant(target) else b""
    return value.rstrip(b"\0")


def _same_x86_code(own: bytes, theirs: bytes) -> bool:
    own, theirs = (_X86_GOT_CALL.sub(b"\x67\xe8", code) for code in (own, theirs))
    return all(
        a == b or {a, b} == _X86_LOAD_OPCODES or _is_in_address(own, theirs, offset)
        for offset, (a, b) in enumerate(zip(own, theirs, strict=True))
    )


def _is_in_address(own: bytes, theirs: bytes, offset: int) -> bool:
    """Tell whether a byte is in an address, or in a jump through the GOT that was made direct."""
    start = max(0, offset - 5)
    if any(m.end() > offset - 4 for m in _X86_BEFORE_ADDRESS.finditer(own, start, offset)):
        return True
    near = [code[start : offset + 2] for code in (own, theirs)]
    return any(b"\xff\x25" in code for code in near) and any(b"\xe9" in code for code in near)


def _same_x86_operands(own: _Place, theirs: _Place) -> bool:
    ends = (load.end() for load in _X86_LOAD.finditer(own.content))
    pairs = ((own.x86_operand(end), theirs.x86_operand(end)) for end in ends)
    return all(a == b or a is None or b is None for a, b in pairs)


def _same_x86_callees(own: _Place, theirs: _Place) -> bool:
    """A call that the linker has made direct has no name, and matches any."""
    first, second = (place.code.callees(place.address, place.content) for place in (own, theirs))
    return all(second.get(end, name) == name for end, name in first.items())


def _aarch64_without_addresses(code: bytes) -> list[int]:
    return [
        word & ~next((bits for mask, op, bits in _AARCH64_ADDRESSES if word & mask == op), 0)
        for (word,) in struct.iter_unpack("<I", code[: len(code) // 4 * 4])
    ]
