"""Advice on undefined references: where the definition is, or what the nearest one is.

Each source of causes takes the names that it explains, and leaves the rest to the next.
"""

from __future__ import annotations

import contextlib
from collections.abc import Container, Iterator, Mapping, Sequence, Set

import attrs

from symsim._formats.binaries import read_static_symbols
from symsim._formats.objects.coff import IMPORT_PREFIX
from symsim._link.definitions import Query, search_file
from symsim._link.job import Input, Word
from symsim._link.session import Session
from symsim._link.table import Unit
from symsim._model.advice import Advice, Proposal
from symsim._model.errors import FileError
from symsim._model.hints import Hint
from symsim._model.objects import UNDEFINED, Entry
from symsim._model.paths import base_name, folder_of
from symsim._model.phrases import listing
from symsim._model.symbols import Symbol, SymbolTable
from symsim._rules.advice.differences import WHOLE_BUILD_KINDS
from symsim._rules.advice.near_miss import describe_misses, share
from symsim._rules.advice.nearest import Place, find_near_misses
from symsim._rules.advice.origins import explain_by_relatives
from symsim._rules.advice.sources import (
    is_test_double,
)
from symsim._rules.link.advice import edits
from symsim._rules.link.advice.in_source import explain_undefined, find_uncompiled
from symsim._rules.link.advice.nearby_files import NearbyFiles
from symsim._rules.link.advice.order import reorderings
from symsim._rules.link.advice.providers import Providers, words_for
from symsim._rules.link.fault import LinkFault, is_system_folder, name_of, without_version

_SHOWN_FILES = 4
_MAX_SOUGHT = 64
MAX_SCANNED_BYTES = 64 << 20  # an index lacks local symbols, so these take a reading of members
_Explained = Iterator[tuple[Sequence[str], Advice]]


def advise_on_undefined(near: NearbyFiles, fault: LinkFault) -> list[Advice]:
    """Explain as many of a fault's names as can be, from the link's own inputs first."""
    return _Adviser(near.session, fault, near).advise()


