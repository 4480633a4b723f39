"""Plans the tasks for the programs and libraries that some folders hold."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator, Sequence

import attrs

from symsim._formats.binaries import format_of, read_binary
from symsim._formats.probe import needed_names
from symsim._fs.files import FileSystem
from symsim._fs.system import files_of
from symsim._model.binary import SYSTEMS, Format
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._model.library_names import is_library_name
from symsim._model.paths import base_name, below, enclosing_sites, folder_of, relative_path
from symsim._packages.conda import find_conda
from symsim._packages.distributions import distributions_in
from symsim._packages.owners import site_folders
from symsim._plan.files import plan_file
from symsim._plan.hosts.launch import host_for
from symsim._plan.hosts.neighbours import Neighbours
from symsim._plan.inventory import Inventory
from symsim._plan.plan import Plan, Task
from symsim._plan.platforms import is_in_a_package
from symsim._plan.request import Request


@attrs.frozen
class Folder:
    """A folder's contents. Its Python packages lie in ``sites``.

    Its ``request`` has the variables that its launcher sets. An environment or a wheel is for one
    system, so that ``only_format`` can be loaded in it.
    """

    top: str
    found: Inventory
    request: Request
    sites: tuple[str, ...] = ()
    only_format: Format | None = None

    def is_packaged(self, path: str) -> bool:
        return any(below(path, site) for site in self.sites)

    def format_of(self, path: str) -> Format:
        return "macho" if path in self.found.macho else "elf"

    def own_unix_files(self) -> list[str]:
        """Return the ELF and Mach-O files, without a package's prebuilds for another system."""
        if self.only_format:
            return [path for path in self.found.unix if self.format_of(path) == self.only_format]
        macho = self.found.macho
        is_mixed = len(macho) < len(self.found.unix) + len(self.found.pe)
        return [p for p in self.found.unix if not (p in macho and is_mixed and is_in_a_package(p))]


def plan_folders(folders: Sequence[Folder], request: Request, plan: Plan) -> None:
    """Add a task for each ELF or Mach-O file, and one for each folder's PE files."""
    kinds = {path: kind for folder in folders for path, kind in folder.found.unix.items()}
    marks = (request.files.join(folder.top, "conda-meta") for folder in folders)
    neighbours = Neighbours.of(kinds, is_whole=all(map(request.files.is_folder, marks)))
    turns = _choose_turns(files_of(request.system), folders)
    for folder in folders:
        found, top = folder.found, folder.top
        plan.real_paths |= found.real_paths
        plan.errors += found.errors
        plan.skipped += found.skipped
        plan.skipped += _find_lost(request.files, folder)
        own = dict.fromkeys(folder.own_unix_files())
        unfit = _unfit_for_host(request, found)
        plan.tasks += [
            Task(functools.partial(plan_file, path=path), folder.request, path, folder=top)
            for path in unfit
        ]
        plan.skipped += [
            Skipped(path, f"it is for {SYSTEMS[folder.format_of(path)]}", other_platform=True)
            for path in found.unix
            if path not in own
        ]
        plan.tasks += [
            Task(
                functools.partial(
                    plan_file,
                    path=path,
                    neighbours=neighbours,
                    is_packaged=folder.is_packaged(path),
                ),
                folder.request,
                path,
                folder=top,
                turn=turns[path],
                files=frozenset([found.real_paths[path]]),
                is_library=turns[path] > 0,
            )
            for path in own
            if path not in unfit
        ]
        aside = _windows_prebuilds(folder) if folder.only_format in (None, "pe") else found.pe
        plan.skipped += [Skipped(p, "it is for Windows", other_platform=True) for p in aside]
        if windows_files := [path for path in found.pe if path not in (*aside, *unfit)]:
            plan.tasks.append(_windows_task(folder, windows_files))


