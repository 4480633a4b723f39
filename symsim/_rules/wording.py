"""Sentences that several rules need about a process."""

from __future__ import annotations

from collections.abc import Sequence

from symsim._loaders.simulation import Simulation
from symsim._model.linkmap import Attempt, Dependency, Module
from symsim._model.macho import MachOBinary, apple_name
from symsim._model.paths import base_name, folder_of
from symsim._model.phrases import listing
from symsim._model.steps import SourceLine

_RULE_WORDS = {
    "rpath": "RPATH",
    "runpath": "RUNPATH",
    "default": "the default folders",
    "path": "its path",
    "interpreter": "PT_INTERP",
    "program-folder": "the program's folder",
    "dll-folder": "the folder of the opened DLL",
    "system-folder": "the system folder",
    "windows-folder": "the Windows folder",
    "working-directory": "the working directory",
    "api-set": "an API set",
    "redistributable": "the Visual C++ Redistributable",
    "host": "a host program or driver",
    ".local": ".local redirection",
}


def describe_rule(attempt: Attempt) -> str:
    """Return words such as "the RUNPATH of app" or "LD_LIBRARY_PATH"."""
    words = _RULE_WORDS.get(attempt.rule, attempt.rule)
    return f"the {words} of {base_name(attempt.source)}" if attempt.source else words


def describe_arrival(simulation: Simulation, module: Module) -> str:
    """Return words such as "found through LD_LIBRARY_PATH" for a loaded module."""
    arrival = simulation.arrival(module)
    if arrival is None or not arrival.attempts:
        return "the program" if module.index == 0 else "already in the process"
    if arrival.kind in ("preload", "inserted"):
        return "preloaded"
    winner = arrival.attempts[-1]
    return (
        "opened by its path" if winner.rule == "path" else f"found through {describe_rule(winner)}"
    )


def chain_line(simulation: Simulation, module: Module) -> list[str]:
    """Return a line that shows how a module came, unless it is the first real one."""
    chain = [link for link in simulation.chain(module) if not link.assumed]
    opening = simulation.opening(module.step)
    names = [link.name for link in chain]
    if opening and opening.reason:
        names = [opening.reason, *(link.name for link in chain if link.step == module.step)]
    lines = [f"loaded by: {' -> '.join(names)}"] if len(names) > 1 else []
    if isinstance(module.binary, MachOBinary) and module.binary.machines[1:]:
        lines.append(f"in the {apple_name(module.binary.machine)} part of {module.name}")
    return lines


def with_code(message: str, code: int | None) -> str:
    """Add the number that Windows would show."""
    return message if code is None else f"{message} (Windows error {code})"


def searched_lines(attempts: Sequence[Attempt]) -> list[str]:
    """Return the folders tried, a line for each rule, then each file that was turned down."""
    folders: dict[str, dict[str, None]] = {}
    for attempt in attempts:
        folders.setdefault(describe_rule(attempt), {})[folder_of(attempt.path)] = None
    lines = [f"searched {rule}: {listing(found, 6)}" for rule, found in folders.items()]
    if len(attempts) == 1 and attempts[0].rule in ("path", "interpreter"):
        lines = []
    unfit = (a for a in attempts if a.outcome == "skipped")
    return lines + list(dict.fromkeys(f"skipped {a.path}: {a.reason}" for a in unfit))[:4]


def requesting_files(simulation: Simulation, requests: Sequence[Dependency]) -> list[Module | str]:
    """Return who makes some requests: a module, or the Python file that calls ctypes."""
    return [
        line.path if (line := source_of(simulation, request)) else request.requester
        for request in requests
    ]


def source_of(simulation: Simulation, request: Dependency) -> SourceLine | None:
    """Return the line of Python that asks for a library, as a call of ``ctypes.CDLL`` does."""
    opening = simulation.opening(request.step)
    return opening.source if opening and request.kind == "open" else None


def request_lines(simulation: Simulation, request: Dependency) -> list[str]:
    """Return the lines that show how a request came about."""
    opening = simulation.opening(request.step)
    source = [f"opened at: {opening.source}"] if opening and opening.source else []
    return (
        source
        if source_of(simulation, request)
        else chain_line(simulation, request.requester) + source
    )


def is_refused(dependency: Dependency) -> bool:
    """Tell whether a failed request found a file that the loader would not take."""
    return any(attempt.outcome == "refused" for attempt in dependency.attempts)
