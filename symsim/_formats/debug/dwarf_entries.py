"""The units of .debug_info and their entries, by "DWARF Debugging Information Format", version 5.

An entry is a number that picks an abbreviation, followed by values in the forms that the
abbreviation lists. Most entries are only stepped over, so each abbreviation is turned once into a
few steps, and a run of values of fixed size is one step. Versions 2 to 4 differ only in headers.

Damage raises ``ValueError``, ``LookupError`` or ``struct.error``, for the caller to convert.
"""

from __future__ import annotations

import functools
import re
import struct
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

AT_SIBLING, AT_STR_OFFSETS_BASE = 0x01, 0x72
UT_COMPILE, UT_TYPE, UT_PARTIAL = 1, 2, 3

FORM_STRING, FORM_STRP, FORM_LINE_STRP = 0x08, 0x0E, 0x1F
_FORM_REF_ADDR, _FORM_REF4, _FORM_FLAG_PRESENT, _FORM_IMPLICIT_CONST = 0x10, 0x13, 0x19, 0x21
_UNIT_REFERENCES = frozenset(range(0x11, 0x16))  # DW_FORM_ref1 to DW_FORM_ref_udata
_STRING_INDEXES = frozenset((0x1A, 0x25, 0x26, 0x27, 0x28))  # DW_FORM_strx and strx1 to strx4
# Section 7.5.6. A form of fixed size has its code for ``struct``; A is an address, O an offset.
_FIXED = {
    form: code
    for code, forms in {
        "B": (0x0B, 0x0C, 0x11, 0x25, 0x29),
        "H": (0x05, 0x12, 0x26, 0x2A),
        "3s": (0x27, 0x2B),
        "I": (0x06, 0x13, 0x1C, 0x28, 0x2C),
        "Q": (0x07, 0x14, 0x20, 0x24),
        "16s": (0x1E,),
        "A": (0x01,),
        "O": (0x0E, 0x10, 0x17, 0x1D, 0x1F, 0x1F20, 0x1F21),
    }.items()
    for form in forms
}
# How any other ends: a LEB128 number, a zero byte, or after as many bytes as its start says.
_END, _UNSIGNED, _SIGNED, _TEXT, _BLOCK = range(0, -5, -1)
_VARIABLE = {
    **dict.fromkeys((0x0F, 0x15, 0x1A, 0x1B, 0x22, 0x23, 0x1F01, 0x1F02), _UNSIGNED),
    0x0D: _SIGNED,
    FORM_STRING: _TEXT,
    0x09: _BLOCK,
    0x18: _BLOCK,
    0x0A: 1,
    0x03: 2,
    0x04: 4,  # the width of a block's length
}
_NUMBER = rb"[\x80-\xff]{0,18}[\0-\x7f]"
_DECLARATION = re.compile(rb"(%b)(%b[\0\1](?:(?!\0)%b(?:!%b|%b))*+)\0\0" % ((_NUMBER,) * 5))
_STRING_SECTIONS = {FORM_STRP: "str", FORM_LINE_STRP: "line_str"}
_MAX_ATTRIBUTES, _MAX_STRING = 256, 1 << 20


class Encoding(NamedTuple):
    """What decides the size of a form in one unit."""

    byte_order: Literal["little", "big"]
    version: int
    offset_size: int
    address_size: int


def read_number(data: bytes, at: int, signed: bool = False) -> tuple[int, int]:
    """Return a LEB128 number, and the position after it."""
    if not signed:  # nearly all have one byte or two
        if (low := data[at]) < 0x80:
            return low, at + 1
        if (high := data[at + 1]) < 0x80:
            return low & 0x7F | high << 7, at + 2
    value = shift = 0
    while (byte := data[at]) & 0x80:
        value, shift, at = value | (byte & 0x7F) << shift, shift + 7, at + 1
        if shift > 128:
            raise ValueError("a number has no end")
    value |= byte << shift
    return value - (0x80 << shift if signed and byte & 0x40 else 0), at + 1


