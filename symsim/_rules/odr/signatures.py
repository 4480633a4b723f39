"""Finds the symbols that take, return or hold a type.

The debug information has the signatures of the user's own functions. For any other symbol, such as
a vtable or a member of ``std::vector<T>``, the mangled name is the only evidence.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Mapping, Set

from symsim._demangle import demangle
from symsim._demangle.predicates import is_standard

MAX_SYMBOLS = 50  # kept for one type
_MAX_DEMANGLED = 200  # for one type
_ITANIUM_LENGTH = re.compile(r"(\d{1,3})(?=[A-Za-z_])")
# In an MSVC name, the letters that say "pointer to struct" run into the identifier.
_MSVC_TYPE = re.compile(r"(?=(?:[TUV]|W4|\?\$|\?\?_?\w|@)([A-Za-z_]\w*)@)")
_SPELLING_NOISE = re.compile(r"\b(?:class|struct|union|enum) |\[abi:\w+\]|(?<=\W) | (?=\W)")


class SymbolsByType:
    """An index of some symbols. The user's own come before those of the standard library."""

    def __init__(self, symbols: Iterable[str], signatures: Mapping[str, Set[str]]) -> None:
        self._symbols = sorted(symbols, key=is_standard)
        self._by_type: dict[str, list[int]] = {}
        self._by_word: dict[str, list[int]] = {}
        for place, symbol in enumerate(self._symbols):
            for name in (uses := signatures.get(symbol, ())):
                self._by_type.setdefault(name, []).append(place)
            if not uses:
                for word in _identifiers(symbol):
                    self._by_word.setdefault(word, []).append(place)

    def leading_to(self, types: Set[str], limit: int | None = MAX_SYMBOLS) -> list[str]:
        """Return the symbols that have one of some types in their signatures, or in their names."""
        found = {place for name in types for place in self._by_type.get(name, ())}
        words = {name.partition("<")[0].rpartition("::")[2] for name in types}
        likely = sorted({place for word in words for place in self._by_word.get(word, ())})
        spelled = itertools.islice(likely, _MAX_DEMANGLED)
        found.update(at for at in spelled if mentions(demangle(self._symbols[at]), types))
        return [self._symbols[place] for place in sorted(found)[:limit]]


def _identifiers(symbol: str) -> set[str]:
    """Return what may be the names of classes in a mangled name. Some are no such thing."""
    if symbol.startswith("?"):
        return set(_MSVC_TYPE.findall(symbol))
    lengths = _ITANIUM_LENGTH.finditer(symbol) if symbol.startswith("_Z") else ()
    # The digits of a length may follow those that end another identifier.
    return {
        symbol[match.end() : match.end() + int(match[1][start:])]
        for match in lengths
        for start in range(len(match[1]))
    }


def mentions(text: str, types: Iterable[str]) -> bool:
    """Tell whether a demangled name or a type's spelling holds one of some types."""
    text = _SPELLING_NOISE.sub("", text)
    likely = (name for name in types if name.partition("<")[0] in text)
    spellings = (_SPELLING_NOISE.sub("", name) for name in likely)
    return any(
        re.search(rf"(?<![\w:]){re.escape(each)}(?!\w)", text) for each in spellings if each in text
    )
