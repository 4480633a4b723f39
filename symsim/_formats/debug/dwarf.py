"""Reads the C++ definitions in a file's DWARF."""

from __future__ import annotations

import functools
import itertools
import re
from collections import Counter
from collections.abc import Sequence

from symsim._demangle.predicates import is_standard
from symsim._formats.debug import dwarf_codes as dw
from symsim._formats.debug.dwarf_entries import UT_TYPE, Abbreviation, Entry, Sections, Unit
from symsim._formats.debug.dwarf_index import Index, linkage_name_of
from symsim._formats.debug.dwarf_types import Types
from symsim._model.debug_info import CompileUnit, DebugInfo, Definition, Layout, Location

# GCC's options that change no code, or only how it reaches addresses.
_IDLE_OPTION = re.compile(
    r"-(?:g|O0|std=|f(?:no-)?(?:pi[ce]|PI[CE]|visibility|(?:function|data)-sections|.*-map=))"
)
_MAX_ORIGINS, _MAX_PLACES = 4, 8
_NOWHERE = Location()


def read_dwarf(sections: Sections, path: str) -> DebugInfo:
    """Return what the C++ units define. Damage raises as in ``dwarf_entries``."""
    units = list(sections.units())
    if "types" in sections.contents or any(unit.type == UT_TYPE for unit in units):
        return DebugInfo(gap="keeps its types in type units (-fdebug-types-section)")
    roots = [u.root for u in units if u.root and dw.AT_GNU_DWO_NAME not in u.root.places]
    wanted = [
        root
        for root in roots
        if root.number(dw.AT_LANGUAGE) in dw.CPP_LANGUAGES or root.tag == dw.TAG_PARTIAL_UNIT
    ]
    index = Index(units, wanted)
    types, described = Types(index), {root.unit: _describe_unit(root) for root in wanted}
    gap = None
    if len(roots) < len(units):
        gap = "keeps debug information in .dwo files (-gsplit-dwarf)"
    elif wanted and not index.has_types:
        gap = "has debug information without types (as from -g1)"
    return DebugInfo(
        path=path,
        layouts=_read_layouts(index, types, described),
        definitions=_read_definitions(index, types, described),
        gap=gap,
    )


def _describe_unit(root: Entry) -> CompileUnit:
    """GCC lists its options after its name. Clang does so only when asked, among much else."""
    compiler, *words = re.split(r" (?=[-/])", root.text(dw.AT_PRODUCER))
    options = tuple(word for word in words if not _IDLE_OPTION.match(word))
    is_recorded = bool(words) and compiler.startswith("GNU")
    return CompileUnit(root.text(dw.AT_NAME), compiler, options if is_recorded else None)


def _read_layouts(
    index: Index, types: Types, described: dict[Unit, CompileUnit]
) -> dict[Layout, CompileUnit]:
    layouts: dict[Layout, CompileUnit] = {}
    for unit, entries in itertools.groupby(map(index.entry, index.names), lambda each: each.unit):
        found = [types.layout(entry) for entry in entries if not entry.get(dw.AT_DECLARATION)]
        distinct = list(dict.fromkeys(filter(None, found)))
        # If one unit has two, the compiler told them apart by something that the name omits.
        counts = Counter((layout.name, layout.variety) for layout in distinct)
        for layout in distinct:
            # dwz moves what units share into partial ones, which do not say whether they are C.
            may_be_c = layout.is_plain and not described[unit].name
            if counts[layout.name, layout.variety] == 1 and not may_be_c:
                layouts.setdefault(layout, described[unit])
    return layouts


def _read_definitions(
    index: Index, types: Types, described: dict[Unit, CompileUnit]
) -> dict[str, Sequence[Definition]]:
    """Keep one definition for each place in the source. This loop takes most of the time."""
    found: dict[str, Sequence[Definition]] = {}
    for home, offset in index.definitions:
        chain = _with_origins(index, home.entry(offset))
        name, is_external = "", False
        for entry in chain:
            name = name or linkage_name_of(entry)
            is_external = is_external or dw.AT_EXTERNAL in entry.places
        if not is_external or is_standard(name):
            continue
        first, last, name = chain[0], chain[-1], name or chain[-1].text(dw.AT_NAME)
        is_written = first.tag == dw.TAG_SUBPROGRAM and dw.AT_ARTIFICIAL not in last.places
        location, known = index.locate(*chain) if is_written else _NOWHERE, found.get(name, ())
        if len(known) < _MAX_PLACES and location not in [each.location for each in known]:
            unit, uses = described[home], types.signature_uses(last)
            if first is not last and dw.AT_TYPE in first.places:  # a return type that was deduced
                uses |= types.uses(first.reference(dw.AT_TYPE))
            found[name] = (*known, Definition(unit, uses, location, _is_optimised(first, unit)))
    return found


def _with_origins(index: Index, entry: Entry) -> list[Entry]:
    """Return an entry and those that it completes; none if they are the standard library's."""
    chain = [entry]
    while attribute := _origin_attribute(entry.shape):
        if index.reserved_scope(origin := entry.reference(attribute)):
            return []
        if len(chain) > _MAX_ORIGINS:
            raise ValueError("an entry completes itself")
        chain.append(entry := index.entry(origin))
    return chain


@functools.lru_cache(maxsize=4096)
def _origin_attribute(shape: Abbreviation) -> int:
    return next((a for a in (dw.AT_SPECIFICATION, dw.AT_ABSTRACT_ORIGIN) if a in shape.places), 0)


def _is_optimised(function: Entry, unit: CompileUnit) -> bool:
    """Clang describes a function's calls only if it optimises. When in doubt, say yes."""
    if unit.options is not None:
        return any(option.startswith("-O") for option in unit.options)
    describes_calls = dw.AT_ALL_CALLS in function.places or dw.AT_GNU_ALL_CALLS in function.places
    return describes_calls or "clang" not in unit.compiler