class Abbreviation:
    """The shape of some entries. ``places`` has each attribute's index among the values."""

    def __init__(
        self, tag: int, has_children: bool, rows: list[tuple[int, int, int]], encoding: Encoding
    ) -> None:
        """Each row is an attribute, its form, and its value if the form stores none."""
        self.tag, self.has_children, self.order = tag, has_children, encoding.byte_order
        stored = [row for row in rows if row[1] not in (_FORM_FLAG_PRESENT, _FORM_IMPLICIT_CONST)]
        implied = [row for row in rows if row not in stored]
        self.places = {row[0]: place for place, row in enumerate(stored + implied)}
        self.forms = {attribute: form for attribute, form, _ in rows}
        self.constants = tuple(row[2] for row in implied)
        codes = {"A": encoding.address_size, "O": encoding.offset_size}
        self.steps: list[tuple[struct.Struct, int]] = []
        run = prefix = "<" if encoding.byte_order == "little" else ">"
        self.fixed_references: dict[int, int] = {}  # those at a known distance from the start
        for attribute, form, _ in stored:
            if form == _FORM_REF4 and not self.steps:
                self.fixed_references[attribute] = struct.calcsize(run)
            if code := _FIXED.get(form):
                code = "A" if form == _FORM_REF_ADDR and encoding.version == 2 else code
                run += {2: "H", 4: "I", 8: "Q"}[codes[code]] if code in codes else code
            else:
                self.steps.append((struct.Struct(run), _VARIABLE[form]))
                run = prefix
        self.steps.append((struct.Struct(run), _END))
        self.size = -1 if self.steps[1:] else self.steps[0][0].size
        # Clang's variables and parameters start with their location, and the rest is fixed.
        is_variable = [(run.size, kind) for run, kind in self.steps[:-1]] == [(0, _BLOCK)]
        self.after_block = 1 + self.steps[1][0].size if is_variable else 0
        # GCC ends an entry with a reference to the next, which saves a walk through its children.
        self.has_sibling = bool(stored) and stored[-1][:2] == (AT_SIBLING, _FORM_REF4)
        self.word = struct.Struct(prefix + "I").unpack_from

    def read(self, data: bytes, at: int) -> tuple[tuple[Any, ...], int]:
        """Return the values that start at a position, and the position after them."""
        if self.size >= 0:
            return self.steps[0][0].unpack_from(data, at) + self.constants, at + self.size
        values: tuple[Any, ...] = ()
        for run, kind in self.steps:
            values += run.unpack_from(data, at)
            at += run.size
            if kind == _END:
                break
            if kind == _TEXT:
                end = data.index(0, at)
                values, at = (*values, data[at:end]), end + 1
            elif kind == _BLOCK and data[at] < 0x80:
                end = at + 1 + data[at]
                values, at = (*values, data[at + 1 : end]), end
            elif kind in (_UNSIGNED, _SIGNED):
                number, at = read_number(data, at, kind == _SIGNED)
                values += (number,)
            else:
                if kind == _BLOCK:
                    size, at = read_number(data, at)
                else:
                    size, at = int.from_bytes(data[at : at + kind], self.order), at + kind
                values, at = (*values, data[at : at + size]), at + size
        return values + self.constants, at

    def skip(self, data: bytes, at: int) -> int:
        """Return the position after the values. The usual cases take no decoding."""
        start = at
        for run, kind in self.steps:
            at += run.size
            if kind == _END:
                break
            if kind == _TEXT:
                at = data.index(0, at) + 1
            elif kind in (_UNSIGNED, _SIGNED):
                while data[at] & 0x80:
                    at += 1
                at += 1
            elif kind == _BLOCK and data[at] < 0x80:
                at += 1 + data[at]
            else:
                return self.read(data, start)[1]
        return at


@functools.lru_cache(maxsize=8192)
def _parse_abbreviation(text: bytes, encoding: Encoding) -> Abbreviation:
    tag, at = read_number(text, 0)
    has_children, at = bool(text[at]), at + 1
    rows: list[tuple[int, int, int]] = []
    while at < len(text):
        attribute, at = read_number(text, at)
        form, at = read_number(text, at)
        value, at = read_number(text, at, True) if form == _FORM_IMPLICIT_CONST else (1, at)
        rows.append((attribute, form, value))
        if len(rows) > _MAX_ATTRIBUTES:
            raise ValueError("an abbreviation has no end")
    return Abbreviation(tag, has_children, rows, encoding)


