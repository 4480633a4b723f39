"""CodeView's type records, of a PDB or of an object's .debug$T, as layouts.

The records are those of Microsoft's cvinfo.h, which LLVM's "CodeView Type Records" describes. A
type's index is its place in the stream, counted from 0x1000; lower ones are built in.

Damage raises ``ValueError``, ``LookupError`` or ``struct.error``, for the caller to convert.
"""

from __future__ import annotations

import functools
import re
import struct
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from symsim._model.debug_info import (
    POINTER,
    Layout,
    Location,
    Part,
    is_reserved_scope,
    spell_unnamed,
)

FIRST_INDEX = 0x1000
_MODIFIER, _POINTER, _PROCEDURE, _ARGUMENTS, _BITFIELD = 0x1001, 0x1002, 0x1008, 0x1201, 0x1205
_ARRAY, _UNION, _ENUM = 0x1503, 0x1506, 0x1507
_FUNCTION_ID, _SOURCE_LINE, _MODULE_SOURCE_LINE = 0x1601, 0x1606, 0x1607
_BASE, _VIRTUAL_BASE, _CONTINUATION, _ENUMERATOR = 0x1400, 0x1401, 0x1404, 0x1502
_MEMBER, _OVERLOADS, _METHOD = 0x150D, 0x150F, 0x1511
# The fields of a record, as ``struct`` spells them; # is a number of variable size, $ a name.
_CLASSES = {**dict.fromkeys((0x1504, 0x1505, 0x1519), "HHIII#$"), _UNION: "HHI#$", _ENUM: "HHII$"}
_FIELDS = {
    _BASE: "HI#",
    _VIRTUAL_BASE: "HII##",
    0x1402: "HII##",
    _ENUMERATOR: "H#$",
    _MEMBER: "HI#$",
    _METHOD: "HI",
    **dict.fromkeys((_CONTINUATION, 0x1409, 0x140A), "HI"),  # a vtable pointer, a friend
    **dict.fromkeys((_OVERLOADS, 0x150C, 0x150E, 0x1510, 0x1512), "HI$"),  # static, nested
}
_NUMBERS = dict(
    zip((0x8000, 0x8001, 0x8002, 0x8003, 0x8004, 0x8009, 0x800A), "bhHiIqQ", strict=True)
)
_IS_DECLARATION, _IS_IN_FUNCTION, _HAS_UNIQUE_NAME = 0x80, 0x100, 0x200
_BUILT_IN_INDEXES = {
    "void": (0x03,),
    "bool8": (0x30,),
    "char": (0x10, 0x20, 0x68, 0x69, 0x70, 0x7C),
    "int16": (0x11, 0x72),
    "uint16": (0x21, 0x71, 0x73, 0x7A),
    "int32": (0x08, 0x12, 0x74),
    "uint32": (0x22, 0x75, 0x7B),
    "int64": (0x13, 0x76),
    "uint64": (0x23, 0x77),
    "float32": (0x40,),
    "float64": (0x41,),
}
_BUILT_IN = {index: name for name, indexes in _BUILT_IN_INDEXES.items() for index in indexes}
# In a decorated name: an unnamed namespace, a function's scope, a lambda, an address.
_LOCAL = re.compile(r"\?A0x|\?(?:\d|[A-P]+@)\?\?|<lambda|<unnamed|\$[1E]\?|^\?\?@")
_UNNAMED = re.compile(r"<(?:unnamed|anonymous)-[^<>]*>$")
_NOTHING: frozenset[str] = frozenset()


def split_records(data: bytes, at: int = 0) -> Iterator[tuple[int, int, bytes]]:
    """Yield the kind of each type or symbol record, and the position and bytes of its fields."""
    while at + 4 <= len(data):
        size, kind = struct.unpack_from("<HH", data, at)
        if size < 2 or at + 2 + size > len(data):
            raise ValueError("a record runs past the end of its stream")
        yield kind, at + 4, data[at + 4 : at + 2 + size]
        at += 2 + size


