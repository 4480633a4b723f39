"""Judges the ELF files of a folder as they will be used, and not one by one.

A library may rely on its program's RPATH or symbols. So one that another file of the folder loads
is judged only in that process, and one that nothing loads is judged as a plug-in: alone, or else in
the first program of the folder that can open it.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence

import attrs

from symsim._diagnose.driver import diagnose
from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._formats.binaries import read_binary
from symsim._formats.memory import open_memory
from symsim._formats.probe import kind_of
from symsim._fs.files import FileSystem
from symsim._fs.system import files_of
from symsim._loaders.recipes import make_recipe
from symsim._loaders.simulation import Simulation
from symsim._loaders.start import simulate
from symsim._model.errors import FileError
from symsim._model.paths import ancestors, base_name, below, folder_of
from symsim._model.steps import Open
from symsim._rules.catalogue import load_faults
from symsim._scan.jobs import Job, Outcome, Request

MAX_HOSTS = 1000  # the nearest programs that are considered for a plug-in
MAX_HOSTS_TRIED = 16


@attrs.frozen(kw_only=True)
class FolderMemberJob(Job):
    """One file of a folder.

    ``hosts`` are the programs that may be meant to open it, and ``siblings`` the folder's
    libraries, which a host may open before it.
    """

    request: Request
    hosts: tuple[str, ...]
    siblings: tuple[str, ...]

    def subjects(self) -> Sequence[Subject]:
        simulation, assumptions = self._simulate()
        return [ProcessSubject(simulation).assuming(assumptions)]

    def run_in_scan(self) -> Outcome:
        simulation, assumptions = self._simulate()
        files = files_of(self.request.system)
        is_library = files.real_path(self.path) != simulation.program.real_path
        return Outcome(
            report=diagnose([ProcessSubject(simulation)], self.settings, assumptions),
            library=files.real_path(self.path) if is_library else None,
            loaded=frozenset(module.real_path for module in simulation.link_map.modules),
        )

    def _simulate(self) -> tuple[Simulation, list[str]]:
        alone = self._in_host(self.request.host)
        if alone.program.assumed and any(faults := _count_faults(alone)):
            best, assumptions = alone, []
            for host in self._likeliest_hosts(alone):
                try:
                    hosted = self._in_host(host)
                    if first := self._opened_first(hosted):
                        hosted = self._in_host(host, first)
                except FileError:
                    continue  # it is no program, or its own job says what is wrong with it
                if _count_faults(hosted) < faults:
                    best, faults = hosted, _count_faults(hosted)
                    assumptions = [f"{self.path} is taken to be a plug-in of {host}"]
                    assumptions += [f"{host} is taken to open {path} first" for path in first]
                if not any(faults):
                    break
            return best, assumptions
        return alone, []

    def _likeliest_hosts(self, alone: Simulation) -> list[str]:
        """Rank the programs by how much they export, or need, of what the plug-in lacks."""
        link_map = alone.link_map
        symbols = {name for g in link_map.groups if g.provider is None for name in g.names}
        libraries = {d.name for d in link_map.dependencies if d.provider is None}

        def supplied(host: str) -> int:
            try:
                binary = read_binary(alone.files, host)
            except FileError:
                return -1
            return len(symbols & binary.exports.names) + len(libraries.intersection(binary.needed))

        return sorted(self.hosts, key=supplied, reverse=True)[:MAX_HOSTS_TRIED]

    def _in_host(self, host: str | None, first: Sequence[str] = ()) -> Simulation:
        opens = (*self.request.opens, *(Open(name=path, scope="global") for path in first))
        return simulate(make_recipe(self.request.system, self.path, host, opens))

    def _opened_first(self, hosted: Simulation) -> list[str]:
        """Return the folder's copies of missing libraries whose names the host holds as text.

        A launcher often opens its engine by a computed path, and the plug-ins then reuse it.
        """
        link_map = hosted.link_map
        missing = {d.name for d in link_map.dependencies if d.provider is None and d.step}
        copies = {base_name(p): p for p in reversed(self.siblings) if base_name(p) in missing}
        texts = {os.fsencode(name) + b"\0": path for name, path in copies.items()}
        found: set[str] = set()
        for module in link_map.modules if texts else ():
            if module.step == 0 and copies.keys().isdisjoint(module.binary.needed):
                with open_memory(hosted.files, module.path) as memory:
                    found.update(texts[text] for text, _ in memory.find(texts))
        return sorted(found)


def _count_faults(simulation: Simulation) -> tuple[int, int]:
    """Count the failed libraries, which hide missing symbols, and then the missing symbols."""
    sizes = [len(f.symbols) for f in load_faults(simulation) if f.effect == "broken"]
    return sizes.count(0), sum(sizes)


def plan_elf_folder(paths: Sequence[str], request: Request) -> list[Job]:
    """Return a job for each ELF file of a folder."""
    files = files_of(request.system)
    programs = dict.fromkeys(path for path in paths if _is_program(files, path))
    libraries = tuple(path for path in paths if path not in programs) if programs else ()

    @functools.cache
    def hosts_near(folder: str) -> tuple[str, ...]:
        tops = (folder, *ancestors(folder))
        nearest = sorted(programs, key=lambda other: sum(not below(other, top) for top in tops))
        return tuple(nearest[:MAX_HOSTS])

    return [
        FolderMemberJob(
            path=path,
            settings=request.settings,
            request=request,
            hosts=() if path in programs else hosts_near(folder_of(path)),
            siblings=() if path in programs else libraries,
        )
        for path in paths
    ]


def _is_program(files: FileSystem, path: str) -> bool:
    try:
        return kind_of(files, path) == "program"
    except FileError:
        return False  # its own job says what is wrong with it