class Sections:
    """The sections of one file, by their names after ``.debug_``."""

    def __init__(self, contents: Mapping[str, bytes], byte_order: Literal["little", "big"]) -> None:
        self.contents, self.byte_order = contents, byte_order
        self._tables: dict[tuple[int, Encoding], dict[int, Abbreviation]] = {}
        self._budget = 4 * len(contents["abbrev"])  # units may share a table, but not parts of one

    def number(self, section: str, at: int, size: int) -> int:
        data = self.contents[section][at : at + size]
        if len(data) < size:
            raise ValueError(f"an offset lies outside .debug_{section}")
        return int.from_bytes(data, self.byte_order)

    def length(self, section: str, at: int) -> tuple[int, int, int]:
        """Read a unit's length. Return the size of its offsets, and where it goes on and ends."""
        length, size, at = self.number(section, at, 4), 4, at + 4
        if length == 0xFFFFFFFF:
            length, size, at = self.number(section, at, 8), 8, at + 8
        if at + length > len(self.contents[section]):
            raise ValueError(f"a unit runs past the end of .debug_{section}")
        return size, at, at + length

    def abbreviations(self, at: int, encoding: Encoding) -> Mapping[int, Abbreviation]:
        if (table := self._tables.get((at, encoding))) is None:
            table = self._tables[at, encoding] = {}
            data = self.contents["abbrev"]
            while data[at]:
                match = _DECLARATION.match(data, at)
                self._budget -= len(match[0]) if match else 0
                if match is None or self._budget < 0:
                    raise ValueError("an abbreviation is malformed")
                table[read_number(match[1], 0)[0]] = _parse_abbreviation(match[2], encoding)
                at = match.end()
        return table

    def units(self) -> Iterator[Unit]:
        start = 0
        while start < len(self.contents["info"]):
            yield (unit := Unit(self, start))
            start = unit.end


