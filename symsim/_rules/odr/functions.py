"""Finds the inline functions and templates that have two definitions.

Two copies that come from different places are compared by their source, if it is at hand: a header
may well be copied. Two from one place can differ only through macros, and only their code shows it.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs

from symsim._demangle.structure import parse_name, without_template
from symsim._formats.binaries import read_static_symbols
from symsim._formats.cpp_source import Token, read_definition, spell_tokens
from symsim._formats.function_bodies import Body
from symsim._formats.text import decode_text
from symsim._model.debug_info import Definition
from symsim._model.errors import FileError
from symsim._model.faults import Effect
from symsim._model.paths import base_name
from symsim._rules.odr import code
from symsim._rules.odr.holders import Comparison, Holder

_MAX_SOURCE_SIZE = 16 << 20
_CONTEXT = 6  # tokens


class Side(NamedTuple):
    """One copy of a function."""

    holder: Holder
    definition: Definition
    body: Body | None = None


@attrs.frozen(kw_only=True)
class FunctionConflict:
    """Two definitions of one function. ``excerpts`` show where their sources first differ."""

    name: str
    winner: Side
    loser: Side
    effect: Effect
    excerpts: tuple[str, str] | None = None
    difference: code.CodeDifference | None = None


class Functions:
    """The merged functions of a comparison. ``undecided`` are those that could not be compared."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._source = functools.lru_cache(maxsize=64)(self._read_source)
        self._undecided: dict[str, None] = {}
        found = (self._compare(*pair) for pair in (*self._across_files(), *self._within_files()))
        worst: dict[str, FunctionConflict] = {}
        for conflict in filter(None, found):
            if conflict.name not in worst or worst[conflict.name].effect == "harmless":
                worst[conflict.name] = conflict
        self.conflicts = list(worst.values())
        self.undecided = [name for name in self._undecided if name not in worst]

    def _across_files(self) -> Iterator[tuple[str, Side, Side]]:
        wanted: dict[Holder, list[str]] = {}
        for name, holders in self._comparison.merged.items():
            for holder in holders:
                wanted.setdefault(holder, []).append(name)
        bodies = {holder: holder.bodies(names) for holder, names in wanted.items()}
        for name, holders in self._comparison.merged.items():
            distinct: dict[object, Side] = {}
            for holder in holders:
                # What has no location is the compiler's own work, or an alias of another name.
                for each in holder.info.definitions.get(name, ())[:1]:
                    key = (bodies[holder].get(name), each.location, each.unit[1:])
                    if each.location.path:
                        distinct.setdefault(key, Side(holder, each, key[0]))
            sides = list(distinct.values())
            if sides and sides[0].holder is holders[0]:
                yield from ((name, sides[0], other) for other in sides[1:])

    def _within_files(self) -> Iterator[tuple[str, Side, Side]]:
        """The linker has kept the first copy. Only the debug information recalls the others."""
        for holder in self._comparison.holders:
            repeated = {n: found for n, found in holder.info.definitions.items() if found[1:]}
            symbols = self._static_bindings(holder) if repeated else {}
            for name, (first, *others) in repeated.items():
                # A global one is no inline function: it has replaced a weak default.
                if symbols.get(name, "global") != "global" and first.location.path:
                    located = (other for other in others if other.location.path)
                    yield from ((name, Side(holder, first), Side(holder, o)) for o in located)

    def _static_bindings(self, holder: Holder) -> Mapping[str, str]:
        try:
            symbols = read_static_symbols(self._comparison.files, holder.info.path)
        except FileError:
            return {}
        repeated = (n for n, found in holder.info.definitions.items() if found[1:])
        return {name: symbol.binding for name in repeated for symbol in symbols._named(name)}

    def _compare(self, name: str, winner: Side, loser: Side) -> FunctionConflict | None:
        conflict = functools.partial(FunctionConflict, name=name, winner=winner, loser=loser)
        here, there = winner.definition.location, loser.definition.location
        a, b = winner.body, loser.body
        is_same_code = bool(a and b and code.is_same_code(a, b))
        texts = [self._tokens(name, side) for side in (winner, loser)] if here != there else []
        if texts and all(texts) and (excerpts := _first_other_tokens(*texts)):
            if is_same_code and a and all(reference.target for reference in a.references):
                return conflict(effect="harmless", excerpts=excerpts)
            return conflict(
                effect="broken" if a and b and not is_same_code else "risky", excerpts=excerpts
            )
        if a and b and not is_same_code:
            copies = (
                code.Copy(a, winner.definition, winner.holder.defines),
                code.Copy(b, loser.definition, loser.holder.defines),
            )
            if difference := code.prove_different(*copies):
                return conflict(effect="risky", difference=difference)
            is_elsewhere = base_name(here.path) != base_name(there.path) and not all(texts)
            if is_elsewhere and code.is_built_alike(winner.definition, loser.definition):
                return conflict(effect="risky", difference=code.first_difference(a, b))
        if not is_same_code and (winner.holder is not loser.holder or not all(texts)):
            self._undecided[name] = None
        return None

    def _tokens(self, name: str, side: Side) -> Sequence[Token]:
        """Return a copy's source; none if that is gone, or has been edited since the build."""
        files, (path, line) = self._comparison.files, side.definition.location
        if path.startswith(("//", "\\\\")) or not files.is_file(path):  # never a network share
            return ()
        if files.stat(path).st_mtime_ns > files.stat(side.holder.path).st_mtime_ns:
            return ()
        parsed = parse_name(name)
        own = without_template(parsed.name) if parsed else name
        word = "operator" if own.startswith("operator") and not own.isidentifier() else own
        return read_definition(self._source(path), line, word)

    def _read_source(self, path: str) -> Sequence[str]:
        try:
            return decode_text(
                self._comparison.files.read_bytes(path, _MAX_SOURCE_SIZE), path
            ).split("\n")
        except FileError:
            return ()


def _first_other_tokens(ours: Sequence[Token], theirs: Sequence[Token]) -> tuple[str, str] | None:
    """Return a few words of each definition, around the first that differs."""
    for at, (a, b) in enumerate(zip(ours, theirs, strict=False)):  # neither starts the other
        if a.text != b.text:
            around = slice(max(at - _CONTEXT, 0), at + 2 * _CONTEXT)
            return spell_tokens(ours[around]), spell_tokens(theirs[around])
    return None
