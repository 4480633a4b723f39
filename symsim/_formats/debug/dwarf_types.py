"""Turns DWARF's entries for types into layouts that do not depend on the compiler."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator

from symsim._formats.debug import dwarf_codes as dw
from symsim._formats.debug.dwarf_entries import Entry, read_number
from symsim._formats.debug.dwarf_index import Index, linkage_name_of, name_of
from symsim._model.debug_info import POINTER, Layout, Part, spell_unnamed

LOCAL = ""  # among the types that another uses: one that no other source file can name

_ENCODINGS = {2: "bool", 3: "complex", 4: "float", 5: "int", 7: "uint", 0x10: "uint"}
_CHARACTERS = (6, 8)  # whether a plain char has a sign is the compiler's choice
# Template arguments that are the address of something, or have no name of their own.
_LOCAL_ARGUMENT = re.compile(r"[<, (]&\s?[\w(]|\((?:anonymous|lambda|unnamed)|<(?:lambda|unnamed)")
_OP_CONSTU, _OP_PLUS_UCONST = b"\x10", b"\x23"
_NOTHING: frozenset[str] = frozenset()


class Types:
    """Decodes the types of one file, each at most once."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self.spell = functools.cache(self._spell)
        self.uses = functools.cache(self._uses)
        self._argument_uses = functools.cache(self._find_argument_uses)

    def layout(self, entry: Entry) -> Layout | None:
        """Return a named class's layout; None if its name does not say which class it is."""
        name, members = self._index.names[entry.offset], self._index.members(entry)
        if self.is_local(entry.offset) or (members.arguments and not name.endswith(">")):
            return None  # the latter is Clang's -gsimple-template-names
        children, arguments = (list(map(entry.unit.entry, each)) for each in members[:2])
        size = entry.number(dw.AT_BYTE_SIZE)
        parts = tuple(self._parts(children, size))
        if entry.tag != dw.TAG_ENUM and any(
            part.kind == "member" and not 0 <= (part.position or 0) <= 8 * size for part in parts
        ):
            raise ValueError("a member lies outside its class")
        mangled = linkage_name_of(entry.unit.entry(members.method)) if members.method else ""
        # The name of a template<auto> leaves out the type of its argument.
        values = (a for a in arguments if a.tag == dw.TAG_VALUE_ARGUMENT)
        has_base = any(part.kind == "base" for part in parts)
        return Layout(
            name=name,
            variety=(*(self.spell(a.reference(dw.AT_TYPE)) for a in values), *_tag(name, mangled)),
            size=size,
            parts=parts,
            location=self._index.locate(entry),
            uses=self.all_uses(c for c in (*children, *arguments) if c.tag != dw.TAG_SUBPROGRAM),
            is_plain=not (members.method or has_base) and name.isidentifier(),
        )

    def is_local(self, offset: int) -> bool:
        """Tell an instance of a template whose arguments belong to one source file."""
        name, parent = self._index.names[offset], self._index.parents.get(offset)
        if "<" not in name:
            return False
        if _LOCAL_ARGUMENT.search(name) or (parent and self.is_local(parent)):
            return True
        return LOCAL in self._argument_uses(offset)

    def all_uses(self, entries: Iterable[Entry]) -> frozenset[str]:
        """Return the classes that the types of some members or template arguments mention."""
        found = _NOTHING
        for entry in entries:
            if entry.tag == dw.TAG_ARGUMENT_PACK:
                more = self.all_uses(entry.children(dw.ARGUMENTS))
            else:
                more = self.uses(entry.reference(dw.AT_TYPE))
            found = found | more if found and more else found or more
        return found

    def signature_uses(self, entry: Entry) -> frozenset[str]:
        """Return the classes that a function takes or returns, or that a variable's type has."""
        found = self.uses(entry.reference(dw.AT_TYPE))
        for offset, _ in entry.walk((dw.TAG_PARAMETER,)):
            more = self.uses(entry.unit.reference_at(offset, dw.AT_TYPE))
            found = found | more if found and more else found or more
        return found

    def _parts(self, children: Iterable[Entry], size: int) -> Iterator[Part]:
        """Leave out what compilers describe differently: the vtable pointer, and destructors."""
        for child in children:
            if child.get(dw.AT_ARTIFICIAL):
                continue
            name, kind = name_of(child), child.reference(dw.AT_TYPE)
            if child.tag == dw.TAG_ENUMERATOR:
                half = 1 << 8 * min(size or 4, 16) - 1  # compilers differ on the sign
                value = (child.number(dw.AT_CONST_VALUE) + half) % (2 * half) - half
                yield Part("enumerator", name, value)
            elif child.tag == dw.TAG_INHERITANCE:
                offset = None if child.get(dw.AT_VIRTUALITY) else _bit_offset(child)
                yield Part("base", "", offset, self.spell(kind))
            elif child.tag == dw.TAG_SUBPROGRAM:
                if not name.startswith("~"):
                    slot = _constant(child.get(dw.AT_VTABLE_SLOT))
                    name = "operator" if name.startswith("operator ") else name  # a conversion
                    yield Part("virtual function", name, slot)
            elif not child.get(dw.AT_DECLARATION):  # that is a static member
                width = child.number(dw.AT_BIT_SIZE)
                spelled = f"{width}-bit field" if width else self.spell(kind)
                if name or not width:
                    yield Part("member", name, _bit_offset(child), spelled)

    def _spell(self, offset: int) -> str:
        if not offset:
            return "void"
        entry = self._index.entry(offset)
        size, inner = entry.number(dw.AT_BYTE_SIZE), entry.reference(dw.AT_TYPE)
        if entry.tag in dw.POINTERS:
            return POINTER
        if entry.tag == dw.TAG_MEMBER_POINTER:
            return "member pointer"
        if entry.tag == dw.TAG_BASE_TYPE:
            encoding = entry.number(dw.AT_ENCODING)
            kind = _ENCODINGS.get(encoding, "value")
            return "char" if encoding in _CHARACTERS else f"{kind}{8 * size}"
        if entry.tag == dw.TAG_ARRAY:
            ranges = entry.children((dw.TAG_SUBRANGE,))
            element, bracket, rest = self.spell(inner).partition("[")
            return element + "".join(f"[{_length(each)}]" for each in ranges) + bracket + rest
        if entry.tag not in dw.CLASSES:
            return self.spell(inner) if inner else POINTER  # the type of nullptr has no inner one
        if name := self._index.names.get(offset):
            return name
        if not (name := name_of(entry)):
            return spell_unnamed(size, self._parts(entry.children(dw.PARTS), size))
        return f"std::{name}" if self._index.reserved_scope(offset) == "std" else name

    def _uses(self, offset: int) -> frozenset[str]:
        """Look through pointers, typedefs and template arguments, as far as the next classes."""
        if not offset:
            return _NOTHING
        if name := self._index.names.get(offset):
            arguments = self._argument_uses(offset) if "<" in name else _NOTHING
            return arguments | {LOCAL if self.is_local(offset) else name}
        entry = self._index.entry(offset)
        if entry.tag == dw.TAG_FUNCTION_TYPE:
            return self.signature_uses(entry)
        if entry.tag not in dw.CLASSES:
            return self.uses(entry.reference(dw.AT_TYPE))
        if self._index.reserved_scope(offset):
            return self._argument_uses(offset)
        members = () if dw.AT_NAME in entry.places else entry.children((dw.TAG_MEMBER,))
        return self.all_uses(members) | {LOCAL}

    def _find_argument_uses(self, offset: int) -> frozenset[str]:
        entry = self._index.entry(offset)
        return self.all_uses(map(entry.unit.entry, self._index.members(entry).arguments))


