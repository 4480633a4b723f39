"""The machine that a question is asked of: the caller's ``System``, with its overlay installed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import attrs

from symsim._formats.archive_kinds import is_archive, is_archive_name
from symsim._formats.binaries import read_binary
from symsim._fs.files import FileSystem
from symsim._fs.system import StrPath, System, as_path, chosen_system, files_of, subject_path, vary
from symsim._loaders.simulation import Simulation
from symsim._model.errors import FileError
from symsim._model.library_names import is_wheel

Simulate = Callable[[System], Sequence[Simulation]]


def prepare_system(
    system: System | None,
    targets: Iterable[StrPath],
    *,
    python: StrPath | None = None,
    simulate: Simulate | None = None,
) -> System:
    """Return the machine with its overlay installed, in the environments of some targets.

    A single library goes where its old copy is loaded from, and only a simulation can tell that.
    ``simulate`` returns the processes in question.
    """
    system = chosen_system(system)
    if not system.overlay:
        return system
    from symsim._plan.archives import is_image
    from symsim._plan.what_if.homes import find_copies, find_homes
    from symsim._plan.what_if.installed import InstalledFiles, WhatIf

    if isinstance(files := files_of(system), InstalledFiles):  # it is the system of a process
        system = files.what_if.system
    ours, places = FileSystem(), [_locate(system, target) for target in targets]
    for place in places:
        if files_of(system).exists(place) and is_image(files_of(system), place):
            raise FileError(place, "is a whole root: to install into it, give it as the root")
    packages = tuple(p for p in system.overlay if is_wheel(p) or is_archive(ours, p))
    if packages and not python and any(is_wheel(p) or is_archive_name(p) for p in places):
        raise FileError(packages[0], "cannot be installed in an archive; give both as targets")
    libraries = [read_binary(ours, path) for path in system.overlay if path not in packages]
    homes = find_homes(system, places, python) if packages else ()
    what_if = WhatIf(system=system, packages=packages, homes=homes)
    copies: dict[str, list[str]] = {library.path: [] for library in libraries}
    while True:  # one of the libraries may be needed only by another
        what_if = attrs.evolve(what_if, libraries=dict(copies))
        installed = vary(system, files=InstalledFiles(what_if))
        if not (waiting := [each for each in libraries if not copies[each.path]]):
            return installed
        if simulate is None:
            raise FileError(waiting[0].path, "a library replaces a loaded copy, and none is loaded")
        processes = simulate(installed)
        copies |= {each.path: find_copies(each, processes) for each in waiting}
        if copies == what_if.libraries:
            return installed


def _locate(system: System, target: StrPath) -> str:
    try:
        return subject_path(system, target)
    except FileError:  # a package may bring it
        return files_of(system).join(system.cwd, as_path(target))
