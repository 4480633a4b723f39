"""One pass over the scopes of a file's DWARF, to learn by their names which entries to decode.

The standard library, unnamed namespaces and the bodies of functions are stepped over. In a C++
program that is most of the data.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Sequence
from typing import NamedTuple

from symsim._formats.debug import dwarf_codes as dw
from symsim._formats.debug.dwarf_entries import Entry, Unit
from symsim._formats.debug.dwarf_files import read_source_files
from symsim._model.debug_info import Location, is_reserved_scope

_IN_CLASS = dw.CLASSES | dw.PARTS | dw.ARGUMENTS | {dw.TAG_SUBPROGRAM}
_DEFINITIONS = {
    dw.TAG_SUBPROGRAM: dw.AT_FRAME_BASE,
    dw.TAG_VARIABLE: dw.AT_LOCATION,
}  # and their signs
_IN_NAMESPACE = dw.CLASSES | {*_DEFINITIONS, dw.TAG_NAMESPACE, dw.TAG_BASE_TYPE, dw.TAG_TYPEDEF}
# Where GCC and Clang spell template arguments differently, and Clang's spelling.
_RESPELLINGS = {
    "long long unsigned int": "unsigned long long",
    "long unsigned int": "unsigned long",
    "short unsigned int": "unsigned short",
    "long int": "long",
    "short int": "short",
}
_RESPELLED = re.compile(rf"\b(?:{'|'.join(_RESPELLINGS)})\b| (?=[>*&])|(?<=\d)U?L{{0,2}}(?=[,>])")


class Members(NamedTuple):
    """The offsets of a class's parts, of its template arguments, and of its first function or 0."""

    parts: Sequence[int]
    arguments: Sequence[int]
    method: int