class _Adviser:
    def __init__(self, session: Session, fault: LinkFault, near: NearbyFiles) -> None:
        self._session, self._fault, self._near = session, fault, near
        self._providers = Providers(session, near)
        self._pending = list(dict.fromkeys(reference.name for reference in fault.undefined))
        self._total = len(self._pending)
        self._referrer = name_of(fault.undefined[0].referrer)
        self._advice: list[Advice] = []

    def advise(self) -> list[Advice]:
        if self._fault.kind == "private":
            return []
        if definer := self._fault.undefined[0].definer:
            return [self._add_files([definer.path], self._pending)]
        for source in (
            self._out_of_order,
            self._in_dependency,
            self._not_found,
            self._in_passed_over_copy,
            self._import_marks,
        ):
            self._consult(source())
        self._consult(self._kept_private())
        self._consult(self._made_static())
        self._look_further()
        return self._advice or [Advice(hints=tuple(self._without_a_lead()))]

    def _look_further(self) -> None:
        """Say the near misses in the user's own inputs, and then the files that are not linked."""
        plain = {name: _as_symbol(name) for name in self._pending}
        own = find_near_misses(list(plain.values()), list(self._places(own=True)))
        rest = [symbol for symbol in plain.values() if symbol.name not in own]
        misses = own | find_near_misses(rest, list(self._places(own=False)))
        by_name = {n: misses[symbol.name] for n, symbol in plain.items() if symbol.name in misses}
        # A mismatch of whole builds is a better answer than a chance definition on the disk.
        sure = {n for n, miss in by_name.items() if miss.difference.kind in WHOLE_BUILD_KINDS}
        start = len(self._advice)
        wanted = [name for name in plain if name not in sure]
        found = self._providers.find(wanted, far=set(wanted) - by_name.keys()) if plain else {}
        if not own and found.keys().isdisjoint(self._near.in_build):
            # A library outside the build may have one of the user's own names by chance.
            self._consult(self._in_source())
            found = {path: names for path, names in found.items() if self._among(names) == names}
        # A file that has only names with a near miss on the line may have them by chance.
        doubted = {name for name, symbol in plain.items() if symbol.name in own}
        doubted -= {n for names in found.values() if not doubted.issuperset(names) for n in names}
        self._consult(self._elsewhere(found, doubted))
        left = set(self._pending)
        names = [symbol.name for n, symbol in plain.items() if n in left or n in doubted]
        if self._advice or by_name:
            at = start if own else len(self._advice)
            hints = describe_misses(names, misses, user=self._referrer, total=self._total)
            self._advice[at:at] = [Advice(hints=tuple(hints))] if hints else []

    def _consult(self, source: _Explained) -> None:
        if self._pending:
            for names, advice in source:
                explained = set(names)
                self._pending = [name for name in self._pending if name not in explained]
                self._advice.append(advice)

    def _cause(self, text: str, names: Sequence[str]) -> Hint:
        return Hint.cause(text + share(len(names), self._total))

    def _told(self, names: Sequence[str], cause: str, guess: str) -> tuple[Sequence[str], Advice]:
        return names, Advice(hints=(self._cause(cause, names), Hint.guess(guess)))

    def _among(self, definitions: Container[str]) -> list[str]:
        return [name for name in self._pending if name in definitions]

    def _out_of_order(self) -> _Explained:
        session, early = self._session, dict[Input, list[str]]()
        hints, left = (
            [],
            dict.fromkeys(self._pending if session.job.linker in ("bfd", "gold") else ()),
        )
        offers: list[tuple[Input, str, Container[str]]] = [
            (s.input, p, session.cache.index(p).positions) for p, s in session.archives.items()
        ]
        offers += [(u.input, u.path, u.library.definitions) for u in session.dropped if u.library]
        for item, path, definitions in offers:
            if names := [name for name in left if name in definitions]:
                left = dict.fromkeys(name for name in left if name not in definitions)
                early[item] = names
                referrer = name_of(
                    next(g.referrer for g in self._fault.undefined if g.name == names[0])
                )
                rule = "--as-needed drops a library that nothing needs yet"
                if path in session.archives:
                    rule = "GNU ld does not go back to an earlier archive"
                name = base_name(path)
                text = f"wrong order: {name} defines it, but comes before {referrer}; {rule}"
                hints.append(self._cause(text, names))
        if early:
            names = [name for names in early.values() for name in names]
            yield names, _first_cure(list(reorderings(session, early)), names, hints[:_SHOWN_FILES])

    def _in_dependency(self) -> _Explained:
        """lld and mold do not read a library's dependencies, so they cannot say this themselves."""
        session = self._session
        for referrer in session.needed + session.dropped:
            for path in _dependencies_of(session, referrer, self._near):
                with contextlib.suppress(FileError):
                    names = self._among(session.cache.binary(path).exports.names)
                    if names and not (
                        isinstance(u := self._fault.undefined[0].referrer, Unit) and u.library
                    ):
                        text = (
                            f"{path} defines it, but that is only a dependency of {referrer.name}"
                        )
                        yield names, self._add_files([path], names, [self._cause(text, names)])

    def _not_found(self) -> _Explained:
        session, command = self._session, self._session.command
        for referrer, name in session.lost:
            copies = (p for p in self._near.in_build if base_name(p) == base_name(name))
            if referrer is not self._fault.undefined[0].referrer:
                continue
            text = f"{referrer.name} needs {name}, which the linker does not find"
            if (path := next(copies, None)) is None:
                yield self._told(self._pending, text, f"install {name}")
                return
            text += f": it is in {folder_of(path)}, and -L does not apply to dependencies"
            folder = session.paths.shorten(folder_of(path))
            edit = edits.add(command, edits.linker_option(command, f"-rpath-link={folder}"))
            with contextlib.suppress(FileError):
                exports = session.cache.binary(path).exports.names
                if names := [n for n in self._pending if _as_symbol(n).name in exports]:
                    yield names, _first_cure([edit], names, [self._cause(text, names)])

    def _in_passed_over_copy(self) -> _Explained:
        """The linker may take another copy of a library's dependency than it was built against."""
        session, referrer = self._session, self._fault.undefined[0].referrer
        needed = (
            referrer.library.binary.needed
            if isinstance(referrer, Unit) and referrer.library
            else ()
        )
        real_path = session.cache.files.real_path
        for taken in (
            unit for unit in session.table.units if unit.library and unit.soname in needed
        ):
            near = (*self._near.in_system, *self._near.in_build)
            copies = (path for path in near if base_name(path) == taken.soname)
            for path in (each for each in copies if real_path(each) != real_path(taken.path)):
                with contextlib.suppress(FileError):
                    exports = session.cache.binary(path).exports.names
                    if names := [
                        name for name in self._pending if without_version(name) in exports
                    ]:
                        how = (
                            " through -rpath" if folder_of(taken.path) in session.job.rpath else ""
                        )
                        text = f"{path} defines it, but the linker takes {taken.path}{how}"
                        advice = self._add_files([path], names, [self._cause(text, names)])
                        drops = edits.drop_rpath(session.command, folder_of(taken.path))
                        yield names, attrs.evolve(advice, proposals=(*drops, *advice.proposals))
                        return

    def _import_marks(self) -> _Explained:
        """Find ``__imp_f`` wanted where ``f`` is offered, and the reverse."""
        session = self._session
        if session.job.format == "coff":
            for path in session.archives:
                offered, library = session.cache.index(path).positions, base_name(path)
                marked = (n for n in self._pending if n.startswith(IMPORT_PREFIX))
                if names := [n for n in marked if n.removeprefix(IMPORT_PREFIX) in offered]:
                    text = (
                        f"it is declared __declspec(dllimport), but {library} is a static library"
                    )
                    guess = f"compile {self._referrer} with the library's macro for static linking"
                    yield self._told(names, text, guess)
                if names := [n for n in self._pending if IMPORT_PREFIX + n in offered]:
                    text = f"{library} imports it as data, and the declaration lacks dllimport"
                    yield self._told(names, text, "declare it __declspec(dllimport)")

    def _kept_private(self) -> _Explained:
        session, files = self._session, self._session.cache.files
        shared = [u for u in (*session.needed, *session.dropped) if not u.input.word.implicit]
        for unit in shared:
            assert unit.library is not None
            inner, exports = (
                read_static_symbols(files, unit.path),
                unit.library.binary.exports.names,
            )
            if names := [name for name in self._among(inner.names) if name not in exports]:
                text = f"{unit.name} defines it, but it is not exported: it is hidden or local"
                guess = 'give it visibility("default"), and list it in any version script'
                yield self._told(names, text, guess)
            if names := [n for n in self._among(exports) if n in session.table.hidden]:
                text = f"{unit.name} exports it, but {self._referrer} declares it hidden"
                yield self._told(names, text, "declare it with default visibility")

    def _made_static(self) -> _Explained:
        session, budget = self._session, MAX_SCANNED_BYTES
        query = Query.exact(self._pending[:_MAX_SOUGHT])
        own = (x.path for x in session.lookups if x.path and not x.input.word.implicit)
        for path in dict.fromkeys(own):
            size = session.cache.files.stamp(path)[2]
            if size > budget or session.cache.kind(path) not in ("object", "archive"):
                continue
            budget -= size
            with contextlib.suppress(FileError):
                found = [d for d in search_file(session.cache, path, query) if d.status == "local"]
                if names := self._among({definition.symbol.name for definition in found}):
                    where = base_name(path) + (f"({found[0].member})" if found[0].member else "")
                    text = f"{where} defines it, but it is local (static), so not exported"
                    yield self._told(names, text, "remove the word static")

    def _places(self, *, own: bool) -> Iterator[Place]:
        """Yield the user's own inputs, or else those of the compiler and the system."""
        session = self._session

        def is_meant(item: Input, path: str) -> bool:
            return own != (item.word.implicit or is_system_folder(session, folder_of(path)))

        units = dict.fromkeys((*session.table.units, *session.dropped))
        for unit in (
            u for u in units if u.member is None and u is not self._fault.undefined[0].referrer
        ):
            if is_meant(unit.input, unit.path):
                names = [entry.name for entry in unit.facts.definitions()]
                table = unit.library.binary.exports if unit.library else _table_of(names)
                yield Place(name=unit.name, symbols=table, path=unit.path)
        for path, source in session.archives.items():
            if is_meant(source.input, path):
                table = _table_of(session.cache.index(path).names)
                yield Place(name=base_name(path), symbols=table, path=path)

    def _in_source(self) -> _Explained:
        symbols = {name: _as_symbol(name).name for name in self._pending}
        return (self._told(*found) for found in find_uncompiled(self._session, symbols))

    def _elsewhere(self, found: Mapping[str, Sequence[str]], doubted: Set[str]) -> _Explained:
        """Offer the files that are not on the command line, and that define some of the names."""
        session, lacking = self._session, {}
        linked = {base_name(each.path): each.path for each in session.lookups if each.path}
        for path, names in found.items():
            if session.cache.kind(path) != "object" and (namesake := linked.get(base_name(path))):
                cause = f"{path} defines it, but the link has {namesake}: one of the two is stale"
                guess = "link that copy in its place if it is the newer; else change the caller"
                yield self._told(names, cause, guess)
            else:
                lacking[path] = names
        if found := lacking:
            why = "is not on the command line"
            if session.command.is_guessed:
                why += ", or comes too early on it"
            causes = [
                self._cause(f"{p} defines it, but {why}", names) for p, names in found.items()
            ]
            names = [name for names in found.values() for name in names]
            is_doubtful = doubted >= set(names) or any(map(is_test_double, map(base_name, found)))
            proviso = ", if that is the definition that you mean" if is_doubtful else ""
            yield names, self._add_files(list(found), names, causes[:_SHOWN_FILES], proviso)

    def _add_files(
        self,
        paths: Sequence[str],
        names: Sequence[str],
        causes: Sequence[Hint] = (),
        proviso: str = "",
    ) -> Advice:
        session = self._session
        if len(names) < self._total:
            proviso += share(len(names), self._total)

        def add(words: Sequence[Word]) -> Proposal:
            added = edits.add(session.command, *words, at_end=not session.job.is_msvc)
            return attrs.evolve(added, fix=attrs.evolve(added.fix, text=added.fix.text + proviso))

        first = [word for path in paths for word in words_for(session, path)]
        words, named = self._providers.with_needs(paths, names), {word.text for word in first}
        further = listing(dict.fromkeys(word.text for word in words if word.text not in named))
        notes = (Hint.note(f"that in turn needs {further}"),) if further else ()
        advice = _first_cure([attrs.evolve(add(words), hints=notes)], names, causes)
        return attrs.evolve(advice, otherwise=(attrs.evolve(add(first).fix, kind="guess"),))

    def _without_a_lead(self) -> list[Hint]:
        symbols = [_as_symbol(name).name for name in self._pending]
        hints = explain_undefined(self._session, symbols, self._referrer)
        if any(hint.kind == "cause" for hint in hints):
            return hints
        nothing = Place(name=self._referrer, symbols=_table_of(()))
        places = [*self._places(own=True), *self._places(own=False)]
        hints += explain_by_relatives(symbols[0], nothing, places)[:1]
        return [*hints, Hint.guess("search for the file that defines it: symsim find NAME FOLDER")]


