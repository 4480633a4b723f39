"""Works out how the files of a Windows build are loaded, from where they lie.

A program loads its DLLs by the default rules. A DLL that no program reaches is a plug-in, and
nothing in the files says how it is opened. So it gets the benefit of the doubt: each usual way is
tried, and the best one is judged.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence, Set

import attrs

from symsim._fs.disk import is_below
from symsim._fs.system import files_of, with_host_dlls
from symsim._loaders.recipes import locate_open, make_recipe
from symsim._loaders.simulation import Recipe, Simulation
from symsim._loaders.start import simulate
from symsim._loaders.windows.names import origin_of, with_extension
from symsim._loaders.windows.unknown_flags import RESTRICTED, PlugInOpen, fails, unanswered
from symsim._model.linkmap import Dependency
from symsim._model.paths import base_name, folder_of
from symsim._model.pe import PeBinary
from symsim._model.steps import AddDllDirectory, Open
from symsim._plan.hosts.conventions import conventions_for, describe_absent_host
from symsim._plan.hosts.launch import MAX_ADDED_FOLDERS, host_for, launch_packaged
from symsim._plan.packaged import is_left_to_the_user
from symsim._plan.request import Request


def is_extension_module(binary: PeBinary) -> bool:
    """Tell whether a DLL is meant to be loaded into Python."""
    needs_python = any(origin_of(name) == "python" for name in binary.needed)
    return binary.kind == "library" and (needs_python or binary.path.lower().endswith(".pyd"))


class Build:
    """The readable PE files below one folder. The ``covered`` ones need no process of their own.

    In a Python environment, ``packaged`` are the files that lie among its packages.
    """

    def __init__(
        self,
        binaries: Sequence[PeBinary],
        request: Request,
        covered: Set[str] = frozenset(),
        packaged: Set[str] | None = None,
    ) -> None:
        self._request, self._covered, self._packaged = request, covered, packaged
        self.assumptions: list[str] = []
        self._programs = [binary for binary in binaries if binary.kind == "program"]
        self._dlls = [binary for binary in binaries if binary.kind == "library"]
        self._by_name: dict[str, list[PeBinary]] = {}
        for binary in binaries:
            self._by_name.setdefault(base_name(binary.path).lower(), []).append(binary)
        self._imported = {name for binary in binaries for name in _names_imported_by(binary)}
        self._started: dict[str, Simulation] = {}
        self.holds_python = any(map(is_extension_module, binaries))

    def processes(self) -> Iterator[tuple[Simulation, PeBinary | None]]:
        """Yield enough processes to hold every file, each with its plug-in if it has one."""
        files = files_of(self._request.system)
        reached: set[str] = set()
        for binary in (*self._programs, *sorted(self._dlls, key=self._rank)):
            is_program = binary.kind == "program"
            if binary.path in self._covered:
                continue
            if is_program or files.real_path(binary.path) not in reached:
                process = self._launch(binary) if is_program else self._open(binary)
                reached.update(module.real_path for module in process.link_map.modules)
                yield process, None if is_program else binary

    def is_optional(self, plug_in: PeBinary, process: Simulation) -> bool:
        """Tell whether a plug-in is one of the back ends that a Python package loads if it can.

        Toolkits bundle such DLLs for database clients and codecs that they leave to the user.
        """
        if self._packaged is None:
            return self.holds_python and not is_extension_module(plug_in)
        missing = [r.name for r in _last_requests(process) if r.provider is None]
        return plug_in.path in self._packaged and is_left_to_the_user(
            process.files, plug_in.path, missing
        )

    def is_imported(self, dll: PeBinary) -> bool:
        """Tell whether some file of the build asks for a DLL of this name."""
        return base_name(dll.path).lower() in self._imported

    def with_unfit_neighbour(self, process: Simulation, dll: PeBinary) -> Simulation | None:
        """Return the process that gets a DLL beside a plug-in, if the judged one avoids it."""
        beside = {
            copy.path
            for request in _last_requests(process)
            if request.rule == "program-folder" and request.provider
            for copy in self._by_name.get(request.provider.name.lower(), ())
            if folder_of(copy.path) == folder_of(dll.path) != request.provider.folder
        }
        if not beside or not _has_loaded(process):
            return None
        other = self._start(process.recipe.program).apply(Open(name=dll.path, flags=RESTRICTED))
        return None if _has_loaded(other) else other

    def _rank(self, dll: PeBinary) -> tuple[bool, bool]:
        """A DLL that others import comes last, by when one of them has probably brought it."""
        return not is_extension_module(dll), self.is_imported(dll)

    def _start(self, program: str) -> Simulation:
        if program not in self._started:
            recipe = make_recipe(self._request.system, program, None, self._request.opens)
            self._started[program] = simulate(recipe)
        return self._started[program]

    def _launch(self, program: PeBinary) -> Simulation:
        """Start a program. One among Python packages gets the folders that it needs on PATH."""
        process = self._start(program.path)
        if program.path in (self._packaged or ()):
            process, guesses = launch_packaged(process, lambda r: self._nearest_copy(r, program))
            self.assumptions += guesses
        self._started[program.path] = process  # for its plug-ins
        return process

    def _open(self, dll: PeBinary) -> Simulation:
        host = self._find_host(dll)
        start = self._start(host) if host else self._start_bare(dll)
        as_python_does = Open(name=dll.path, flags=RESTRICTED)
        tried = [
            start.apply(as_python_does if is_extension_module(dll) else PlugInOpen(name=dll.path))
        ]
        if not _unanswered(tried[0]):
            return tried[0]
        # A program finds its own DLLs, but a library's user, such as Python code, adds folders.
        if self.holds_python or host is None or host_for(self._request, dll):
            tried.append(self._open_with_folders(start, dll))
        best = min(tried, key=lambda process: self._badness(process, dll))
        return self._with_engine(start, best, dll)

    def _badness(self, process: Simulation, dll: PeBinary) -> tuple[int, int]:
        """Count the DLLs of the build that are not found, and then all that are not."""
        missing = {request.name.lower(): request for request in _unanswered(process)}
        return sum(bool(self._nearest_copy(each, dll)) for each in missing.values()), len(missing)

    def _with_engine(self, start: Simulation, process: Simulation, dll: PeBinary) -> Simulation:
        """Give a plug-in the DLLs that a well-known host has loaded before it."""
        missing = [request for request in _last_requests(process) if request.provider is None]
        for convention in conventions_for((), [request.name for request in missing]):
            wanted = [request for request in missing if convention.has_library(request.name)]
            if copies := list(filter(None, (self._nearest_copy(each, dll) for each in wanted))):
                for copy in copies:
                    start = start.apply(PlugInOpen(name=copy))
                    self.assumptions.append(f"{start.program.name} is taken to open {copy} first")
            elif not any(convention.is_program(program.path) for program in self._programs):
                start = _hosting(start, [request.name for request in wanted])
                self.assumptions.append(describe_absent_host(convention))
            else:
                continue
            process = start.apply(process.recipe.steps[-1])
        return process

    def _start_bare(self, dll: PeBinary) -> Simulation:
        system = self._request.system
        steps = tuple(locate_open(system, step, dll) for step in self._request.opens)
        return simulate(Recipe(system=system, program=dll.path, steps=steps))

    def _find_host(self, dll: PeBinary) -> str | None:
        """Return the program that it imports from, or lies below, or takes DLLs from."""
        if named := host_for(self._request, dll):  # making the recipe refuses what is no program
            return make_recipe(self._request.system, dll.path, named).program
        names = _names_imported_by(dll)
        fitting = [p for p in self._programs if p.machine == dll.machine and not p.is_managed]
        fitting.sort(key=lambda program: -_closeness(program, dll))
        hosts = [program for program in fitting if base_name(program.path).lower() in names]
        if not is_extension_module(dll):
            wanted = {folder_of(b.path) for name in names for b in self._by_name.get(name, ())}
            hosts += [p for p in fitting if is_below(dll.path, folder_of(p.path))]
            hosts += [p for p in fitting if folder_of(p.path) in wanted]
        return hosts[0].path if hosts else None

    def _open_with_folders(self, start: Simulation, dll: PeBinary) -> Simulation:
        """Add the folders of the build that hold what the plug-in lacks, until none is left."""
        added: set[str] = set()
        while True:
            process = start.apply(Open(name=dll.path, flags=RESTRICTED))
            copies = (self._nearest_copy(request, dll) for request in _unanswered(process))
            folders = [folder_of(copy) for copy in copies if copy]
            folder = next((folder for folder in folders if folder not in added), None)
            if folder is None or len(added) == MAX_ADDED_FOLDERS:
                return process
            added.add(folder)
            start = start.apply(AddDllDirectory(folder=folder))

    def _nearest_copy(self, request: Dependency, dll: PeBinary) -> str | None:
        copies = self._by_name.get(with_extension(request.name).lower(), ())
        fitting = (copy for copy in copies if copy.machine == dll.machine)
        nearest = max(fitting, key=lambda copy: _closeness(copy, dll), default=None)
        return nearest.path if nearest else None


def _hosting(process: Simulation, names: Sequence[str]) -> Simulation:
    """Return a process on a machine where a host supplies some more DLLs."""
    return simulate(attrs.evolve(process.recipe, system=with_host_dlls(process.system, names)))


def _names_imported_by(binary: PeBinary) -> set[str]:
    return {with_extension(request.library).lower() for request in binary.requests}


def _closeness(one: PeBinary, other: PeBinary) -> int:
    """Return how many folders two files have in common."""
    pairs = zip(*(re.split(r"[/\\]", binary.path)[:-1] for binary in (one, other)), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


def _last_requests(process: Simulation) -> list[Dependency]:
    step = len(process.recipe.steps)
    return [request for request in process.link_map.dependencies if request.step == step]


def _unanswered(process: Simulation) -> list[Dependency]:
    return unanswered(_last_requests(process))


def _has_loaded(process: Simulation) -> bool:
    return not fails(_last_requests(process))