def unpack(fields: str, data: bytes, at: int = 0) -> tuple[list[Any], int]:
    """Return some fields of a record, and the position after them."""
    fixed = fields.rstrip("#$")
    values, at = list(struct.unpack_from(f"<{fixed}", data, at)), at + struct.calcsize(f"<{fixed}")
    for field in fields[len(fixed) :]:
        if field == "$":
            end = data.index(0, at)
            values, at = [*values, data[at:end].decode("utf-8", "surrogateescape")], end + 1
        else:
            number, at = unpack("H", data, at)
            if number[0] >= 0x8000:
                number, at = unpack(_NUMBERS[number[0]], data, at)
            values += number
    return values, at


class _Class(NamedTuple):
    """The head of a class, union or enum. ``unique`` is its decorated name; Clang's C has none."""

    name: str
    unique: str
    flags: int
    fields: int
    size: int


class Types:
    """A stream of type records. ``word`` is the size of a pointer."""

    def __init__(self, data: bytes, word: int) -> None:
        self.records = [(kind, fields) for kind, _, fields in split_records(data)]
        self._word = word
        self.spell = functools.cache(self._spell)
        self.uses = functools.cache(self._uses)
        self._classes = {
            index: _read_class(kind, fields)
            for index, (kind, fields) in enumerate(self.records, FIRST_INDEX)
            if kind in _CLASSES
        }
        defined = (each for each in self._classes.values() if each.fields and each.unique)
        self._unnamed = {each.unique: each for each in defined if _UNNAMED.search(each.name)}

    def layouts(self, locations: Mapping[int, Location]) -> Iterator[Layout]:
        """Yield the definitions of the types that other source files can name."""
        for index, (name, unique, flags, fields, size) in self._classes.items():
            if flags & (_IS_DECLARATION | _IS_IN_FUNCTION) or not (unique and fields):
                continue
            if is_reserved_scope(name.partition("::")[0]) or _LOCAL.search(unique):
                continue
            rows = list(self._fields(fields))
            has_code = any(row[0] in (_METHOD, _OVERLOADS, _BASE, _VIRTUAL_BASE) for row in rows)
            yield Layout(
                name=name,
                variety=(unique[4:],),  # less the letter that tells a struct from a class
                size=size,
                parts=tuple(self._parts(rows, size)),
                location=locations.get(index, Location()),
                uses=self._member_uses(rows),
                is_plain=name.isidentifier() and not has_code,
            )

    def locations(self, strings: bytes = b"") -> dict[int, Location]:
        """Return where each type is defined. A PDB says so in a stream of its own, the IPI."""
        found = {}
        for kind, fields in self.records:
            if kind in (_SOURCE_LINE, _MODULE_SOURCE_LINE):
                index, file, line = struct.unpack_from("<III", fields)
                if kind == _SOURCE_LINE:
                    found[index] = Location(unpack("I$", self._record(file)[1])[0][1], line)
                else:
                    found[index] = Location(unpack("$", strings, file)[0][0], line)
        return found

    def _record(self, index: int) -> tuple[int, bytes]:
        if index < FIRST_INDEX:
            raise ValueError("a record refers to no record")
        return self.records[index - FIRST_INDEX]

    def _fields(self, index: int) -> Iterator[list[Any]]:
        """Yield each field's kind and values. A method's are its vtable offset and its name."""
        data, at = self._record(index)[1], 0
        while at < len(data):
            if data[at] >= 0xF0:  # padding
                at += 1
                continue
            kind = int.from_bytes(data[at : at + 2], "little")
            values, at = unpack(_FIELDS[kind], data, at + 2)
            if kind == _METHOD:
                more, at = unpack("I$" if _takes_slot(values[0]) else "$", data, at)
                values += more
            if kind == _CONTINUATION:
                yield from self._fields(values[1])
                return
            yield [kind, *values]

    def _parts(self, rows: list[list[Any]], size: int) -> Iterator[Part]:
        for kind, _, index, *rest in rows:
            if kind == _ENUMERATOR:
                half = 1 << 8 * size - 1  # compilers differ on the sign
                yield Part("enumerator", rest[0], (index + half) % (2 * half) - half)
            elif kind in (_BASE, _VIRTUAL_BASE):
                yield Part("base", "", 8 * rest[0] if kind == _BASE else None, self.spell(index))
            elif kind == _MEMBER:
                is_field = index >= FIRST_INDEX and self._record(index)[0] == _BITFIELD
                width, shift = unpack("IBB", self._record(index)[1])[0][1:] if is_field else (0, 0)
                spelled = f"{width}-bit field" if width else self.spell(index)
                yield Part("member", rest[1], 8 * rest[0] + shift, spelled)
            elif kind in (_METHOD, _OVERLOADS) and not rest[-1].startswith(("~", "__")):
                offsets = self._slots(index) if kind == _OVERLOADS else rest[:-1]
                name = "operator" if rest[-1].startswith("operator ") else rest[-1]
                yield from (Part("virtual function", name, n // self._word) for n in offsets)

    def _slots(self, overloads: int) -> list[int]:
        data, at, offsets = self._record(overloads)[1], 0, []
        while at < len(data):
            values, at = unpack("HHII" if _takes_slot(data[at]) else "HHI", data, at)
            offsets += values[3:]
        return offsets

    def _spell(self, index: int) -> str:
        if index < FIRST_INDEX:
            return POINTER if index >> 8 else _BUILT_IN.get(index, f"built-in type {index:#x}")
        if found := self._classes.get(index):
            if not _UNNAMED.search(found.name):
                return found.name
            # A member refers to a declaration, and the definition follows under the same name.
            whole = found if found.fields else self._unnamed.get(found.unique, found)
            rows = list(self._fields(whole.fields)) if whole.fields else []
            return spell_unnamed(whole.size, self._parts(rows, whole.size))
        kind, fields = self._record(index)
        if kind == _MODIFIER:
            return self.spell(unpack("I", fields)[0][0])
        if kind == _ARRAY:
            element, _, size = unpack("II#", fields)[0]
            return f"{self.spell(element).partition('[')[0]}[{size} bytes]"
        return POINTER

    def _uses(self, index: int) -> frozenset[str]:
        """Look through pointers, arrays and signatures, as far as the next classes."""
        if index < FIRST_INDEX:
            return _NOTHING
        if found := self._classes.get(index):  # only its name shows a template's arguments
            return frozenset((found.name, *re.findall(r"(?<=[<,])[\w:]+", found.name)))
        kind, fields = self._record(index)
        words = struct.unpack_from(f"<{len(fields) // 4}I", fields)
        inner = {
            **dict.fromkeys((_MODIFIER, _POINTER, _ARRAY), words[:1]),
            _PROCEDURE: words[:3:2],
            _ARGUMENTS: words[1:],
            _FUNCTION_ID: words[1:2],
        }
        return _NOTHING.union(*map(self.uses, inner.get(kind, ())))

    def _member_uses(self, rows: list[list[Any]]) -> frozenset[str]:
        held = (row[2] for row in rows if row[0] in (_MEMBER, _BASE, _VIRTUAL_BASE))
        return _NOTHING.union(*map(self.uses, held))


def _read_class(kind: int, fields: bytes) -> _Class:
    values, at = unpack(_CLASSES[kind], fields)
    flags, name = values[1], values[-1].replace(" >", ">")
    unique = unpack("$", fields, at)[0][0] if flags & _HAS_UNIQUE_NAME else ""
    if kind != _ENUM:
        return _Class(name, unique, flags, values[2], values[-2])
    bits = re.search(r"\d+$", _BUILT_IN.get(values[2], ""))
    return _Class(name, unique, flags, values[3], int(bits[0]) // 8 if bits else 1)


def _takes_slot(attributes: int) -> bool:
    """Tell a virtual function that overrides none."""
    return attributes >> 2 & 7 in (4, 6)
