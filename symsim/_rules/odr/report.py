"""Compares the definitions of some files, and words what is found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._model.debug_info import CompileUnit, Location, Part
from symsim._model.faults import EFFECTS, Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.phrases import count, listing, shorten_types, show_symbol
from symsim._model.roles import roles
from symsim._rules.odr.functions import FunctionConflict, Functions
from symsim._rules.odr.holders import RULE_NAME, Comparison, Holder, Violations
from symsim._rules.odr.layouts import LayoutConflict, Layouts, undescribed

_SHOWN, _NAMED = 3, 20
_WIDTH = 120
_CONTACTS = {
    "bound": "each file's code keeps its own layout, so one misreads the objects of the other",
    "held": "each file's code keeps its own layout, and what they exchange points to this type",
    "opened": "each file's code keeps its own layout, and the host may look that symbol up",
    "linked": "no symbol shows that the two meet, but a cast, or a function that the next build "
    "does not inline, is enough",
    "apart": "probably harmless: no symbol shows that the type passes between the two",
}


def compare_definitions(comparison: Comparison, *, is_asked: bool) -> Violations:
    """Return one fault for each type and each place in the source, and what stays unknown."""
    layouts, functions = Layouts(comparison), Functions(comparison)
    faults, left = [], {function.name: function for function in functions.conflicts}
    index = layouts.index(left)
    for conflict in layouts.conflicts():
        # A function of the type differs because the type does.
        names = index.leading_to(layouts.reach(conflict.name), None) if left else []
        own = [left.pop(name) for name in names if name in left and conflict.effect != "harmless"]
        if conflict.contact == "linked" and any(each.effect != "harmless" for each in own):
            conflict = attrs.evolve(conflict, contact="bound")
        faults.append(_report_layouts(conflict, own))
    places: dict[object, list[FunctionConflict]] = {}
    for each in sorted(left.values(), key=lambda function: EFFECTS.index(function.effect)):
        pair = frozenset((each.winner.definition.location, each.loser.definition.location))
        places.setdefault(pair, []).append(each)  # the instances of a template are one fault
    faults += map(_report_functions, places.values())
    return Violations(faults, list(_doubts(comparison, functions.undecided, is_asked)))


def _doubts(comparison: Comparison, undecided: Sequence[str], is_asked: bool) -> Iterator[str]:
    """Nearly every build has both kinds. Without their names, a report says each only once."""

    def named(names: Iterable[str]) -> str:
        return f": {listing(names, _NAMED)}" if is_asked else f" (--select {RULE_NAME} names them)"

    if undecided:
        yield (
            f"not checked for {RULE_NAME}: inline functions whose copies differ only as a compiler "
            f"or its options may make them{named(show_symbol(name, 60) for name in undecided)}"
        )
    if lacking := [f"{_clip(name)} in {holder.name}" for name, holder in undescribed(comparison)]:
        yield (
            f"not checked for {RULE_NAME}: classes whose layout a file does not record without "
            f"-fstandalone-debug or -femit-class-debug-always{named(lacking)}"
        )


def _report_layouts(conflict: LayoutConflict, functions: Sequence[FunctionConflict]) -> Fault:
    one, other = conflict.sides
    a, b = _names(one.holder, one.unit, other.holder, other.unit)
    sizes = [count(side.layout.size, "byte") for side in conflict.sides]
    ends = f"in {a} and in {b}"
    if sizes[0] != sizes[1]:
        ends = f"{sizes[0]} in {a}, and {sizes[1]} in {b}"
    evidence = [f"{a}: {_place(one.layout.location)}", f"{b}: {_place(other.layout.location)}"]
    first = [_describe_part(part, twin) for part, twin in (conflict.parts, conflict.parts[::-1])]
    first = first if any(conflict.parts) else [f"a size of {size}" for size in sizes]
    evidence.append(f"first difference: {a} has {first[0]}; {b} has {first[1]}")
    symbols = list(dict.fromkeys((*(function.name for function in functions), *conflict.symbols)))
    providers = one.holder.bindings()
    distinct: dict[str, str] = {}  # a constructor has two symbols, which are spelled alike
    for name in symbols:
        distinct.setdefault(show_symbol(name, _WIDTH), name)
    for shown, name in list(distinct.items())[:_SHOWN]:
        twice = next((function for function in functions if function.name == name), None)
        provider = base_name(providers.get(name, ""))
        if twice:
            winner = _name(twice.winner.holder, twice.winner.definition.unit, twice.loser.holder)
            evidence.append(f"{shown} has two bodies, and the copy in {winner} wins")
        elif conflict.contact == "opened":
            evidence.append(f"the plug-in exports {shown}")
        elif one.holder.defines(name) and other.holder.defines(name):
            evidence.append(f"both define {shown}, and the copy in {provider} wins")
        else:
            evidence.append(f"it crosses through {shown}, from {provider}")
    if len(distinct) > _SHOWN:
        evidence.append("and through further symbols")
    remark = _CONTACTS[conflict.contact]
    if conflict.is_compatible:
        remark = "probably harmless: only names differ, or one enum extends the other"
    places = (one.layout.location, other.layout.location)
    return Fault(
        rule=RULE_NAME,
        kind="layout",
        effect=conflict.effect,
        message=f"{_clip(conflict.name)} has two layouts: {ends}",
        files=roles(subject=[one.holder.path, other.holder.path]),
        names=(conflict.name,),
        symbols=tuple(symbols),
        causes=((conflict.name, frozenset(places)),),
        evidence=tuple(evidence),
        hints=(*_cause_and_cure(*places), Hint.note(remark)),
    )


def _report_functions(conflicts: Sequence[FunctionConflict]) -> Fault:
    first = conflicts[0]
    winner, loser = first.winner, first.loser
    a, b = _names(winner.holder, winner.definition.unit, loser.holder, loser.definition.unit)
    places = (winner.definition.location, loser.definition.location)
    evidence = [f"{a}: {_place(places[0])}", f"{b}: {_place(places[1])}"]
    if first.excerpts:
        evidence += [
            "first difference:",
            *(f"  {n}: {_clip(x)}" for n, x in zip((a, b), first.excerpts, strict=True)),
        ]
    elif first.difference and first.difference.kind == "reference":
        ours, theirs = (
            f"uses {show_symbol(v)}" if v else "does not" for v in first.difference.values
        )
        ends = [f"{a} {ours}", f"{b} {theirs}"][:: 1 if first.difference.values[0] else -1]
        evidence.append(f"first difference: {'; '.join(ends)}")
    elif first.difference and winner.body and loser.body:
        ours, theirs = (value or "no more" for value in first.difference.values)
        evidence.append(
            f"first difference: at byte {first.difference.offset} of the code, {a} has {ours} "
            f"(of {len(winner.body.code)} bytes); {b} has {theirs} (of {len(loser.body.code)})"
        )
    if conflicts[1:]:
        evidence.append(f"the same goes for {count(len(conflicts) - 1, 'more instance')}")
    remark = f"{b} runs the copy in {a}, except where its own was inlined"
    if first.effect == "harmless":
        remark = "probably harmless: the two compile to the same code"
    return Fault(
        rule=RULE_NAME,
        kind="function",
        effect=first.effect,
        message=f"{show_symbol(first.name)} has two definitions: in {a}, which wins, and in {b}",
        files=roles(loser=loser.holder.path, winner=winner.holder.path),
        symbols=tuple(conflict.name for conflict in conflicts),
        causes=((first.name, frozenset(places)),),
        evidence=tuple(evidence),
        hints=(*_cause_and_cure(*places), Hint.note(remark)),
    )


def _names(one: Holder, ours: CompileUnit, other: Holder, theirs: CompileUnit) -> tuple[str, str]:
    if one is not other and one.name == other.name and one.path != other.path:
        return one.path, other.path
    a, b = _name(one, ours, other), _name(other, theirs, one)
    return (a, b) if a != b else (f"one part of {a}", f"another part of {b}")


def _name(holder: Holder, unit: CompileUnit, other: Holder) -> str:
    """Within one file, tell the sides apart by their source files."""
    return (
        f"{holder.name}({base_name(unit.name)})" if holder is other and unit.name else holder.name
    )


def _place(location: Location) -> str:
    return (
        f"defined at {location.path}:{location.line}" if location.path else "no place is recorded"
    )


def _clip(text: str) -> str:
    text = shorten_types(text)
    return text if len(text) <= _WIDTH else text[: _WIDTH - 3] + "..."


def _describe_part(part: Part | None, twin: Part | None) -> str:
    if part is None:
        return f"no further {twin.kind if twin else 'part'}"
    if part.kind == "enumerator":
        return f"{part.name} = {part.position}"
    if part.kind == "virtual function":
        return f"virtual {part.name}() in slot {part.position}"
    if part.position is None:
        return f"virtual base {_clip(part.type)}"
    offset, bit = divmod(part.position, 8)
    what = f"base {_clip(part.type)}" if part.kind == "base" else f"{_clip(part.type)} {part.name}"
    return f"{what.strip()} at offset {offset}" + (f", bit {bit}" if bit else "")


def _cause_and_cure(one: Location, other: Location) -> tuple[Hint, Hint]:
    if one.path == other.path:
        cause = (
            "one source file was compiled with different macros or options, or edited in between"
        )
        cure = "rebuild both with the same -D and packing options, or put those in a shared header"
    elif base_name(one.path) == base_name(other.path):
        cause = f"the two were compiled with different copies of {base_name(one.path)}"
        cure = "build both with one copy of it: compare their include paths"
    else:
        cause = "two definitions in different files have one name"
        cure = "rename one, or put it in an unnamed namespace; or share one header"
    return Hint.cause(cause), Hint.guess(cure)