class Unit:
    """One unit. ``root`` is its first entry; None for any type but a full or a partial unit."""

    def __init__(self, sections: Sections, start: int) -> None:
        self.sections, self.data, self.start = sections, sections.contents["info"], start
        size, at, self.end = sections.length("info", start)
        number = functools.partial(sections.number, "info")
        version = number(at, 2)
        if not 2 <= version <= 5:
            raise ValueError(f"a unit has the unknown version {version}")
        if version == 5:
            self.type, address, table = number(at + 2, 1), number(at + 3, 1), number(at + 4, size)
        else:
            self.type, table, address = UT_COMPILE, number(at + 2, size), number(at + 2 + size, 1)
        self.encoding = Encoding(sections.byte_order, version, size, address)
        self.root: Entry | None = None
        self.last_list = (0, 0)  # where the list that was last walked to its end starts and ends
        if self.type in (UT_COMPILE, UT_PARTIAL):
            self._table = sections.abbreviations(table, self.encoding)
            self.root = self.entry(at + size + (4 if version == 5 else 3))

    def entry(self, offset: int) -> Entry:
        code = self.data[offset]
        shape, at = (self._table[code], offset + 1) if code < 0x80 else self.shape_at(offset)
        values, end = shape.read(self.data, at)
        return Entry(self, offset, shape, values, end)

    def shape_at(self, offset: int) -> tuple[Abbreviation, int]:
        """Return an entry's abbreviation, and where its values start."""
        code = self.data[offset]
        if code < 0x80:
            return self._table[code], offset + 1
        code, at = read_number(self.data, offset)
        return self._table[code], at

    def reference_at(self, offset: int, attribute: int) -> int:
        """Return what ``Entry.reference`` would. As a rule, that takes decoding no other value."""
        shape, at = self.shape_at(offset)
        if attribute not in shape.places:
            return 0
        if (place := shape.fixed_references.get(attribute)) is None:
            return self.entry(offset).reference(attribute)
        return self.start + int(shape.word(self.data, at + place)[0])

    def walk(self, at: int, wanted: Container[int]) -> Iterator[tuple[int, Abbreviation]]:
        """Yield the offset and shape of each entry with a wanted tag, in the list at a position.

        Their children are stepped over. That is free if the caller has walked them meanwhile.
        """
        data, table, depth, first, end = self.data, self._table, 0, at, self.end
        while at < end:
            offset, code = at, data[at]
            at += 1
            if not code:
                if not depth:
                    self.last_list = (first, at)
                    return
                depth -= 1
                continue
            if code & 0x80:
                code, at = read_number(data, offset)
            shape = table[code]
            if shape.size >= 0:
                at += shape.size
            elif shape.after_block and data[at] < 0x80:
                at += data[at] + shape.after_block
            else:
                at = shape.skip(data, at)
            if not depth and shape.tag in wanted:
                yield offset, shape
                if self.last_list[0] == at and shape.has_children:
                    following = self.last_list[1]
                    if shape.has_sibling and following != self.start + shape.word(data, at - 4)[0]:
                        raise ValueError("an entry's children do not end at its sibling")
                    at = following
                    continue
            if shape.has_sibling:
                following = self.start + shape.word(data, at - 4)[0]
                if following < at:
                    raise ValueError("an entry's sibling comes before it")
                at = following
            elif shape.has_children:
                depth += 1
        raise ValueError("a list of entries has no end")

    def text(self, form: int, value: Any) -> str:
        """Return the string that a value of some form stands for."""
        if form in _STRING_INDEXES:
            index = value if type(value) is int else int.from_bytes(value, self.encoding.byte_order)
            base, offset = self._string_offsets
            at = base + index * offset.size
            form, (value,) = (
                FORM_STRP,
                offset.unpack_from(self.sections.contents["str_offsets"], at),
            )
        if form != FORM_STRING:
            strings = self.sections.contents[_STRING_SECTIONS[form]]
            value = strings[value : strings.index(0, value, value + _MAX_STRING)]
        return str(value, "utf-8", "surrogateescape")

    @functools.cached_property
    def _string_offsets(self) -> tuple[int, struct.Struct]:
        """Where the unit's part of .debug_str_offsets starts, and how to read an item."""
        order = "<" if self.encoding.byte_order == "little" else ">"
        base = self.root.number(AT_STR_OFFSETS_BASE) if self.root else 0
        return base, struct.Struct(order + ("I" if self.encoding.offset_size == 4 else "Q"))


class Entry:
    """One entry. An attribute that it lacks reads as 0, an empty string or None."""

    __slots__ = ("end", "offset", "places", "shape", "tag", "unit", "values")

    def __init__(
        self, unit: Unit, offset: int, shape: Abbreviation, values: tuple[Any, ...], end: int
    ) -> None:
        self.unit, self.offset, self.shape, self.values, self.end = unit, offset, shape, values, end
        self.tag, self.places = shape.tag, shape.places

    def get(self, attribute: int) -> int | bytes | None:
        place = self.places.get(attribute)
        return None if place is None else self.values[place]

    def number(self, attribute: int) -> int:
        place = self.places.get(attribute)
        return 0 if place is None or type(value := self.values[place]) is not int else value

    def text(self, attribute: int) -> str:
        place = self.places.get(attribute)
        return (
            "" if place is None else self.unit.text(self.shape.forms[attribute], self.values[place])
        )

    def reference(self, attribute: int) -> int:
        """Return the offset in .debug_info of the entry that an attribute refers to."""
        place = self.places.get(attribute)
        if place is None:
            return 0
        form, value = self.shape.forms[attribute], self.values[place]
        if form in _UNIT_REFERENCES:
            return self.unit.start + int(value)
        if form != _FORM_REF_ADDR:
            raise ValueError("a reference has the wrong form")
        return int(value)

    def walk(self, wanted: Container[int]) -> Iterable[tuple[int, Abbreviation]]:
        """Return the offsets and shapes of the children with some tags."""
        return self.unit.walk(self.end, wanted) if self.shape.has_children else ()

    def children(self, wanted: Container[int]) -> list[Entry]:
        return [self.unit.entry(offset) for offset, _ in self.walk(wanted)]
