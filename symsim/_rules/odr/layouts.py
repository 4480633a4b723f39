"""Finds the types that have two layouts, and the symbols through which the two meet."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Literal, NamedTuple

import attrs

from symsim._demangle import demangle
from symsim._demangle.predicates import CPP_PREFIXES, is_standard
from symsim._model.debug_info import CompileUnit, Layout, Part
from symsim._model.faults import EFFECTS, Effect
from symsim._model.paths import base_name
from symsim._rules.odr.holders import Holder, Scene

MAX_LAYOUTS = 8  # of one name
MAX_SYMBOLS = 50  # kept for one type
_MAX_DEMANGLED = 2_000
_SPELLING_NOISE = re.compile(r"\b(?:class|struct|union|enum) |\[abi:\w+\]|(?<=\W) | (?=\W)")
_SYSTEM_HEADERS = "/usr/include/"
# Microsoft's libraries are built with other releases of these headers than the user has.
_MICROSOFT_HEADERS = re.compile(
    r"(?i)\\(?:Windows Kits|Microsoft Visual Studio|vctools|minkernel)\b"
)

# bound    a symbol that both sides bind alike takes or holds the type
# held     such a symbol leads to it through a pointer
# opened   a plug-in exports such a symbol, which its host may look up
# linked   no symbol shows it, but both are in one library or program
# apart    nothing suggests that they meet
Contact = Literal["bound", "held", "opened", "linked", "apart"]


class Side(NamedTuple):
    """One definition of a type, and where it was compiled."""

    layout: Layout
    holder: Holder
    unit: CompileUnit


@attrs.frozen(kw_only=True)
class LayoutConflict:
    """Two layouts of one name. ``parts`` is the first difference; both are None for the size."""

    sides: tuple[Side, Side]
    parts: tuple[Part | None, Part | None]
    is_compatible: bool
    contact: Contact
    symbols: Sequence[str] = ()

    @property
    def name(self) -> str:
        return self.sides[0].layout.name

    @property
    def effect(self) -> Effect:
        if self.is_compatible or self.contact == "apart":
            return "harmless"
        return "broken" if self.contact == "bound" else "risky"


class Layouts:
    """The types of a scene."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._bindings = functools.cache(self._join_bindings)
        self._reach = functools.cache(self._find_reach)
        kinds: dict[object, dict[object, list[Side]]] = {}
        for holder in scene.holders:
            for layout, unit in holder.info.layouts.items():
                shapes = kinds.setdefault((layout.name, layout.variety), {})
                shapes.setdefault((layout.size, layout.parts), []).append(
                    Side(layout, holder, unit)
                )
        self._rivals = [
            (one, other, parts)
            for shapes in kinds.values()
            for one, other in itertools.combinations(list(shapes.values())[:MAX_LAYOUTS], 2)
            if (parts := _first_difference(one[0], other[0]))
        ]

    def conflicts(self) -> list[LayoutConflict]:
        """Return the worst conflict for each name, unless it only follows from another."""
        worst: dict[str, LayoutConflict] = {}
        found = (self._weigh(*rivals) for rivals in self._rivals)
        for conflict in sorted(found, key=lambda conflict: EFFECTS.index(conflict.effect)):
            worst.setdefault(conflict.name, conflict)
        return [each for each in worst.values() if not _follows_from(each, worst)]

    def involves(self, symbol: str, name: str) -> bool:
        """Tell whether a function or a variable leads to the type with some name."""
        return bool(self._leading_to([symbol], self._reach(name)))

    def _weigh(
        self, ones: Sequence[Side], others: Sequence[Side], parts: tuple[Part | None, Part | None]
    ) -> LayoutConflict:
        contact, sides, symbols = self._find_contact(ones, others)
        is_compatible = _is_compatible(sides[0].layout, sides[1].layout)
        return LayoutConflict(
            sides=sides, parts=parts, is_compatible=is_compatible, contact=contact, symbols=symbols
        )

    def _find_contact(
        self, ones: Sequence[Side], others: Sequence[Side]
    ) -> tuple[Contact, tuple[Side, Side], Sequence[str]]:
        """Return how two layouts meet, and a pair of files that shows it."""
        name, reach = ones[0].layout.name, self._reach(ones[0].layout.name)
        sides = [{side.holder: side for side in reversed(each)} for each in (ones, others)]
        first, second = (self._bindings(tuple(reversed(each))) for each in sides)
        shared = {
            key[0]: (holder, second[key])
            for key, holder in first.items()
            if second.get(key, holder) is not holder
        }
        shared = dict(sorted(shared.items(), key=lambda item: is_standard(item[0])))
        holding = self._reach(name, by_value=True)
        grades: list[tuple[Contact, Set[str]]] = [("bound", holding), ("held", reach)]
        for contact, types in grades:
            if symbols := self._leading_to(shared, types):
                a, b = shared[symbols[0]]
                return (
                    contact,
                    (sides[0][a], sides[1][b]),
                    [s for s in symbols if shared[s] == (a, b)],
                )
        for host, plug_in in self._scene.opened:
            exported = filter(plug_in.defines, plug_in.info.definitions)
            entries = (name for name in exported if not name.startswith(CPP_PREFIXES))
            for a, b in ((host, plug_in), (plug_in, host)):
                is_pair = a in sides[0] and b in sides[1]
                if is_pair and (symbols := self._leading_to(entries, reach)):
                    return "opened", (sides[0][a], sides[1][b]), symbols
        modules = {side.holder.module: side for side in reversed(others)}
        for one in ones:
            other = modules.get(one.holder.module)
            if other and self._may_meet(one, other, name):
                return "linked", (one, other), ()
        return "apart", (ones[0], others[0]), ()

    def _may_meet(self, one: Side, other: Side, name: str) -> bool:
        """In one module any two C++ classes may, but C structs often share a name by chance."""
        if one.holder is other.holder and one.unit == other.unit and one.unit.name:
            return False  # the compiler told the two apart, by something that the name omits
        if any(_MICROSOFT_HEADERS.search(side.layout.location.path) for side in (one, other)):
            return False
        if not (one.layout.is_plain and other.layout.is_plain):
            return True
        header = one.layout.location.path
        is_one_header = base_name(header) == base_name(other.layout.location.path)
        if not one.unit.name:  # a PDB does not say which of its types are C's
            return is_one_header and bool(self._leading_to(one.holder.info.definitions, {name}))
        if is_one_header or one.holder is not other.holder:
            return is_one_header and not header.startswith(_SYSTEM_HEADERS)
        # A linked file no longer shows who calls whom. If just one side offers functions that
        # take the struct, the other is taken to call them.
        definitions = (d for each in one.holder.info.definitions.values() for d in each)
        offering = {definition.unit for definition in definitions if name in definition.uses}
        return (one.unit in offering) != (other.unit in offering)

    def _join_bindings(self, holders: Sequence[Holder]) -> Mapping[tuple[str, str], Holder]:
        found: dict[tuple[str, str], Holder] = {}
        for holder in holders:
            for binding in holder.bindings().items():
                found.setdefault(binding, holder)
        return found

    @functools.cached_property
    def _users(self) -> Mapping[str, Set[Layout]]:
        users: dict[str, set[Layout]] = {}
        for layout in {layout for holder in self._scene.holders for layout in holder.info.layouts}:
            for used in layout.uses:
                users.setdefault(used, set()).add(layout)
        return users

    @functools.cached_property
    def _signatures(self) -> Mapping[str, Set[str]]:
        found: dict[str, Set[str]] = {}
        for holder in self._scene.holders:
            for name, definitions in holder.info.definitions.items():
                found.setdefault(name, definitions[0].uses)
        return found

    def _find_reach(self, name: str, *, by_value: bool = False) -> frozenset[str]:
        """Return a type, and all those that hold it or else point to it, however indirectly."""
        found, pending = {name}, [name]
        while pending:
            users = self._users.get(used := pending.pop(), ())
            more = {u.name for u in users if not by_value or any(used in p.type for p in u.parts)}
            more -= found
            found |= more
            pending += more
        return frozenset(found)

    def _leading_to(self, symbols: Iterable[str], types: Set[str]) -> list[str]:
        """Return the symbols with one of some types in their signatures, or else in their names."""
        words = {name.partition("<")[0].rpartition("::")[2] for name in types}
        marks = re.compile("|".join(f"{len(w)}{re.escape(w)}|{re.escape(w)}@" for w in words))
        found, budget = [], _MAX_DEMANGLED
        for symbol in symbols:
            if not types.isdisjoint(self._signatures.get(symbol, ())):
                found.append(symbol)
            elif budget and marks.search(symbol):
                budget -= 1
                found += [symbol] if _mentions(demangle(symbol), types) else []
            if len(found) == MAX_SYMBOLS:
                break
        return found


