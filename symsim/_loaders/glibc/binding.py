"""Binds an object's references, as _dl_lookup_symbol_x does, a whole set of names at a time.

The first object in the scope with a match wins, weak or not, and whoever needs whom. An object's
references to its own definitions are looked up like any others.
"""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Set

import attrs

from symsim._loaders.elf.scope import Scope
from symsim._loaders.elf.step_log import Lookup, Mapped
from symsim._loaders.glibc.matching import answered_with, find_row, is_plt_class, offers_of
from symsim._loaders.glibc.profile import Profile
from symsim._loaders.glibc.versions import Names
from symsim._model.elf import ElfBinary
from symsim._model.elf_symbols import STB_GNU_UNIQUE, STB_WEAK, References
from symsim._model.shared_sets import shared_set

_ERROR = "{importer}: undefined symbol: {name}{version}"
_OLDER_ERROR = (
    "{importer}: symbol {name}{version} not defined in file {file} with link time reference"
)
_Answers = list[tuple[Mapped | None, Set[str]]]
UniqueEntry = tuple[Mapped, References]  # a name's first provider, and who asked it


@attrs.frozen(kw_only=True)
class Binder:
    """The lookups of one object. ``unique`` is the process's table of GNU_UNIQUE symbols.

    With ``own_first``, the importer is asked before its scope.
    """

    importer: Mapped
    scope: Scope
    own_first: bool
    profile: Profile
    program: Mapped
    called: Names
    unique: MutableMapping[str, UniqueEntry]
    dynamic_weak: bool

    def bind_all(self, *, lazy: bool) -> list[Lookup]:
        """Bind all of the object's references. With ``lazy``, calls wait until they are made."""
        lookups = []
        for references in self.importer.binary.symbols.references:
            waits = lazy and references.kind == "call"
            lookups += self.bind(references, references.names, lazy=waits)
        return lookups

    def bind(self, references: References, names: Set[str], *, lazy: bool) -> list[Lookup]:
        """Bind some of the names in one group of references."""
        answers = self._search(references, names, plt_class=is_plt_class(references))
        answers, first_askers = self._apply_unique(references, answers)
        if references.protected:
            answers = self._apply_protected(references, answers)
        return [
            Lookup(
                importer=self.importer,
                references=references,
                names=found if found is names else shared_set(frozenset(found)),
                provider=provider,
                lazy=lazy,
                find_row=functools.partial(_find_first_row, first_askers)
                if first_askers
                else find_row,
                error_format=_OLDER_ERROR if self._named_file(references) else _ERROR,
            )
            for provider, found in answers
            if found
        ]

    def _search(self, references: References, names: Set[str], *, plt_class: bool) -> _Answers:
        version, which = references.version, 0 if plt_class else 1
        remaining = set(names)
        answers: _Answers = []
        fallbacks: _Answers = []
        for mapped in self._candidates(references, remaining):
            if mapped.offered.isdisjoint(remaining):
                continue
            found = offers_of(mapped.binary)[which].answering(version, remaining)
            if self.profile.version < (2, 28):
                found -= mapped.binary.symbols.zero_names
            if self.dynamic_weak:  # a weak definition then yields to a later strong one
                weak = answered_with(STB_WEAK, mapped.binary, references, found)
                fallbacks.append((mapped, weak))
                found -= weak
            if len(found) == len(remaining):
                return [*answers, (mapped, found if answers else names)]
            answers.append((mapped, found))
            remaining -= found
        for provider, offered in fallbacks:
            answers.append((provider, offered & remaining))
            remaining -= offered
        return [*answers, (None, remaining)]

    def _candidates(self, references: References, remaining: set[str]) -> Iterable[Mapped]:
        last = self._named_file(references)
        objects: Iterable[Mapped] = self.scope.objects if last else self.scope.visit(remaining)
        if self.own_first:
            objects = itertools.chain([self.importer], objects)
        if references.kind == "copy":  # the program holds the copy, and wants the source
            objects = (mapped for mapped in objects if mapped is not self.program)
        return objects if last is None else _up_to(objects, last)

    def _named_file(self, references: References) -> Mapped | None:
        """Return the file past which an old loader does not look for a versioned reference."""
        version = references.version
        if self.profile.stops_at_named_file and version and version.library:
            return self.called(version.library)
        return None

    def _apply_unique(
        self, references: References, answers: _Answers
    ) -> tuple[_Answers, Mapping[str, References]]:
        """Give each unique name its first definition in the process, as do_lookup_unique does.

        The references that chose those definitions come with the answers: their versions count.
        """
        settled: _Answers = []
        first_askers: dict[str, References] = {}
        for provider, names in answers:
            unique = provider and answered_with(STB_GNU_UNIQUE, provider.binary, references, names)
            if provider is None or not unique:
                settled.append((provider, names))
                continue
            moved: dict[Mapped, set[str]] = defaultdict(set)
            for name in sorted(unique):
                if references.kind == "copy":
                    self.unique.setdefault(name, (self.importer, references))
                else:
                    first, first_askers[name] = self.unique.setdefault(name, (provider, references))
                    if first is not provider:
                        moved[first].add(name)
            settled.append((provider, set(names).difference(*moved.values()) if moved else names))
            settled += moved.items()
        return settled, first_askers

    def _apply_protected(self, references: References, answers: _Answers) -> _Answers:
        """Bind a protected symbol to its own object's definition.

        The exceptions are the program's canonical PLT entry, and before 2.36 its copy relocation.
        """
        importer = self.importer
        excepted: set[str] = set()
        if not is_plt_class(references):
            real = self._search(references, references.names, plt_class=True)
            excepted.update(*(names for provider, names in real if provider is importer))
            if (2, 22) <= self.profile.version < (2, 36):
                copies = self.program.binary.symbols.references
                excepted.update(*(c.names for c in copies if c.kind == "copy"))
        settled: _Answers = []
        for provider, names in answers:
            if provider in (None, importer):
                settled.append((provider, names))
            else:
                settled += [(provider, names & excepted), (importer, names - excepted)]
        return settled


def _find_first_row(
    first_askers: Mapping[str, References], binary: ElfBinary, references: References, name: str
) -> int | None:
    return find_row(binary, first_askers.get(name, references), name)


def _up_to(objects: Iterable[Mapped], last: Mapped) -> Iterator[Mapped]:
    for mapped in objects:
        yield mapped
        if mapped is last:
            return
