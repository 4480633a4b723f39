"""Finds the definition nearest to a missing symbol, among hundreds of thousands.

Both mangling schemes keep identifiers as they are, so candidates are found by searching the raw
names as one text. Only the few that share most identifiers with the wanted name are demangled.
"""

from __future__ import annotations

import heapq
import re
import weakref
from collections.abc import Sequence

import attrs

from symsim._demangle.structure import parse_name, without_template
from symsim._model.symbols import Symbol, SymbolTable
from symsim._rules.advice.differences import Difference, compare, stem

MAX_EXAMINED = 400
_MAX_HITS = 20_000
_MAX_COMPARED = 60
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
_TEXTS: weakref.WeakKeyDictionary[SymbolTable, str] = weakref.WeakKeyDictionary()


@attrs.frozen(kw_only=True)
class Place:
    """Definitions to compare with, and the name and path of the file that holds them."""

    name: str
    symbols: SymbolTable
    path: str | None = None


@attrs.frozen(kw_only=True)
class NearMiss:
    """The definition nearest to a wanted symbol."""

    wanted: Symbol
    offered: Symbol
    place: Place
    difference: Difference


def find_near_misses(wanted: Sequence[Symbol], places: Sequence[Place]) -> dict[str, NearMiss]:
    """Return the near misses of the first ``MAX_EXAMINED`` symbols, by the wanted raw name."""
    if not wanted:
        return {}
    search = _NameSearch(places)
    found = {}
    for symbol in wanted[:MAX_EXAMINED]:
        misses = [
            NearMiss(wanted=symbol, offered=offered, place=place, difference=difference)
            for place, name in search.candidates(symbol.name)
            for offered in place.symbols._named(name)
            if (difference := compare(symbol, offered))
        ]
        if misses:
            found[symbol.name] = min(misses, key=_rank)
    return found


def _rank(miss: NearMiss) -> tuple[object, ...]:
    return (*miss.difference.rank, not miss.offered.default_version)


class _NameSearch:
    def __init__(self, places: Sequence[Place]) -> None:
        self._places = places
        self._texts = [_as_text(place.symbols) for place in places]
        self._hits: dict[str, list[tuple[int, str]]] = {}

    def candidates(self, raw: str) -> list[tuple[Place, str]]:
        key, others = _identifiers(raw)
        if not key:
            return []
        whole = (f"{len(key)}{key}", f"?{key}@", f"0{key}@", f"1{key}@", f"{key}@")

        def unlikeness(hit: tuple[int, str]) -> tuple[int, int, int, int]:
            index, name = hit
            is_whole = len(name) <= len(key) + 12 or any(form in name for form in whole)
            lacking = sum(word not in name for word in others)
            return not is_whole, lacking, abs(len(name) - len(raw)), index

        hits = self._search(key)
        if not others:  # a C name, which may differ in case alone
            hits = [*hits, *self._search(key.swapcase()[0] + key[1:]), *self._search(key.lower())]
        nearest = heapq.nsmallest(_MAX_COMPARED, dict.fromkeys(hits), key=unlikeness)
        return [(self._places[index], name) for index, name in sorted(nearest)]

    def _search(self, word: str) -> list[tuple[int, str]]:
        """Return the names that hold a word. A short word must stand as a whole identifier."""
        if word not in self._hits:
            forms = [word] if len(word) > 5 else [f"{len(word)}{word}", f"{word}@", f"\0{word}"]
            hits = self._hits[word] = []
            for index, text in enumerate(self._texts):
                for form in forms:
                    limit = len(hits) + _MAX_HITS
                    position = text.find(form)
                    while position >= 0 and len(hits) < limit:
                        end = text.find("\0", position + 1)
                        hits.append((index, text[text.rfind("\0", 0, position + 1) + 1 : end]))
                        position = text.find(form, end)
        return self._hits[word]


def _as_text(symbols: SymbolTable) -> str:
    """Return a table's names between NULs. Every fault of a process searches the same tables."""
    if symbols not in _TEXTS:
        _TEXTS[symbols] = "\0" + "\0".join(sorted(symbols.names)) + "\0"
    return _TEXTS[symbols]


def _identifiers(raw: str) -> tuple[str, list[str]]:
    """Return an identifier that every near miss must hold, and the others that this name holds."""
    name = parse_name(raw)
    if name is None:
        return stem(raw), []
    parts = [without_template(part).lstrip("~") for part in (*name.scope, name.name)]
    words = [p for p in parts if _IDENTIFIER.fullmatch(p) and not re.match(r"operator\b", p)]
    in_parameters = [w for w in _IDENTIFIER.findall(" ".join(name.parameters or ())) if w in raw]
    own = [word for word in words if word in raw and word != "std"]
    if name.name.startswith("operator") and in_parameters and not (own and own[-1][0].isupper()):
        own.append(max(in_parameters, key=lambda word: (word[0].isupper(), len(word))))
    # The scope counts for more than the parameters, which are what most often changed.
    return (own[-1], [*own * 4, *dict.fromkeys(in_parameters[:20])]) if own else ("", [])
