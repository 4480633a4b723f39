"""One pass over the scopes of a file's DWARF, to learn by their names which entries to decode.

The standard library, unnamed namespaces and the bodies of functions are stepped over. In a C++
program that is most of the data.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Sequence

from symsim._formats.debug import dwarf_codes as dw
from symsim._formats.debug.dwarf_entries import Entry, Unit
from symsim._formats.debug.dwarf_files import read_source_files
from symsim._model.debug_info import Location, is_reserved_scope

_IN_CLASS = dict.fromkeys(dw.CLASSES, 0)
_IN_NAMESPACE = _IN_CLASS | {
    dw.TAG_NAMESPACE: 0,
    dw.TAG_BASE_TYPE: 0,
    dw.TAG_TYPEDEF: dw.AT_TYPE,
    dw.TAG_SUBPROGRAM: dw.AT_FRAME_BASE,  # it has code
    dw.TAG_VARIABLE: dw.AT_LOCATION,
}
# Where GCC and Clang spell template arguments differently, and Clang's spelling.
_RESPELLINGS = {
    "long long unsigned int": "unsigned long long",
    "long unsigned int": "unsigned long",
    "short unsigned int": "unsigned short",
    "long int": "long",
    "short int": "short",
}
_RESPELLED = re.compile(rf"\b(?:{'|'.join(_RESPELLINGS)})\b| (?=[>*&])|(?<=\d)U?L{{0,2}}(?=[,>])")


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
        self.names: dict[int, str] = {}
        self.parents: dict[int, int] = {}
        self.definitions: list[int] = []
        self.has_types = False
        for root in wanted:
            self._enter(root, "", _IN_NAMESPACE)
            self._name_by_typedefs()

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
        line = next((e.number(dw.AT_DECL_LINE) for e in entries if dw.AT_DECL_LINE in e.places), 0)
        entry = next((e for e in entries if dw.AT_DECL_FILE in e.places), None)
        if entry is None or entry.unit.root is None:
            return Location()
        if entry.unit not in self._files:
            self._files[entry.unit] = read_source_files(entry.unit.root)
        return Location(self._files[entry.unit][entry.number(dw.AT_DECL_FILE)], line)

    def _enter(self, scope: Entry, prefix: str, wanted: dict[int, int]) -> None:
        unit, reserved = scope.unit, None
        for offset in unit.walk(scope.end, wanted) if scope.shape.has_children else ():
            if reserved:  # it ends, at the latest, where the next entry of interest starts
                self._reserved.append((reserved[0], abs(offset), reserved[1]))
                reserved = None
            if offset < 0:
                return
            tag = unit.tag_at(offset)
            if tag in (dw.TAG_SUBPROGRAM, dw.TAG_VARIABLE):
                self.definitions.append(offset)
            elif tag == dw.TAG_TYPEDEF:
                self._typedefs.append((unit, offset, prefix))
            elif tag == dw.TAG_BASE_TYPE:
                self.has_types = True
            else:
                entry, self.has_types = unit.entry(offset), True
                name = name_of(entry)
                if not prefix and is_reserved_scope(name):
                    reserved = (offset, name)
                elif tag != dw.TAG_NAMESPACE:
                    self._add_class(entry, name and prefix + name, scope)
                elif name:
                    self._enter(entry, f"{prefix}{name}::", _IN_NAMESPACE)

    def _add_class(self, entry: Entry, name: str, scope: Entry) -> None:
        if declaration := entry.reference(dw.AT_SPECIFICATION):
            name = self.names.get(declaration, "")
        elif not name and scope.tag not in dw.CLASSES:
            self._unnamed.add(entry.offset)
        if name:
            self.names[entry.offset] = name
            if scope.tag in dw.CLASSES:
                self.parents[entry.offset] = scope.offset
            if entry.tag != dw.TAG_ENUM:
                self._enter(entry, f"{name}::", _IN_CLASS)

    def _name_by_typedefs(self) -> None:
        """In ``typedef struct { ... } T``, the class is T to the linker."""
        for unit, offset, prefix in self._typedefs if self._unnamed else ():
            typedef = unit.entry(offset)
            if (target := typedef.reference(dw.AT_TYPE)) in self._unnamed:
                self._unnamed.remove(target)
                self.names[target] = prefix + name_of(typedef)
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
    return entry.text(dw.AT_LINKAGE_NAME) or entry.text(dw.AT_OLD_LINKAGE_NAME)
