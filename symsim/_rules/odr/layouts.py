"""Finds the types that have two layouts, and the symbols through which the two meet."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Literal, NamedTuple

import attrs

from symsim._model.debug_info import CompileUnit, Layout, Part
from symsim._model.faults import EFFECTS, Effect
from symsim._model.paths import base_name
from symsim._rules.odr.holders import Comparison, Holder, has_cpp
from symsim._rules.odr.signatures import SymbolsByType, mentions

MAX_LAYOUTS = 8  # of one name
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
    """The types of a comparison."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._shared = functools.cache(self._find_shared)
        self._defined = functools.cache(self._index_definitions)
        self.reach = functools.cache(self._find_reach)
        kinds: dict[object, dict[object, list[Side]]] = {}
        for holder in comparison.holders:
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

    def index(self, symbols: Iterable[str]) -> SymbolsByType:
        return SymbolsByType(symbols, self._signatures)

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
        name = ones[0].layout.name
        sides = [{side.holder: side for side in reversed(each)} for each in (ones, others)]
        shared, index = self._shared(*(tuple(reversed(each)) for each in sides))
        grades: list[tuple[Contact, bool]] = [("bound", True), ("held", False)]
        if shared:
            for contact, by_value in grades:
                if symbols := index.leading_to(self.reach(name, by_value=by_value)):
                    a, b = pair = shared[symbols[0]]
                    symbols = [symbol for symbol in symbols if shared[symbol] == pair]
                    return contact, (sides[0][a], sides[1][b]), symbols
        for host, plug_in in self._comparison.opened:
            for a, b in ((host, plug_in), (plug_in, host)):
                is_pair = a in sides[0] and b in sides[1]
                found = self._defined(plug_in).leading_to(self.reach(name), None) if is_pair else []
                entries = [n for n in found if plug_in.defines(n) and not has_cpp([n])]
                if entries:
                    return "opened", (sides[0][a], sides[1][b]), entries
        modules = {side.holder.module: side for side in reversed(others)}
        for one in ones:
            other = modules.get(one.holder.module)
            if other and self._may_meet(one, other, name):
                return "linked", (one, other), ()
        return "apart", (ones[0], others[0]), ()

    def _may_meet(self, one: Side, other: Side, name: str) -> bool:
        """In one module any two C++ classes may, but C structs often share a name by chance."""
        if any(_MICROSOFT_HEADERS.search(side.layout.location.path) for side in (one, other)):
            return False
        if not (one.layout.is_plain and other.layout.is_plain):
            return True
        header = one.layout.location.path
        is_one_header = base_name(header) == base_name(other.layout.location.path)
        if not one.unit.name:  # a PDB does not say which of its types are C's
            return is_one_header and bool(self._defined(one.holder).leading_to({name}))
        if is_one_header or one.holder is not other.holder:
            return is_one_header and not header.startswith(_SYSTEM_HEADERS)
        # A linked file no longer shows who calls whom. If just one side offers functions that
        # take the struct, the other is taken to call them.
        takers = self._defined(one.holder).leading_to({name}, None)
        offering = {each.unit for taker in takers for each in one.holder.info.definitions[taker]}
        return (one.unit in offering) != (other.unit in offering)

    def _find_shared(
        self, ones: Sequence[Holder], others: Sequence[Holder]
    ) -> tuple[Mapping[str, tuple[Holder, Holder]], SymbolsByType]:
        """Return the symbols that two groups of files bind alike, with a file of each group."""
        first = {
            binding: holder for holder in reversed(ones) for binding in holder.bindings().items()
        }
        shared: dict[str, tuple[Holder, Holder]] = {}
        for other in others:
            for binding in other.bindings().items():
                if (one := first.get(binding, other)) is not other:
                    shared.setdefault(binding[0], (one, other))
        return shared, self.index(shared)

    def _index_definitions(self, holder: Holder) -> SymbolsByType:
        return self.index(holder.info.definitions)

    @functools.cached_property
    def _users(self) -> Mapping[str, Set[Layout]]:
        users: dict[str, set[Layout]] = {}
        for layout in {
            layout for holder in self._comparison.holders for layout in holder.info.layouts
        }:
            for used in layout.uses:
                users.setdefault(used, set()).add(layout)
        return users

    @functools.cached_property
    def _signatures(self) -> Mapping[str, Set[str]]:
        found: dict[str, Set[str]] = {}
        for holder in self._comparison.holders:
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
    return mentions(";".join(texts), causes)


def undescribed(comparison: Comparison) -> Iterator[tuple[str, Holder]]:
    """Yield the classes that a file passes to another, and whose layout only the other records."""
    defined = {layout.name for holder in comparison.holders for layout in holder.info.layouts}
    signatures = {n: d[0].uses for h in comparison.holders for n, d in h.info.definitions.items()}
    if comparison.holders[1:]:
        for holder in comparison.holders:
            foreign = (name for name in holder.bindings() if not holder.defines(name))
            passed = {name for symbol in foreign for name in signatures.get(symbol, ())} & defined
            lacking = passed.difference(layout.name for layout in holder.info.layouts)
            yield from ((name, holder) for name in sorted(lacking))