def _mentions(text: str, types: Iterable[str]) -> bool:
    """Tell whether a demangled name or a type's spelling holds one of some types."""
    text = _SPELLING_NOISE.sub("", text)
    spellings = (_SPELLING_NOISE.sub("", name) for name in types)
    return any(
        re.search(rf"(?<![\w:]){re.escape(each)}(?!\w)", text) for each in spellings if each in text
    )


def _first_difference(one: Side, other: Side) -> tuple[Part | None, Part | None] | None:
    """Two compilers spell template arguments differently, so then those are not compared."""
    is_one_compiler = one.unit.compiler == other.unit.compiler

    def comparable(part: Part | None) -> object:
        if part is None or is_one_compiler:
            return part
        return part._replace(type=re.sub("<.*>", "", part.type))

    for kind in ("base", "member", "virtual function", "enumerator"):
        ours, theirs = (
            sorted((part for part in side.layout.parts if part.kind == kind), key=_by_position)
            for side in (one, other)
        )
        for pair in itertools.zip_longest(ours, theirs):
            if comparable(pair[0]) != comparable(pair[1]):
                return pair
    return None if one.layout.size == other.layout.size else (None, None)


def _by_position(part: Part) -> tuple[int, str]:
    """Enumerators stay in the order of the source. The members of a union have none."""
    return (0, "") if part.kind == "enumerator" else (part.position or 0, part.name)


