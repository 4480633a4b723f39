"""A failure in a native program, or in a runtime other than Python."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator

import attrs

from symsim._formats.binaries import format_of, read_binary, read_static_symbols
from symsim._formats.mentions import Mentions
from symsim._formats.probe import kind_of
from symsim._fs.system import programs_on_path
from symsim._loaders.recipes import make_recipe
from symsim._loaders.start import simulate
from symsim._model.errors import FileError
from symsim._model.library_names import is_library_name, is_windows_name
from symsim._model.paths import base_name, enclosing_sites, has_folder
from symsim._model.steps import Open
from symsim._plan.files import plan_file
from symsim._plan.hosts.launch import host_for
from symsim._plan.hosts.neighbours import mentioning, programs_of_prefix
from symsim._plan.pasted.search import named, tree_around
from symsim._plan.pasted.suspects import Candidate, Suspects, doubted
from symsim._plan.scenario import of_process

_MAX_PROGRAMS = 20
_MAX_HOSTS = 3


class ProgramSuspects(Suspects):
    """The program that the text names, or that of its runtime, with the folders around it."""

    @functools.cached_property
    def host(self) -> str | None:
        """The program: the user's choice, the loader's word, the runtime's, or one that ran."""
        clues, runtime = self.clues, self.clues.failure.runtime
        found = [clues.request.host, clues.program]
        if runtime:
            found += [clues.own_python] if runtime.is_python else []
            for name in runtime.programs:
                found += [
                    path for path in clues.ran if base_name(path).rstrip("0123456789.") == name
                ]
                found += [path for path in clues.nearby if base_name(path) == name]
                if home := runtime and clues.system.env.get(runtime.home):
                    found.append(self.files.join(home, "bin", name))
                found += programs_on_path(clues.system, name)
        found += [path for path in clues.ran if f"{base_name(path)}:" in self.message.said]
        return next(filter(self._is_program, filter(None, found)), None)

    def places(self) -> list[str]:
        paths = [*self.clues.binaries, self.clues.system.cwd, *self.clues.nearby[:20]]
        return [top for path in paths for top in tree_around(self.files, path)]

    def command(self) -> tuple[str, ...]:
        return ()  # no message shows the arguments

    def is_windows(self) -> bool:
        if self.host is None:
            return super().is_windows()
        return read_binary(self.files, self.host).format == "pe"

    def as_named(self) -> Iterator[Candidate]:
        if program := self.clues.program:
            yield from self.loading(program)
        for path in self.clues.binaries:
            if not self.is_loadable(path) or self._is_of_another_format(path):
                yield from self.opening(path, None)
            elif self.host:
                yield from self._in_host(path)
            else:
                yield from self._in_supplier(path)
                yield from self.loading(path)
                yield from self._in_programs_nearby(path)

    def as_searched(self) -> Iterator[Candidate]:
        if self.clues.program and self.message.asks == "needed":
            return  # it failed as it started, so no other file had a part
        if self.host:
            for path in self.clues.binaries:
                if self.is_loadable(path):
                    yield from self._by_itself(path)
        names_no_file = self.message.asks in ("start", "crash") or self.message.lacking
        if not self.clues.program and (names_no_file or self.is_windows()):
            yield from doubted(self.each(self._programs, "is taken to be what failed"))
        if self.message.is_vague and self.is_windows() and not self.message.asks:
            dlls = (path for path in self.pool if is_windows_name(path) and is_library_name(path))
            yield from doubted(self.each(dlls, "is taken to be the DLL that was opened"))
        yield from super().as_searched()

    def loading(self, path: str) -> Iterator[Candidate]:
        runtime = self.clues.failure.runtime
        if runtime and path not in self.clues.binaries:
            is_addon = path.endswith(".node") and "node" not in runtime.programs
            if is_addon or enclosing_sites(path):
                return  # another runtime's packages are none of this one's business
        if not self._is_program(path):
            yield from self._in_host(path)
        yield from self._by_itself(path)

    def opening(self, name: str, caller: str | None) -> Iterator[Candidate]:
        request, first = self.clues.request, caller or self.host
        if first is None:
            # No search applies to a path, so a bare program will do. A namesake tells its machine.
            for like in named(self.pool, [name])[:1] if has_folder(name) else ():
                recipe = attrs.evolve(make_recipe(request.system, like), steps=(Open(name=name),))
                yield Candidate(of_process(simulate(recipe)), f"opening {name}")
            return
        host = None if self._is_program(first) else self._host_of(first)
        recipe = make_recipe(request.system, first, host, request.opens)
        simulation = simulate(recipe).apply(Open(name=name, caller=caller))
        yield Candidate(of_process(simulation), f"{first} opening {name}")

    def _in_host(self, path: str) -> Iterator[Candidate]:
        request = self.clues.request
        if self._is_program(path):
            yield from self._by_itself(path)
        elif host := self._host_of(path):
            simulation = simulate(make_recipe(request.system, path, host, request.opens))
            is_known = host in (request.host, self.clues.program)
            guesses = () if is_known else (f"the program is taken to be {host}",)
            yield Candidate(of_process(simulation), f"{host} opening {path}").guessing(*guesses)
            if simulation.is_windows:  # that open had the flags which suit the DLL best
                yield self._opened_plainly(host, path).guessing(*guesses)

    def _in_programs_nearby(self, path: str) -> Iterator[Candidate]:
        """By itself a DLL is opened with the flags that suit it best. A program may use none."""
        binary = read_binary(self.files, path)
        if binary.format == "pe" and binary.kind == "library":
            request = self.clues.request
            hosts = (p for p in self._programs if host_for(attrs.evolve(request, host=p), binary))
            for host in itertools.islice(hosts, _MAX_HOSTS):
                guess = f"the program is taken to be {host}"
                yield self._opened_plainly(host, path).guessing(guess)

    def _opened_plainly(self, host: str, path: str) -> Candidate:
        request = self.clues.request
        start = simulate(make_recipe(request.system, host, None, request.opens))
        what = f"{host} opening {path} with plain LoadLibrary"
        return Candidate(of_process(start.apply(Open(name=path))), what)

    def _in_supplier(self, path: str) -> Iterator[Candidate]:
        """Open a plug-in in the program nearby that defines most of what it leaves to a host."""
        request, binary = self.clues.request, read_binary(self.files, path)
        if binary.kind == "program" or binary.format != "elf" or not self.message.symbol:
            return
        wanted = {s.name for s in binary.imports if not s.version and s.binding != "weak"}
        in_prefix = mentioning(Mentions(self.files), programs_of_prefix(self.files, path), wanted)
        supplied: dict[str, int] = {}
        for host in filter(self._is_program, (*self._programs, *in_prefix)):
            with contextlib.suppress(FileError):
                exports = read_binary(self.files, host).exports.names
                hidden = read_static_symbols(self.files, host).names
                supplied[host] = sum(name in exports or name in hidden for name in wanted)
        if (host := max(supplied, key=supplied.__getitem__, default="")) and supplied[host]:
            simulation = simulate(make_recipe(request.system, path, host, request.opens))
            guess = f"the program is taken to be {host}, which has most of what the plug-in wants"
            yield Candidate(of_process(simulation), f"{host} opening {path}").guessing(guess)

    @functools.cached_property
    def _programs(self) -> list[str]:
        """The programs in and below the working folder, those that the text names first."""
        near = self.search.below(tree_around(self.files, self.clues.system.cwd))
        paths = (p for p in (*self.clues.nearby, *near) if not is_library_name(p))
        if self.message.asks == "start" or (self.message.names and self.is_windows()):
            paths = (path for path in paths if is_windows_name(path))
        return list(itertools.islice(filter(self._is_program, dict.fromkeys(paths)), _MAX_PROGRAMS))

    def _by_itself(self, path: str) -> Iterator[Candidate]:
        """Judge a file as ``check`` would, which looks for the host of a plug-in."""
        request = self.clues.request
        what = f"starting {path}" if self._is_program(path) else f"opening {path}"
        request = attrs.evolve(request, host=None) if self._is_program(path) else request
        for scenario in plan_file(request, path).scenarios:
            yield Candidate(scenario, what)
            if not (self._is_program(path) or scenario.process.recipe.steps):
                # It was taken to be preloaded, as dlopen refuses it. The message may be of that.
                yield Candidate(of_process(simulate(make_recipe(request.system, path))), what)

    def _is_of_another_format(self, path: str) -> bool:
        """Tell a file that an ELF loader has found and refused, as it is for another system."""
        is_refused = self.message.was_found and not self.message.is_of_macos
        return is_refused and format_of(self.files, path) != "elf"

    def _host_of(self, path: str) -> str | None:
        request = attrs.evolve(self.clues.request, host=self.host)
        return host_for(request, read_binary(self.files, path))

    def _is_program(self, path: str) -> bool:
        try:
            return kind_of(self.files, path) == "program"
        except FileError:
            return False