class Index:
    """The named types and the definitions of some units.

    ``names`` has the qualified name of each class or enum by its offset, outer ones first, and
    ``parents`` the class around a nested one. ``definitions`` are functions and variables.
    """

    def __init__(self, units: Sequence[Unit], wanted: Sequence[Entry]) -> None:
        """Index the units whose first entries are ``wanted``. References may lead to any."""
        self._units, self._starts = units, [unit.start for unit in units]
        self._files: dict[Unit, list[str]] = {}
        self._reserved: list[tuple[int, int, str]] = []
        self._typedefs: list[tuple[Unit, int, str]] = []
        self._unnamed: set[int] = set()
        self._members: dict[int, Members] = {}
        self.names: dict[int, str] = {}
        self.parents: dict[int, int] = {}
        self.definitions: list[tuple[Unit, int]] = []
        self.has_types = False
        for root in wanted:
            self._enter_namespace(root, "")
            self._name_by_typedefs()
            unit = root.unit
            if root.shape.has_children and unit.data[unit.last_list[1] : unit.end].strip(b"\0"):
                raise ValueError("a unit's entries end too early")

    def entry(self, offset: int) -> Entry:
        unit = self._units[bisect.bisect_right(self._starts, offset) - 1]
        if unit.root is None or not unit.root.offset < offset < unit.end:
            raise ValueError("a reference leads to no entry")
        return unit.entry(offset)

    def reserved_scope(self, offset: int) -> str | None:
        """Return the namespace or class of the standard library that holds an entry, if any."""
        place = bisect.bisect_left(self._reserved, (offset + 1,))
        return (
            self._reserved[place - 1][2]
            if place and offset < self._reserved[place - 1][1]
            else None
        )

    def locate(self, *entries: Entry) -> Location:
        """Return a place in the source. What the first entry leaves out, the next may have."""
        line, entry = 0, None
        for each in reversed(entries):
            line = each.number(dw.AT_DECL_LINE) or line
            entry = each if dw.AT_DECL_FILE in each.places else entry
        if entry is None or entry.unit.root is None:
            return Location()
        if entry.unit not in self._files:
            self._files[entry.unit] = read_source_files(entry.unit.root)
        return Location(self._files[entry.unit][entry.number(dw.AT_DECL_FILE)], line)

    def members(self, entry: Entry) -> Members:
        """Return the children of a class that bear on its layout."""
        if entry.offset not in self._members:
            self._enter_class(entry, "")
        return self._members[entry.offset]

    def _enter_namespace(self, scope: Entry, prefix: str) -> None:
        unit, reserved = scope.unit, None
        for offset, shape in scope.walk(_IN_NAMESPACE):
            if reserved:  # it ends, at the latest, where the next entry of interest starts
                self._reserved.append((reserved[0], offset, reserved[1]))
                reserved = None
            if shape.tag in _DEFINITIONS:
                if _DEFINITIONS[shape.tag] in shape.places:
                    self.definitions.append((unit, offset))
                continue
            self.has_types = True
            if shape.tag == dw.TAG_TYPEDEF:
                self._typedefs.append((unit, offset, prefix))
            elif shape.tag != dw.TAG_BASE_TYPE:
                name = name_of(entry := unit.entry(offset))
                if not prefix and is_reserved_scope(name):
                    reserved = (offset, name)
                elif shape.tag != dw.TAG_NAMESPACE:
                    self._add_class(entry, name and prefix + name, None)
                elif name:
                    self._enter_namespace(entry, f"{prefix}{name}::")
        if reserved:
            self._reserved.append((reserved[0], unit.end, reserved[1]))

    def _add_class(self, entry: Entry, name: str, parent: Entry | None) -> None:
        if declaration := entry.reference(dw.AT_SPECIFICATION):
            name = self.names.get(declaration, "")
        elif not (name or parent):
            self._unnamed.add(entry.offset)
        if name:
            self.names[entry.offset] = name
            if parent:
                self.parents[entry.offset] = parent.offset
            self._enter_class(entry, f"{name}::")

    def _enter_class(self, scope: Entry, prefix: str) -> None:
        """Without a prefix, the classes in it get no names."""
        parts, arguments, method = [], [], 0
        for offset, shape in scope.walk(_IN_CLASS):
            if shape.tag == dw.TAG_SUBPROGRAM:
                method = method or offset
                if dw.AT_VTABLE_SLOT in shape.places:
                    parts.append(offset)
            elif shape.tag in dw.PARTS:
                parts.append(offset)
            elif shape.tag in dw.ARGUMENTS:
                arguments.append(offset)
            elif prefix:
                name = name_of(entry := scope.unit.entry(offset))
                self._add_class(entry, name and prefix + name, scope)
        self._members[scope.offset] = Members(parts, arguments, method)

    def _name_by_typedefs(self) -> None:
        """In ``typedef struct { ... } T``, the class is T to the linker."""
        if self._unnamed:
            for unit, offset, prefix in self._typedefs:
                if (target := unit.reference_at(offset, dw.AT_TYPE)) in self._unnamed:
                    self._unnamed.remove(target)
                    self.names[target] = prefix + name_of(unit.entry(offset))
        self._typedefs.clear()
        self._unnamed.clear()


def name_of(entry: Entry) -> str:
    """Return an entry's own name, in one spelling as far as the compilers allow."""
    name = entry.text(dw.AT_NAME)
    if not name.isprintable() or (not name and dw.AT_NAME in entry.places):
        raise ValueError("a name is not text")
    if "<" not in name:
        return name
    return _RESPELLED.sub(lambda match: _RESPELLINGS.get(match[0], ""), name)


def linkage_name_of(entry: Entry) -> str:
    """Return an entry's mangled name; an empty one if it has none."""
    if dw.AT_LINKAGE_NAME in entry.places:
        return entry.text(dw.AT_LINKAGE_NAME)
    return entry.text(dw.AT_OLD_LINKAGE_NAME) if dw.AT_OLD_LINKAGE_NAME in entry.places else ""