def _first_cure(
    proposals: Sequence[Proposal], names: Sequence[str], causes: Sequence[Hint]
) -> Advice:
    """Return advice that tries each proposal on some names. If none works, the first is a guess."""
    symbols = tuple(map(without_version, names))
    return Advice(
        hints=tuple(causes),
        proposals=[attrs.evolve(proposal, symbols=symbols) for proposal in proposals],
        otherwise=(attrs.evolve(proposals[0].fix, kind="guess"),),
    )


def _as_symbol(name: str) -> Symbol:
    return Entry(name.removeprefix(IMPORT_PREFIX), section=UNDEFINED).as_symbol()


def _table_of(names: Sequence[str]) -> SymbolTable:
    column = [name.removeprefix(IMPORT_PREFIX) for name in names]
    return SymbolTable(column, range(len(column)), lambda row: Symbol(name=column[row]))


def _dependencies_of(session: Session, referrer: Unit, near: NearbyFiles) -> Iterator[str]:
    assert referrer.library is not None
    linked = {unit.soname for unit in (*session.needed, *session.dropped)}
    if referrer.input.word.implicit:
        return
    for name in (name for name in referrer.library.binary.needed if name not in linked):
        pools = (*near.in_build, *near.in_system)
        if path := next((p for p in pools if base_name(p) == name), None):
            yield path
