"""A library's exports, found by any spelling, and what they are checked against."""

from __future__ import annotations

import fnmatch
import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import attrs

from symsim._demangle import demangle_all, is_mangled
from symsim._demangle.lookup import is_declared_as
from symsim._demangle.spelling import as_declared, split_declaration, squeeze
from symsim._demangle.structure import parse_name
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.export_list import Baseline, ExportList
from symsim._model.faults import Fault
from symsim._model.pe import PeBinary, ordinal_name
from symsim._model.symbols import Symbol, answers

_Spellings = Mapping[str, Sequence[str]]


class ExportIndex:
    """Names are demangled only if a C++ spelling is asked for, and taken apart only if need be."""

    def __init__(self, library: Binary) -> None:
        self.library = library

    def provides(self, wanted: Symbol) -> bool:
        """Tell whether the loader would find a reference."""
        if isinstance(self.library, PeBinary):
            return self.library.directory.find(wanted.name) is not None
        return answers(self.library.exports, wanted)

    def at_ordinal(self, ordinal: int) -> Symbol | None:
        library, name = self.library, ordinal_name(ordinal)
        if isinstance(library, PeBinary):
            return library.directory.find(name)
        return next(iter(library.exports._named(name)), None) if library.format == "pe" else None

    def matching_raw(self, pattern: str) -> list[str]:
        return fnmatch_all(self.library.exports.names, pattern)

    def matching_cxx(self, pattern: str) -> list[str]:
        """Return the raw names whose C++ spelling fits a wildcard."""
        return self._by_spelling(lambda spellings: fnmatch_all(spellings, squeeze(pattern)))

    def spelled(self, text: str) -> list[str]:
        """Return the raw names for a C++ name, with its parameters and return type or without."""
        wanted = as_declared(text)
        declaration, bare = split_declaration(wanted)
        return self._exactly(wanted) or [
            raw for raw in self._exactly(bare) if is_declared_as(raw, declaration)
        ]

    def matched_by_ld(self, text: str, *, is_wildcard: bool) -> list[str]:
        """Return the raw names for an extern "C++" entry. Only MSVC's get any leeway."""
        verbatim = self._verbatim
        chosen = fnmatch_all(verbatim, text) if is_wildcard else [text]
        names = {raw for spelling in chosen for raw in verbatim.get(spelling, ())}
        if self.library.format == "pe":
            near = self.matching_cxx(text) if is_wildcard else self.spelled(text)
            names.update(raw for raw in near if raw.startswith("?"))
        return sorted(names)

    def _exactly(self, wanted: str) -> list[str]:
        return self._by_spelling(lambda spellings: [wanted] if wanted in spellings else [])

    def _by_spelling(self, choose: Callable[[_Spellings], list[str]]) -> list[str]:
        spellings = self._demangled
        if not (chosen := choose(spellings)):
            spellings = self._short_forms
            chosen = choose(spellings)
        return sorted({raw for spelling in chosen for raw in spellings[spelling]})

    @functools.cached_property
    def _verbatim(self) -> _Spellings:
        """As in ld, a name that is not mangled is its own C++ spelling."""
        names = sorted(self.library.exports.names)
        return _group(zip(demangle_all(names), names, strict=True))

    @functools.cached_property
    def _demangled(self) -> _Spellings:
        return _group((squeeze(text), raw) for text, raws in self._verbatim.items() for raw in raws)

    @functools.cached_property
    def _short_forms(self) -> _Spellings:
        """Without MSVC's access, return type and calling convention; and without parameters."""
        names = sorted(filter(is_mangled, self.library.exports.names))
        parsed = ((raw, parse_name(raw)) for raw in names)
        return _group(
            (squeeze(f"{name.special} {form}"), raw)
            for raw, name in parsed
            if name is not None
            for form in (name.signature, name.qualified)
        )


def fnmatch_all(texts: Iterable[str], pattern: str) -> list[str]:
    """Return the texts that fit a wildcard, in which case matters on every platform."""
    return sorted(filter(re.compile(fnmatch.translate(pattern)).match, texts))


def _group(pairs: Iterable[tuple[str, str]]) -> _Spellings:
    groups: dict[str, list[str]] = {}
    for spelling, raw in pairs:
        groups.setdefault(spelling, []).append(raw)
    return groups


def lacks_versions(library: Binary) -> bool:
    """Tell whether an ELF library was linked with no version nodes, so that only names count."""
    return isinstance(library, ElfBinary) and not library.version_definitions


class Use(NamedTuple):
    """What one file must get from the library, and the ``names`` that it takes if they are there.

    Those are an ELF file's weak references, and the variables that a program copies.
    """

    path: str
    symbols: tuple[Symbol, ...]
    names: frozenset[str] = frozenset()


@attrs.frozen(kw_only=True)
class Exports:
    """A library, with a list of what is ``expected``, an ``old`` build, and its importers."""

    files: FileSystem
    index: ExportIndex
    expected: ExportList | None = None
    old: Baseline | None = None
    uses: Sequence[Use] = ()

    @property
    def library(self) -> Binary:
        return self.index.library


@attrs.frozen(kw_only=True)
class ExportFault(Fault):
    """Missing exports. ``source`` names who asks for the ``wanted`` ones, in a message.

    It has the ``known`` names too, so none of those has replaced a missing one.
    """

    wanted: tuple[Symbol, ...] = ()
    known: frozenset[str] = frozenset()
    source: str = ""
