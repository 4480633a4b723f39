"""Works out how an ELF or Mach-O library that fails by itself is meant to be loaded.

A plug-in relies on the program that opens it, and often on a sibling that was opened before it.
Nothing in the file says which, so the likely ones are simulated, and the best process is judged.
Each guess is stated as an assumption.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence, Set

import attrs

from symsim._formats.binaries import read_binary, read_like
from symsim._formats.memory import open_memory
from symsim._formats.mentions import Mentions
from symsim._formats.probe import without_content_hash
from symsim._fs.files import FileSystem
from symsim._fs.system import files_of, programs_on_path, vary
from symsim._loaders.recipes import make_recipe
from symsim._loaders.simulation import Recipe, Simulation
from symsim._loaders.start import simulate
from symsim._model.errors import FileError
from symsim._model.library_names import is_system_path, library_stem, release_numbers
from symsim._model.paths import app_around, base_name
from symsim._model.steps import Open
from symsim._packages.owners import programs_of_package
from symsim._plan.hosts.conventions import Convention, conventions_for, describe_absent_host
from symsim._plan.hosts.neighbours import Neighbours, mentioning, programs_of_prefix
from symsim._plan.request import Request
from symsim._python.wheels.supply import is_c_library
from symsim._rules.catalogue import load_faults
from symsim._rules.packages.changed_files import needs_a_changed_file
from symsim._rules.rule import ProcessFault

MAX_HOSTS_TRIED = 16
_MAX_PROGRAMS_STARTED = 100  # most of which cannot open a plug-in
_MAX_SIBLINGS = 32
_MAX_SIBLING_ROUNDS = 6
_ONLY_AT_START = ("static-tls", "no-open")  # refusals that dlopen makes, and start-up does not
_OF_COPIES = ("missing-library", "missing-version")  # faults that only another copy cures


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Hosting:
    """A process that holds a library, with the siblings that it opens ``first``.

    ``expected`` are the missing libraries that a host which is not at hand would have loaded.
    """

    simulation: Simulation
    host: str | None = None
    first: tuple[str, ...] = ()
    expected: frozenset[str] = frozenset()
    assumptions: tuple[str, ...] = ()

    @functools.cached_property
    def faults(self) -> list[ProcessFault]:
        """The failures of the opens. Those of the host's start are not the library's."""
        return [f for f in load_faults(self.simulation) if f.effect == "broken" and f.step]

    @functools.cached_property
    def libraries(self) -> set[str]:
        return {f.names[0] for f in self.faults if f.rule == "missing-library"}

    @functools.cached_property
    def symbols(self) -> set[str]:
        return {name for f in self.faults if f.rule == "unresolved-symbol" for name in f.symbols}

    @property
    def badness(self) -> tuple[int, int]:
        """The failed libraries, which hide missing symbols, and then the missing symbols."""
        return sum(not fault.symbols for fault in self.faults), sum(
            len(f.symbols) for f in self.faults
        )


@attrs.frozen(kw_only=True, slots=False)
class HostSearch:
    """The search for one library. A file that the user named has no ``neighbours``.

    If it ``is_packaged``, Python code opens it, and may open any library of the packages first.
    """

    path: str
    request: Request
    host: str | None
    neighbours: Neighbours | None = None
    is_packaged: bool = False

    def find(self, simulation: Simulation) -> Hosting:
        """Return the best process for the library, given the one in which it fails."""
        alone = Hosting(simulation=simulation, host=self.host)
        if not self._may_improve(alone):
            return alone
        if preloaded := self._as_preload(alone):
            return preloaded
        best = alone
        is_known = self.host or any(each.marks for each in self._absent_hosts(alone))
        hosts = () if is_known or _is_let_down(alone) else self._in_likely_hosts(alone)
        for hosted in itertools.islice(hosts, MAX_HOSTS_TRIED):
            best = min(best, self._with_siblings(hosted), key=lambda each: each.badness)
            if not self._may_improve(best):
                break
        if best is alone:
            best = self._with_siblings(alone)
        is_guessed = best.host != self.host
        said = [f"{self.path} is taken to be a plug-in of {best.host}"] if is_guessed else []
        said += [f"{best.host or 'its host'} is taken to open {path} first" for path in best.first]
        best = attrs.evolve(best, assumptions=tuple(said))
        return self._with_absent_hosts(best) if self.host is None else best

    @property
    def _files(self) -> FileSystem:
        return files_of(self.request.system)

    @property
    def _exports(self) -> Set[str]:
        return read_binary(self._files, self.path).exports.names

    @functools.cached_property
    def _mentions(self) -> Mentions:
        return self.neighbours.mentions(self._files) if self.neighbours else Mentions(self._files)

    def _near(self, kind: str) -> list[str]:
        return self.neighbours.near(self.path, kind) if self.neighbours else []

    def _may_improve(self, hosting: Hosting) -> bool:
        """Tell whether another host or a sibling could cure one of the faults.

        In an environment, nothing can bring a library of which that has no other copy.
        """
        if not (self.neighbours and (self.is_packaged or self.neighbours.is_whole)):
            return bool(hosting.faults)
        wanted = {fault.names[0] for fault in hosting.faults if fault.rule in _OF_COPIES}
        if conventions_for((), wanted) or any(f.rule not in _OF_COPIES for f in hosting.faults):
            return True
        loaded = {module.real_path for module in hosting.simulation.link_map.modules}
        names = set(map(base_name, wanted))
        copies = (path for path in self._near("library") if base_name(path) in names)
        return not loaded.issuperset(map(self._files.real_path, copies))

    def _open(self, host: str | None, first: Sequence[str] = ()) -> Hosting:
        opens = (*self.request.opens, *(Open(name=path, scope="global") for path in first))
        recipe = make_recipe(self.request.system, self.path, host, opens)
        return Hosting(simulation=simulate(recipe), host=host, first=tuple(first))

    def _as_preload(self, alone: Hosting) -> Hosting | None:
        """Load at start-up a library that only dlopen refuses, if that is what it is made for."""
        simulation = alone.simulation
        if self.host or any(fault.kind not in _ONLY_AT_START for fault in alone.faults):
            return None
        binary = read_binary(self._files, self.path)
        at_start = (m.binary.exports.names for m in simulation.link_map.modules if not m.step)
        replaces_libc = any(not binary.exports.names.isdisjoint(names) for names in at_start)
        is_for_linking = self.neighbours and release_numbers(binary.soname or "")
        if not (replaces_libc or is_for_linking):
            return None
        system = vary(simulation.system, env={**simulation.system.env, "LD_PRELOAD": self.path})
        line = f"{self.path} is taken to be preloaded or linked, as dlopen could not load it"
        recipe = Recipe(system=system, program=self.path)
        return Hosting(simulation=simulate(recipe), assumptions=(line,))

    def _may_be_opened(self, hosting: Hosting) -> bool:
        """Tell whether a program could have this library as a plug-in, by more than chance.

        Something in it must call dlopen. A library with a release in its SONAME is made to be
        linked, so the program must also name it, or itself define something that it imports.
        """
        binary, simulation = read_binary(self._files, self.path), hosting.simulation
        if (app := app_around(self.path)) and app == app_around(simulation.program.path):
            return True
        own = [m for m in simulation.link_map.modules if not (m.step or is_c_library(m.name))]
        if all(module.binary.imports.names.isdisjoint(("dlopen", "dlmopen")) for module in own):
            return False
        if not re.fullmatch(r"lib.+\.so\.\d.*", binary.soname or ""):
            return True
        suppliers = (m for m in own if not is_system_path(m.real_path) or m is simulation.program)
        return any(binary.imports.names & m.binary.exports.names for m in suppliers) or bool(
            self._named_by_host(simulation, {binary.soname or "", base_name(self.path)})
        )

    def _in_likely_hosts(self, alone: Hosting) -> Iterator[Hosting]:
        """Open it in the programs that supply most, then in its package's, then in the nearest.

        Nothing speaks for the latter two, so they must do better than a bare host with siblings.
        """
        yield from self._in_each(self._suppliers(alone))
        yield alone
        of_package = programs_of_package(self._files, self.path) if self.neighbours else []
        yield from self._in_each([*of_package, *self._near("program")])

    def _in_each(self, programs: Iterable[str]) -> Iterator[Hosting]:
        hosts = (path for path in _distinct(self._files, programs) if self._fits(path, "program"))
        for host in itertools.islice(hosts, _MAX_PROGRAMS_STARTED):
            with contextlib.suppress(FileError):  # its own task says what is wrong with it
                if self._may_be_opened(hosted := self._open(host)):
                    yield hosted

    def _suppliers(self, alone: Hosting) -> Iterator[str]:
        files, symbols = self._files, alone.symbols or alone.simulation.unbound_names()
        conventions = conventions_for(symbols, alone.libraries, self._exports)

        @functools.cache
        def engines() -> set[str]:
            """A launcher may export nothing itself, and link with the library that does."""
            names = (read_binary(files, p).soname for p in self._definers(alone.symbols, alone))
            return set(filter(None, names))

        for programs in self._pools(is_known_kind=bool(conventions)):
            if conventions:
                yield from (p for p in programs if any(c.is_program(p) for c in conventions))
            wanted = {*alone.libraries, base_name(self.path)}
            direct = {
                p: self._supplied(p, symbols) for p in mentioning(self._mentions, programs, symbols)
            }
            yield from sorted(filter(direct.get, direct), key=direct.__getitem__, reverse=True)
            yield from mentioning(self._mentions, programs, wanted)
            yield from mentioning(self._mentions, programs, engines())
        for name in (name for each in conventions if each.stable for name in each.programs):
            yield from programs_on_path(self.request.system, name)

    def _pools(self, *, is_known_kind: bool) -> Iterator[list[str]]:
        yield self._near("program")
        yield programs_of_package(self._files, self.path)
        # Beside a single file that the user named, only a well-known host is looked for.
        if self.neighbours or is_known_kind:
            yield list(programs_of_prefix(self._files, self.path))

    def _supplied(self, path: str, symbols: Set[str]) -> int:
        try:
            return len(symbols & read_binary(self._files, path).exports.names)
        except FileError:
            return 0

    def _fits(self, path: str, kind: str) -> bool:
        ours = read_binary(self._files, self.path, self.request.system.platform)
        if kind == "program" and _is_other_release(self._files.real_path(path), self.path):
            return False
        theirs = read_like(self._files, path, ours)
        return theirs is not None and theirs.kind == kind

    def _with_siblings(self, start: Hosting) -> Hosting:
        """Open first the siblings that supply what is missing, and those that they need in turn."""
        best = current = start
        for _ in range(_MAX_SIBLING_ROUNDS):
            more = self._copies(current) or list(self._definers(current.symbols, current))
            first = self._needed_first(list(dict.fromkeys((*more, *current.first))))
            if tuple(first) == current.first or len(first) > _MAX_SIBLINGS:
                break
            current = self._open(start.host, first)
            best = min(best, current, key=lambda hosting: hosting.badness)
        return best

    def _needed_first(self, paths: Sequence[str]) -> list[str]:
        """Order siblings so that each comes after those that it links with or imports from."""
        binaries = {path: read_binary(self._files, path) for path in paths}

        def uses(path: str, other: str) -> bool:
            ours, theirs = binaries[path], binaries[other]
            shared = ours.imports.names & theirs.exports.names
            return base_name(other) in map(base_name, ours.needed) or bool(shared)

        def count_needs(path: str) -> int:
            found = [path]
            for each in found:
                found += [other for other in paths if other not in found and uses(each, other)]
            return len(found)

        return sorted(paths, key=count_needs)

    def _definers(self, symbols: Set[str], hosting: Hosting) -> Iterator[str]:
        """Yield the nearest libraries that define some names.

        Another build of a library that is loaded does not count: there, the wrong copy has won.
        """
        modules = hosting.simulation.link_map.modules
        loaded = {
            library_stem(without_content_hash(m.name))
            for m in modules
            if m.path not in hosting.first
        }
        left = set(symbols)
        for path in mentioning(self._mentions, self._near("library"), symbols):
            stem = library_stem(without_content_hash(base_name(path)))
            is_other = path != self.path and (stem is None or stem not in loaded)
            if is_other and self._supplied(path, left) and self._fits(path, "library"):
                yield path
                left -= read_binary(self._files, path).exports.names
                if not left:
                    return

    def _copies(self, hosting: Hosting) -> list[str]:
        """Return the siblings that are missing libraries, if there is a sign that they are opened.

        Otherwise the library has simply been given no path to them. A sign is a well-known engine,
        a name that no linker would look for, or the name as text in the host.
        """
        near = (p for p in self._near("library") if base_name(p) in hosting.libraries)
        copies = {base_name(p): p for p in reversed(list(near)) if self._fits(p, "library")}
        conventions = conventions_for((), copies)
        named = self._named_by_host(hosting.simulation, copies.keys())
        return [
            path
            for name, path in copies.items()
            if self.is_packaged
            or name in named
            or not name.startswith("lib")
            or any(each.has_library(name) for each in conventions)
        ]

    def _named_by_host(self, simulation: Simulation, names: Set[str]) -> set[str]:
        texts = {os.fsencode(name) + b"\0": name for name in names}
        found: set[str] = set()
        if texts and not simulation.program.assumed:
            for module in simulation.link_map.modules:
                if module.step == 0 and names.isdisjoint(module.binary.needed):
                    with open_memory(simulation.files, module.path) as memory:
                        found.update(texts[text] for text, _ in memory.find(texts))
        return found

    def _absent_hosts(self, hosting: Hosting) -> Iterator[Convention]:
        for convention in conventions_for(hosting.symbols, hosting.libraries, self._exports):
            at_hand = itertools.chain([hosting.host or ""], *self._pools(is_known_kind=True))
            if not any(convention.is_program(p) and self._fits(p, "program") for p in at_hand):
                yield convention

    def _with_absent_hosts(self, hosting: Hosting) -> Hosting:
        """Take a well-known host to supply its interface, unless one is at hand and does not."""
        supplied, expected, said = set[str](), set[str](), []
        for convention in self._absent_hosts(hosting):
            names = hosting.simulation.unbound_names()
            if convention.marks:  # it may have any name, but for one that says where it is from
                names -= {s.name for s in read_binary(self._files, self.path).imports if s.library}
            supplied |= convention.exported_among(names)
            expected.update(filter(convention.has_library, hosting.libraries))
            said.append(describe_absent_host(convention))
        if not said:
            return hosting
        recipe = hosting.simulation.recipe
        assumed = frozenset(supplied)
        steps = [
            attrs.evolve(s, supplied=assumed) if isinstance(s, Open) else s for s in recipe.steps
        ]
        return attrs.evolve(
            hosting,
            simulation=simulate(attrs.evolve(recipe, steps=tuple(steps))),
            expected=frozenset(expected),
            assumptions=(*hosting.assumptions, *said),
        )


def _is_let_down(hosting: Hosting) -> bool:
    """Tell a library that is made to be linked, and whose own library has been overwritten."""
    importers = {fault.module for fault in hosting.faults}
    return all(
        release_numbers(each.binary.soname or "") and needs_a_changed_file(hosting.simulation, each)
        for each in importers
    )


def _is_other_release(program: str, plug_in: str) -> bool:
    """Tell lua5.4 from the host of liblua5.1-lpeg.so, or of lua/5.1/lpeg.so."""
    host = re.fullmatch(r"([a-z]+)(\d+\.\d+)", base_name(program))
    named = re.findall(rf"{host[1]}[-/]?(\d+\.\d+)", plug_in) if host else []
    return bool(host and named and host[2] != named[-1])


def _distinct(files: FileSystem, paths: Iterable[str]) -> Iterator[str]:
    seen = set()
    for path in paths:
        if (real_path := files.real_path(path)) not in seen:
            seen.add(real_path)
            yield path
