"""The processes that may have printed a message, from those that it names to mere guesses."""

from __future__ import annotations

import abc
import functools
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._evidence.signs import known_signs
from symsim._formats.binaries import read_binary
from symsim._formats.probe import kind_of
from symsim._fs.files import FileSystem
from symsim._fs.system import split_variable
from symsim._model.errors import FileError
from symsim._model.library_names import is_library_name, is_shared_object, is_windows_name
from symsim._model.paths import base_name, below, folder_of, has_folder
from symsim._plan.message.clues import Clues
from symsim._plan.pasted.search import FileFinder, matching_folders, named
from symsim._plan.scenario import Scenario
from symsim._rules.evidence.failed_lookup import Lookup
from symsim._rules.evidence.inherited_path import Inherited
from symsim._rules.evidence.noexec_folder import NoExec
from symsim._rules.evidence.registered_twice import RegisteredTwice

_FAMILY = 6  # the letters that the names of one product's libraries share, as in libmkl
MAX_FILES_TRIED = 6  # for each way of asking


@attrs.frozen
class Candidate:
    """A process that may have printed a message. ``what`` words it.

    It ``is_guessed`` unless the text shows all of it. ``libraries`` are for ``Evidence``.
    """

    scenario: Scenario
    what: str
    is_guessed: bool = False
    libraries: Sequence[str] = ()

    def guessing(self, *lines: str) -> Candidate:
        """Return it with more that the text does not show."""
        scenario = self.scenario.guessing(*lines)
        return attrs.evolve(self, scenario=scenario, is_guessed=self.is_guessed or bool(lines))


