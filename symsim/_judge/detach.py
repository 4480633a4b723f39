"""Makes a fault plain data, with each path as the user knows it.

Rules word a fault with the simulated paths. This is the one place where those are respelled.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import attrs

from symsim._fs.display_names import STUBS, UNKNOWN_SOURCE, is_staged, shown_path, shown_text
from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from symsim._loaders.simulation import Simulation
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import ancestors, below, enclosing_sites, folder_of
from symsim._plan.scenario import Scenario

_MAX_PATHS = 4
# A stub is made to fit, so nothing that is found against one says anything about the real file.
_ABOUT_THE_IMPORTER = ("missing-library", "unresolved-symbol", "missing-version", "wrong-python")


def detach(scenario: Scenario, fault: Fault, files: FileSystem) -> Fault | None:
    """Return a fault that refers to no simulation; None if it is only about a stub."""
    if scenario.link and scenario.build:
        from symsim._rules.link.advice.build_files import restate

        fault = restate(scenario.link, scenario.build, fault)
    facts = {name: getattr(fault, name) for name in attrs.fields_dict(Fault)}
    fault = attrs.evolve(Fault(**facts), consequences=()).with_hints(())
    if scenario.link and scenario.link.command.is_guessed:
        named = tuple(file for file in fault.files if not file.path.endswith(UNKNOWN_SOURCE))
        fault = attrs.evolve(fault, files=named)
        fault = fault.respell(lambda text: text.replace(UNKNOWN_SOURCE, "the linked code"), str)
    if simulation := scenario.simulation:
        shorten = _shortener(simulation, fault)
        # The loader's own words stay as it would print them.
        fault = attrs.evolve(fault.respell(shorten, shorten), loader_error=fault.loader_error)
        fault = attrs.evolve(fault, homes=_find_homes(simulation.files, fault.paths))
        if root := simulation.system.root:
            fault = attrs.evolve(fault, hints=tuple(_inside(root, hint) for hint in fault.hints))
    if not isinstance(files, Overlay):
        return fault
    if fault.rule not in _ABOUT_THE_IMPORTER and any(STUBS in path for path in fault.paths):
        return None
    return _without_stubs(fault).respell(
        lambda text: shown_text(files, text), lambda path: shown_path(files, path)
    )


def _inside(root: str, hint: Hint) -> Hint:
    """Say where a command is to be run. Pasted as it is, it would change this machine instead."""
    return attrs.evolve(hint, text=f"inside {root}, {hint.text}") if hint.command else hint


def _shortener(simulation: Simulation, fault: Fault) -> Callable[[str], str]:
    """Return a function that takes ``..`` out of paths, where they then name the same files."""
    link_map, tidy = simulation.link_map, simulation.files.tidy

    def shorter_of(folders: Iterable[str]) -> dict[str, str]:
        return {folder: tidy(folder) for folder in folders if "/.." in folder}

    def of_process() -> dict[str, str]:
        searched = (folder_of(a.path) for d in link_map.dependencies for a in d.attempts)
        return shorter_of({*searched, *(module.folder for module in link_map.modules)})

    named = (*fault.paths, *(file.path for hint in fault.hints for file in hint.files))
    shorter = simulation.remember(_shortener, of_process) | shorter_of(map(folder_of, named))
    longest_first = sorted(shorter, key=lambda folder: (-len(folder), folder))

    def shorten(text: str) -> str:
        if "/.." in text:
            for folder in longest_first:
                text = text.replace(folder, shorter[folder])
        return text

    return shorten


def _find_homes(files: FileSystem, paths: Sequence[str]) -> tuple[str, ...]:
    """Return the site folder and the prefix of the first file that is in an environment."""
    for path in paths[:_MAX_PATHS]:
        for prefix in ancestors(path):
            if any(files.exists(files.join(prefix, mark)) for mark in ("pyvenv.cfg", "conda-meta")):
                sites = (site for each in paths for site in enclosing_sites(each)[:1])
                return (*[site for site in sites if below(site, prefix)][:1], prefix)
    return ()


def _without_stubs(fault: Fault) -> Fault:
    def is_of_use(hint: Hint) -> bool:
        # A variable that points into a wheel fixes nothing for those who will install it.
        is_into_package = hint.kind == "fix" and any(is_staged(file.path) for file in hint.files)
        return not is_into_package and STUBS not in hint.text

    return attrs.evolve(
        fault,
        files=tuple(file for file in fault.files if STUBS not in file.path),
        evidence=tuple(line for line in fault.evidence if STUBS not in line),
        hints=tuple(filter(is_of_use, fault.hints)),
    )
