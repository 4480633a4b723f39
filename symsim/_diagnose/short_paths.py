"""Makes a fault's paths easier to read, where that leaves them naming the same files."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import attrs

from symsim._fs.files import FileSystem
from symsim._loaders.simulation import Simulation
from symsim._model.faults import Fault
from symsim._model.paths import ancestors, below, enclosing_sites, folder_of, normalize
from symsim._model.roles import File

_MAX_PATHS = 4


def shorten_paths(simulation: Simulation, fault: Fault) -> Fault:
    """Return the fault with plain paths. The loader's own words stay as it would print them."""
    link_map, files = simulation.link_map, simulation.files

    def find_shorter() -> dict[str, str]:
        known = {m.folder for m in link_map.modules}
        known |= {folder_of(a.path) for d in link_map.dependencies for a in d.attempts}
        return shorter_of(known)

    def shorter_of(folders: set[str]) -> dict[str, str]:
        plain = {folder: normalize(folder) for folder in folders if "/.." in folder}
        return {a: b for a, b in plain.items() if files.real_path(a) == files.real_path(b)}

    shorter = simulation.remember(shorten_paths, find_shorter)
    shorter = shorter | shorter_of(set(map(folder_of, fault.paths)))
    longest_first = sorted(shorter, key=lambda folder: (-len(folder), folder))

    def shorten(text: str) -> str:
        for folder in longest_first if "/.." in text else ():
            text = text.replace(folder, shorter[folder])
        return text

    return attrs.evolve(respell(fault, shorten, shorten), loader_error=fault.loader_error)


def find_homes(files: FileSystem, paths: Sequence[str]) -> tuple[str, ...]:
    """Return the site folder and the prefix of the first file that is in an environment."""
    for path in paths[:_MAX_PATHS]:
        for prefix in ancestors(path):
            if any(files.exists(files.join(prefix, mark)) for mark in ("pyvenv.cfg", "conda-meta")):
                sites = (site for each in paths for site in enclosing_sites(each)[:1])
                return (*[site for site in sites if below(site, prefix)][:1], prefix)
    return ()


def respell(fault: Fault, path: Callable[[str], str], text: Callable[[str], str]) -> Fault:
    """Return a fault with one function applied to its files, and another to all its text."""

    def moved(files: tuple[File, ...]) -> tuple[File, ...]:
        return tuple(file._replace(path=path(file.path)) for file in files)

    hints = (
        attrs.evolve(
            h, text=text(h.text), details=tuple(map(text, h.details)), files=moved(h.files)
        )
        for h in fault.hints
    )
    return attrs.evolve(
        fault,
        message=text(fault.message),
        files=moved(fault.files),
        evidence=tuple(map(text, fault.evidence)),
        loader_error=fault.loader_error and text(fault.loader_error),
        hints=tuple(hints),
    )