def _tag(name: str, mangled_method: str) -> list[str]:
    """Return a class's ABI tag, which only the mangled names of its members show."""
    own = name.partition("<")[0].rpartition("::")[2]
    match = re.match(r"B(\d{1,3})(.*)", mangled_method.partition(f"{len(own)}{own}")[2])
    return [match[2][: int(match[1])]] if match else []


def _constant(value: int | bytes | None) -> int:
    """Return a number, which may be written as an expression of one operation."""
    if isinstance(value, bytes):
        return read_number(value, 1)[0] if value[:1] in (_OP_CONSTU, _OP_PLUS_UCONST) else 0
    return value or 0


def _bit_offset(member: Entry) -> int:
    start = 8 * _constant(member.get(dw.AT_MEMBER_LOCATION))
    if dw.AT_BIT_OFFSET not in member.places:
        return start + member.number(dw.AT_DATA_BIT_OFFSET)
    # Before version 4 it counts from the top bit of the storage, and may be negative.
    from_top = (member.number(dw.AT_BIT_OFFSET) + (1 << 63)) % (1 << 64) - (1 << 63)
    if member.unit.encoding.byte_order == "big":
        return start + from_top
    return start + 8 * member.number(dw.AT_BYTE_SIZE) - from_top - member.number(dw.AT_BIT_SIZE)


def _length(subrange: Entry) -> int:
    if dw.AT_UPPER_BOUND in subrange.places:
        return (subrange.number(dw.AT_UPPER_BOUND) + 1) % (1 << 32)  # -1 is the bound of T[0]
    return subrange.number(dw.AT_COUNT)
