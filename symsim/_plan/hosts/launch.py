"""What the search for a host does in the same way for every format."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.system import System, vary
from symsim._loaders.simulation import Simulation
from symsim._loaders.start import simulate
from symsim._loaders.startup import launchers
from symsim._model.binary import SEARCH_VARIABLES, Binary, Format
from symsim._model.linkmap import Dependency
from symsim._model.paths import folder_of, is_windows_path, normalize
from symsim._model.patterns import matches_any
from symsim._model.pe import PeBinary
from symsim._model.phrases import listing
from symsim._model.steps import Open
from symsim._plan.request import Request

MAX_ADDED_FOLDERS = 32


def host_for(request: Request, binary: Binary) -> str | None:
    """Return the host that the user named, if it could open a file of this format and machine."""
    host = request.host and read_binary(request.files, request.host, binary.machine)
    machine = host.process_machine if isinstance(host, PeBinary) else host and host.machine
    fits = host and (host.format, machine) == (binary.format, binary.machine)
    return request.host if fits else None


def searching_first(system: System, folders: Sequence[str], format: Format = "elf") -> System:
    """Return a system in which some folders lead the loader's search path."""
    env = system.env
    if format != "pe":
        listed = ":".join(filter(None, (*folders, env.get(SEARCH_VARIABLES[format]))))
        return vary(system, env={**env, SEARCH_VARIABLES[format]: listed})
    name = next((name for name in env if name.upper() == "PATH"), "PATH")
    listed = ";".join(folders)  # the variable of a Linux host means nothing to Windows
    if ";" in env.get(name, "") or is_windows_path(env.get(name, "")):
        listed += f";{env[name]}"
    return vary(system, env={**env, name: listed + ";"})


def as_launched(request: Request, top: str, format: Format) -> tuple[Request, list[str]]:
    """Return the request with what a folder's launcher sets and opens, and that assumption."""
    files, lines = request.files, []
    for launcher in launchers(format):
        if files.exists(mark := files.join(top, launcher.mark)) and not files.is_link(mark):
            folders = [normalize(files.join(top, folder)) for folder in launcher.folders]
            system = searching_first(request.system, folders, format)
            names = (n for n in files.list_folder(folders[0]) if matches_any(n, launcher.opens))
            opens = (Open(name=files.join(folders[0], name), scope="global") for name in names)
            request = attrs.evolve(request, system=system, opens=(*opens, *request.opens))
            lines.append(f"{launcher.name} puts {listing(folders)} on the search path")
    return request, lines


def launch_packaged(
    process: Simulation, find_copy: Callable[[Dependency], str | None]
) -> tuple[Simulation, list[str]]:
    """Start a Python package's program as its code would, with the packages' libraries in reach.

    Return the process, and the guess that it rests on.
    """
    recipe, format = process.recipe, process.program.binary.format
    folders: list[str] = []
    while len(folders) < MAX_ADDED_FOLDERS:
        missing = (each for each in process.link_map.dependencies if each.provider is None)
        copies = filter(None, map(find_copy, missing))
        if not (more := set(map(folder_of, copies)).difference(folders)):
            break
        folders += sorted(more)
        system = searching_first(recipe.system, folders, format)
        process = simulate(attrs.evolve(recipe, system=system))
    variable = process.search_variable
    guess = f"its package starts {recipe.program} with {listing(folders)} on {variable}"
    return process, [guess] if folders else []
