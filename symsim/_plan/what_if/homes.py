"""Finds where a package or a library would be installed. The targets of the question tell."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._formats.binaries import read_like
from symsim._fs.display_names import is_staged, is_stub
from symsim._fs.system import StrPath, System, files_of
from symsim._loaders.simulation import Simulation
from symsim._model.binary import Binary
from symsim._model.library_names import fold_name
from symsim._model.paths import ancestors, enclosing_sites, folder_of, normalize
from symsim._packages.distributions import distributions_in
from symsim._packages.owners import site_folders
from symsim._python.discovery import (
    active_pythons,
    find_python,
    python_of_path,
    python_of_site,
    pythons_in,
)
from symsim._python.interpreter import Interpreter
from symsim._python.search_path import SITE, find_search_path


@attrs.frozen
class Home:
    """An environment. New packages go into the first of its ``sites``."""

    prefix: str
    sites: tuple[str, ...]
    python: Interpreter | None = None


def find_homes(system: System, places: Iterable[str], python: StrPath | None) -> tuple[Home, ...]:
    """Return the environment of ``python``, or those around the places, or the active one."""
    if python is not None:
        return (_home_of(system, find_python(system, python)),)
    if around := tuple(dict.fromkeys(filter(None, (_home_at(system, p) for p in places)))):
        return around
    active = next(active_pythons(system), None)
    return (_home_of(system, active),) if active else ()


def _home_of(system: System, python: Interpreter) -> Home:
    path = find_search_path(system, python, from_cwd=False)
    own = [entry.folder for entry in path.entries if entry.origin == SITE]
    return Home(python.prefix, tuple(dict.fromkeys((*own, *path.sites))), python)


def _home_at(system: System, place: str) -> Home | None:
    files, place = files_of(system), normalize(place)
    if python := python_of_site(system, place) or python_of_path(system, files.join(place, "_")):
        return _home_of(system, python)
    # With no interpreter, it may be what "pip install --target" or another platform's conda made.
    for folder in (place, *ancestors(place)):
        if files.is_folder(files.join(folder, "conda-meta")):
            return Home(folder, tuple(site_folders(files, folder)))
        if folder in enclosing_sites(place) or distributions_in(files, folder):
            return Home(folder, (folder,))
    project = place if files.is_folder(place) else folder_of(place)
    python = next(pythons_in(system, project), None)
    return _home_of(system, python) if python else None


def find_copies(library: Binary, simulations: Sequence[Simulation]) -> list[str]:
    """Return the files that a library replaces. If it is missing, it goes where it is sought."""
    return list(dict.fromkeys(path for each in simulations for path in _copies(library, each)))


def _copies(library: Binary, simulation: Simulation) -> Iterator[str]:
    files, program = simulation.files, simulation.program.binary
    if not read_like(files_of(System()), library.path, program):
        return
    # Windows asks for a DLL by its file's name, whatever the DLL calls itself.
    names = {fold_name(library.soname or library.path)}
    if simulation.is_windows:
        names.add(fold_name(library.path))
    for request in simulation.link_map.dependencies:
        provider = request.provider
        if provider and not provider.assumed:
            is_meant = {fold_name(provider.binary.soname or provider.path), fold_name(request.name)}
            paths = [provider.real_path]
        else:
            is_meant = {fold_name(request.name)}
            tried = (attempt.path for attempt in request.attempts)
            paths = [path for path in tried if files.is_folder(folder_of(path))][:1]
        if names & is_meant:
            yield from (path for path in paths if not (is_staged(path) or is_stub(path)))
