"""Finds the classes that derive from a given one, in run-time type information.

The layouts are those of the Itanium C++ ABI (section 2.9.5, single inheritance only) and of MSVC.
Both are walked backwards, from the base's name to what points at it, so a stripped file works too.
"""

from __future__ import annotations

import itertools
import sys
from array import array
from collections.abc import Iterator, Mapping, Sequence, Set

from symsim._demangle import demangle_all
from symsim._formats.elf import tags
from symsim._formats.elf.columns import column
from symsim._formats.elf.image import Image
from symsim._formats.elf.loadable import require_loadable
from symsim._formats.memory import Memory, open_memory
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary

MAX_CLASSES = 20_000
MAX_DEPTH = 4
MAX_NAME_LENGTH = 1024
_MAX_MSVC_BASES = 16


def find_derived_classes(files: FileSystem, binary: Binary, bases: Sequence[str]) -> frozenset[str]:
    """Return the qualified names of the classes below any of ``bases``, such as ``a::B``."""
    scopes = [base.split("::") for base in bases]
    with open_memory(files, binary.path) as memory:
        found = _itanium_classes(memory, binary, scopes)
        if binary.format == "pe":
            found += _msvc_classes(memory, binary, scopes)
    return frozenset(found)


class _Pointers:
    """The pointer-sized words of a file's data.

    ``relocated`` has the value that a relocation gives each word. With ``in_place``, the values
    stored in the file are searched too.
    """

    def __init__(
        self, memory: Memory, size: int, relocated: Mapping[int, int], *, in_place: bool = True
    ) -> None:
        self._in_place = in_place
        self._memory = memory
        self._relocated = relocated
        self.size = size

    def at(self, slot: int) -> int:
        stored = int.from_bytes(self._memory.read(slot, self.size), "little")
        return self._relocated.get(slot, stored)

    def to(self, targets: Set[int]) -> list[int]:
        """Return the addresses of the words that hold any of the targets."""
        return list(itertools.islice(self._scan(targets), MAX_CLASSES)) if targets else []

    def _scan(self, targets: Set[int]) -> Iterator[int]:
        yield from (slot for slot, target in self._relocated.items() if target in targets)
        if self._in_place:
            for address, chunk in self._memory.data_chunks():
                words = array("Q" if self.size == 8 else "I")
                words.frombytes(chunk[: len(chunk) - len(chunk) % self.size])
                if sys.byteorder != "little":
                    words.byteswap()
                if not targets.isdisjoint(words):
                    yield from (
                        address + i * self.size for i, w in enumerate(words) if w in targets
                    )


def _text_at(memory: Memory, address: int) -> str:
    return memory.read(address, MAX_NAME_LENGTH).partition(b"\0")[0].decode("latin-1")


def _itanium_classes(memory: Memory, binary: Binary, scopes: Sequence[Sequence[str]]) -> list[str]:
    """Follow type_info objects: each points to a vtable, a name and its base's type_info."""
    names = ["".join(f"{len(part)}{part}" for part in scope) for scope in scopes]
    names = [f"N{name}E" if len(s) > 1 else name for name, s in zip(names, scopes, strict=True)]
    word = binary.bits // 8
    level: set[int] = set()
    pointers = _Pointers(memory, word, {})
    if isinstance(binary, ElfBinary):
        relocated = _read_relocations(memory, binary)
        in_place = not relocated or binary.has_relr or binary.is_fixed_address
        pointers = _Pointers(memory, word, relocated, in_place=in_place)
        wanted = {f"_ZTI{name}" for name in names}
        level = {_address(binary, r) for r, n in enumerate(binary.symbols.names) if n in wanted}
    texts = {address for _, address in memory.find(f"{name}\0".encode() for name in names)}
    level.update(slot - word for slot in pointers.to(texts))
    found: list[str] = []
    for _ in range(MAX_DEPTH):
        spelled = {s: _text_at(memory, pointers.at(s - word)) for s in pointers.to(level)}
        records = {s - 2 * word: n for s, n in spelled.items() if n[:1] and n[0] in "N123456789"}
        found += records.values()
        level = set(records)
    texts_of_names = demangle_all(f"_ZTS{name}" for name in dict.fromkeys(found))
    return [text.removeprefix("typeinfo name for ") for text in texts_of_names]


def _address(binary: ElfBinary, row: int) -> int:
    """Return a symbol's address, or for an undefined one a unique negative number."""
    return binary.symbols.values[row] if binary.symbols.sections[row] else -row


def _read_relocations(memory: Memory, binary: ElfBinary) -> dict[int, int]:
    """Return the value that each Elf64_Rela gives its word. Other kinds keep it in the word."""
    image = Image(memory.file.stream, binary.path)
    values = dict(require_loadable(image))
    if binary.bits != 64 or tags.DT_RELA not in values:
        return {}
    size = values.get(tags.DT_RELASZ, 0)
    table = image.read_mapped(values[tags.DT_RELA], size, "relocation table")
    slots, infos, addends = (column(table, image.header, 8, offset, 24) for offset in (0, 8, 16))
    rows = range(1, len(binary.symbols.names))
    return {
        slot: addend + (_address(binary, info >> 32) if info >> 32 in rows else 0)
        for slot, info, addend in zip(slots, infos, addends, strict=True)
    }


def _msvc_classes(memory: Memory, binary: Binary, scopes: Sequence[Sequence[str]]) -> list[str]:
    """Follow base class arrays: each has a descriptor of the class, then those of its bases."""
    pointers = _Pointers(memory, 4, {})
    origin = memory.base if binary.bits == 64 else 0  # there, the words are offsets from the base
    before_name = 2 * binary.bits // 8
    names = [f".?A{key}{'@'.join(reversed(scope))}@@\0" for scope in scopes for key in "VU"]
    types = {at - before_name - origin for _, at in memory.find(name.encode() for name in names)}
    descriptors = {slot - origin for slot in pointers.to(types)}
    found = []
    for slot in pointers.to(descriptors):
        for distance in range(1, _MAX_MSVC_BASES):
            descriptor = origin + pointers.at(slot - 4 * distance)
            name = _text_at(memory, origin + pointers.at(descriptor) + before_name)
            if not name.startswith(".?A"):
                break
            if pointers.at(descriptor + 4) >= distance:  # the number of bases that it contains
                found.append("::".join(reversed(name[4:].removesuffix("@@").split("@"))))
    return found