def _unfit_for_host(request: Request, found: Inventory) -> list[str]:
    """Return the plug-ins for the host's system, if all of them are for another machine.

    Otherwise they would be taken for prebuilds, and none would be opened in the host. Those that
    the folder's own programs can load need no host.
    """
    if request.host is None:
        return []
    binaries, format = [], format_of(request.files, request.host)
    for path in found.pe if format == "pe" else found.unix:
        with contextlib.suppress(FileError):  # its own task says what is wrong with it
            binaries.append(read_binary(request.files, path, request.system.platform))
    libraries = [b for b in binaries if (b.kind, b.format) == ("library", format)]
    # Beside files with an ending of their own, such as .node, the DLLs are what those use.
    plug_ins = [b for b in libraries if not b.path.lower().endswith(".dll")] or libraries
    if any(host_for(request, each) for each in plug_ins):
        return []
    served = {each.machine for each in binaries if each.kind == "program"}
    return [each.path for each in plug_ins if each.machine not in served]


def _find_lost(files: FileSystem, folder: Folder) -> Iterator[Skipped]:
    """Yield the native files that a package lists, and that are gone."""
    sites = (*site_folders(files, folder.top), *folder.sites)  # one may have no native file left
    for site in {files.real_path(site): site for site in sites}.values():
        from symsim._python.lost_files import lost_native_files

        for each in distributions_in(files, site):
            record = f"{each.info_folder}/RECORD"
            for path in lost_native_files(files, each):
                home = folder_of(folder_of(files.source(files.join(site, record))))  # or its wheel
                yield _as_lost(files.join(home, relative_path(path, site)), each.name)
    conda = find_conda(files, files.join(folder.top, "_"))
    if conda and conda.prefix == folder.top:
        for name in filter(is_library_name, conda.owners):
            path = files.join(conda.prefix, name)
            if not (files.exists(path) or files.is_link(path) or _may_be_replaced(files, path)):
                yield _as_lost(path, conda.owners[name][0].name)


def _may_be_replaced(files: FileSystem, path: str) -> bool:
    """pip may have put another release in place of a package that conda put in a site folder."""
    for site in enclosing_sites(path)[-1:]:
        top = relative_path(path, site).partition("/")[0].partition(".")[0]
        return any(name.partition(".")[0] == top for name in files.list_folder(site))
    return False


def _as_lost(path: str, package: str) -> Skipped:
    reason, advice = "its package lists it, and it is gone", f"reinstall or rebuild {package}"
    return Skipped(path, reason, incomplete=True, advice=advice)


def _windows_task(folder: Folder, paths: Sequence[str]) -> Task:
    """It is one task, because what the programs load decides which DLLs are plug-ins."""
    from symsim._plan.windows_folder import WindowsFolder

    in_python = bool(folder.sites or folder.only_format)
    packaged = frozenset(filter(folder.is_packaged, paths)) if in_python else None
    return Task(
        WindowsFolder(top=folder.top, paths=tuple(paths), packaged=packaged).plan,
        folder.request,
        folder.top,
        folder=folder.top,
        turn=int(in_python),
        files=frozenset(folder.found.real_paths[path] for path in paths),
    )


def _choose_turns(files: FileSystem, folders: Sequence[Folder]) -> dict[str, int]:
    """Programs go first, then the libraries that no other needs, then the rest.

    Most of the last are loaded by then. Judged each alone, a chain would cost its length squared.
    """
    kinds = {path: kind for folder in folders for path, kind in folder.found.unix.items()}
    reals = {path: real for folder in folders for path, real in folder.found.real_paths.items()}
    libraries = [path for path, kind in kinds.items() if kind == "library"]
    names = {name for path in libraries for name in needed_names(files, path)}
    needed = {real for path, real in reals.items() if base_name(path) in names}
    return dict.fromkeys(kinds, 0) | {p: 2 if reals[p] in needed else 1 for p in libraries}


def _windows_prebuilds(folder: Folder) -> list[str]:
    """Return each PE file that has an ELF build of the same name, with the DLLs beside it."""
    found, host = folder.found, folder.request.host
    is_windows = os.name == "nt" or (host and format_of(folder.request.files, host) == "pe")
    twins = set(map(base_name, () if folder.only_format or is_windows else found.unix))
    homes = {folder_of(path) for path in found.pe if base_name(path) in twins}
    return [path for path in found.pe if folder_of(path) in homes]