def _is_compatible(one: Layout, other: Layout) -> bool:
    """Tell the changes that keep a library's ABI: a member is renamed, or an enum is extended."""
    if one.size != other.size:
        return False
    ours, theirs = set(one.parts) - set(other.parts), set(other.parts) - set(one.parts)
    kinds = {part.kind for part in ours | theirs}
    if kinds == {"enumerator"}:
        return not (ours and theirs)
    is_renamed = {part.name for part in ours}.isdisjoint(part.name for part in theirs)
    places = [{(part.position, part.type) for part in each} for each in (ours, theirs)]
    return kinds == {"member"} and is_renamed and places[0] == places[1]


def _follows_from(conflict: LayoutConflict, others: Mapping[str, LayoutConflict]) -> bool:
    """Tell a type that differs because it holds another that does, which is reported as gravely."""
    layout = conflict.sides[0].layout
    texts = [layout.name.partition("<")[2], *(part.type for part in layout.parts)]
    causes = (
        name
        for name in layout.uses
        if name != conflict.name and name in others
        if EFFECTS.index(others[name].effect) <= EFFECTS.index(conflict.effect)
        if conflict.name not in others[name].sides[0].layout.uses or name in texts
    )
    return _mentions(";".join(texts), causes)


def undescribed(scene: Scene) -> Iterator[tuple[str, Holder]]:
    """Yield the classes that a file passes to another, and whose layout only the other records."""
    defined = {layout.name for holder in scene.holders for layout in holder.info.layouts}
    signatures = {n: d[0].uses for h in scene.holders for n, d in h.info.definitions.items()}
    for holder in scene.holders if scene.holders[1:] else ():
        lacking = defined - {each.name for each in holder.info.layouts}
        foreign = (n for n in holder.bindings() if not holder.defines(n)) if lacking else ()
        passed = {name for symbol in foreign for name in signatures.get(symbol, ())}
        yield from ((name, holder) for name in sorted(lacking & passed))