class Suspects(abc.ABC):
    """Where a failure may have happened: in one Python environment, or in a native program."""

    def __init__(self, clues: Clues, search: FileFinder) -> None:
        self.clues, self.search = clues, search
        self.message, self.files = clues.message, clues.files
        self.unreadable: list[FileError] = []  # what kept a process from being simulated

    @abc.abstractmethod
    def places(self) -> list[str]:
        """Return the folders to search, the likeliest first."""

    @abc.abstractmethod
    def as_named(self) -> Iterator[Candidate]:
        """Yield the processes that the text itself describes."""

    @abc.abstractmethod
    def loading(self, path: str) -> Iterator[Candidate]:
        """Yield the processes that load a file."""

    @abc.abstractmethod
    def opening(self, name: str, caller: str | None) -> Iterator[Candidate]:
        """Yield the process in which a file, or else the host, gives a name to dlopen."""

    @abc.abstractmethod
    def command(self) -> tuple[str, ...]:
        """Return the command that failed, if the text shows it."""

    def other_causes(self) -> Iterator[Candidate]:
        """Yield the causes that the files show, though the loader has no fault to find."""
        message, runtime = self.message, self.clues.failure.runtime
        if message.registered:
            holders = self.search.holding(self.search.loaded or self.pool, message.registered)
            if len(holders) == 1:  # the other may be a library of the system that it loads
                loaded = (p for each in self.loading(holders[0]) for p in each.scenario.covers)
                holders = self.search.holding([*holders, *loaded], message.registered)
            if 2 <= len(holders) <= MAX_FILES_TRIED:  # in more, it is a common word
                twice = RegisteredTwice(
                    name=message.registered, paths=holders, said=message.said, cures=message.cures
                )
                yield self.from_files([twice], holders)
        if message.asks == "mapping":
            for path in filter(has_folder, message.libraries[:1]):
                if (folder := self.clues.locate(folder_of(path))) and _is_noexec(
                    self.files, folder
                ):
                    tmpdir = runtime.tmpdir if runtime else "TMPDIR"
                    path = self.files.join(folder, base_name(path))
                    yield self.from_files([NoExec(path=path, said=message.said, tmpdir=tmpdir)], [])
        yield from self._inherited()
        # dlsym words its error as the loader does. A file that has just loaded was not refused.
        has_loaded = not set(self.clues.binaries).isdisjoint(self.search.loaded)
        if message.symbol and (message.asks == "lookup" or (has_loaded and not message.asks)):
            yield from self._sought_in_vain(message.symbol)

    def _sought_in_vain(self, symbol: str) -> Iterator[Candidate]:
        """Yield the library that lacks a name which was given to dlsym.

        If another file has the name, it may just not have been loaded. Then only a library with the
        name inside a longer one is suspected, as when C++ has mangled it.
        """
        named_files = [self.clues.blamed] if self.clues.blamed else self.clues.binaries
        paths, search = named_files or self._namesakes(), self.search
        guessed = [] if paths else search.exporting_like(search.loaded or self.pool, symbol)
        binaries = [read_binary(self.files, path) for path in paths or guessed]
        lacking = [b for b in binaries if symbol not in (*b.exports.names, *b.imports.names)]
        if len(lacking) < len(binaries):
            lacking = [b for b in lacking if any(symbol in name for name in b.exports.names)]
        for binary in lacking[:1]:
            facts = Lookup(binary=binary, symbol=symbol, said=self.message.said)
            guesses = [f"it is taken to be sought in {binary.path}"] if guessed else []
            yield self.from_files([facts], [binary.path], *guesses)

    def _inherited(self) -> Iterator[Candidate]:
        """A file that is still here was given a library from a bundle's folder, which is gone."""
        clues = self.clues
        for path, bundle in itertools.product(clues.absent, known_signs().bundles):
            if match := bundle.folder.match(folder_of(path)):
                for outsider in filter(None, [clues.program or next(iter(clues.binaries), None)]):
                    said = self.message.said
                    found = Inherited(
                        bundle=bundle, folder=match[0], library=path, outsider=outsider, said=said
                    )
                    yield self.from_files([found], [outsider])

    def from_files(self, facts: Iterable[object], paths: Iterable[str], *guesses: str) -> Candidate:
        """Return a cause that some files show with no simulation."""
        covers = {self.files.real_path(path): path for path in paths}
        scenario = Scenario(("evidence",), tuple(facts), covers=covers)
        return Candidate(scenario, "reading the files").guessing(*guesses)

    @functools.cached_property
    def pool(self) -> list[str]:
        """The programs and libraries of the environment."""
        places = self.places()
        if framework := self.message.framework:
            system = self.clues.system
            listed = [f for name in framework.variables for f in split_variable(system, name) if f]
            usual = [f for each in framework.folders for f in matching_folders(self.files, each)]
            places = self.clues.folders or [*listed, *places, *usual]
        return self.search.below(places)

    def as_searched(self) -> Iterator[Candidate]:
        """Yield the processes of the files that have the name, the need or the import."""
        message, search = self.message, self.search
        yield from self.each(self._namesakes(), "is taken to be the file in the message")
        # Windows names the DLL that lacks a symbol, and an ELF loader the file that needs it.
        names_user = message.importer or not all(map(is_windows_name, message.libraries))
        if message.symbol and not (self.clues.binaries or names_user):
            importers = search.importing(self.pool, message.symbol)
            yield from doubted(
                self.each(importers, "imports that symbol, and is taken to be what failed")
            )
        names = [base_name(message.importer)] if message.importer else message.names
        if names and not message.plug_ins:
            importers = search.needing(self.pool, names)
            yield from doubted(
                self.each(importers, f"needs {names[0]}, and is taken to be what failed")
            )

    def as_plug_in(self) -> Iterator[Candidate]:
        """Yield the process in which a library of the same product opens the failing one."""
        path = next(iter(self.clues.binaries or self._namesakes()), "")
        if is_shared_object(path) and self.is_loadable(path):
            folder, name = folder_of(path), base_name(path)
            alike = (n for n in self.files.list_folder(folder) if n[:_FAMILY] == name[:_FAMILY])
            siblings = [self.files.join(folder, each) for each in alike]
            for caller in itertools.islice(self.search.spelling(siblings, name), 1):
                guess = f"{caller} holds the name of {name}, and is taken to open it"
                yield from (each.guessing(guess) for each in self.opening(path, caller))

    def as_opened(self) -> Iterator[Candidate]:
        """Yield the processes in which native code opens the library by a name that it holds."""
        if name := self._opened_name():
            callers = self.search.spelling(self.pool, base_name(name))
            for caller in itertools.islice(callers, MAX_FILES_TRIED):
                guess = f"{caller} holds the name of {name}, and is taken to be what opens it"
                for candidate in self.opening(name, caller):
                    yield attrs.evolve(candidate.guessing(guess), libraries=self.pool)

    def as_last_resort(self) -> Iterator[Candidate]:
        """Yield the process in which the program's own code opens the library."""
        if name := self._opened_name():
            guess = f"no file that asks for {name} is found, so the program is taken to open it"
            for candidate in self.opening(name, None):
                yield attrs.evolve(candidate.guessing(guess), libraries=self.pool)

    def _opened_name(self) -> str | None:
        """Return the library that dlopen may have been given; of several, one that is at hand."""
        message = self.message
        if message.weight != "sure" or message.asks or message.symbol or message.importer:
            return None
        if message.registered or message.framework or (self.clues.binaries and not message.blamed):
            return None
        if self.clues.blamed:
            return None if self.is_loadable(self.clues.blamed) else self.clues.blamed
        names = message.blamed or message.plug_ins or message.libraries
        fitting = [name for name in names if is_windows_name(name) == self.is_windows()]
        if message.plug_ins and named(self.pool, fitting):
            return None
        at_hand = (name for name in fitting if named(self.pool, [name]))
        return next(itertools.chain(at_hand, fitting), None)

    def is_loadable(self, path: str) -> bool:
        try:
            return kind_of(self.files, path) is not None
        except FileError:
            return False

    def is_windows(self) -> bool:
        return all(map(is_windows_name, self.message.names))

    def _namesakes(self) -> list[str]:
        """Return the files that the message names without a path, or by one of another machine."""
        message = self.message
        names = [*message.plug_ins, *self.clues.absent]
        if message.program and not self.clues.program:
            names.append(message.program)
        if message.symbol or not message.blamed or any(map(is_windows_name, message.blamed)):
            names += [name for name in message.libraries if not has_folder(name)]
        if message.importer and not has_folder(message.importer):
            names.append(message.importer)
        found = named(self.pool, names) if names else []
        if message.module:
            stem = re.compile(re.escape(message.module.rpartition(".")[2]) + r"\.")
            alike = [p for p in self.pool if stem.match(base_name(p)) and is_library_name(p)]
            # Many packages have a _core. If the traceback's own has one, that is the one.
            found += [p for p in alike if any(below(p, home) for home in self.homes())] or alike
        return found

    def homes(self) -> list[str]:
        """Return the folders of the packages that were being imported."""
        return []

    def each(self, paths: Iterable[str], reason: str) -> Iterator[Candidate]:
        """Yield the processes that load the first few of some files, which is a guess."""
        for path in itertools.islice(paths, MAX_FILES_TRIED):
            try:
                for candidate in self.loading(path):
                    yield candidate.guessing(f"{path} {reason}")
            except FileError:
                continue  # it was only a guess


def doubted(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Mark the processes of a file that only a search has found. Another may be what failed."""
    for each in candidates:
        yield attrs.evolve(each, scenario=attrs.evolve(each.scenario, is_doubtful=True))


def _is_noexec(files: FileSystem, folder: str) -> bool:
    """Only this machine's own mounts can be asked."""
    try:
        is_ours = files.locate(folder) == folder and sys.platform == "linux"
        return is_ours and bool(os.statvfs(folder).f_flag & os.ST_NOEXEC)
    except OSError:
        return False
