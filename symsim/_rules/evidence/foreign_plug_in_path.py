"""Advice on a plug-in that a variable, such as PERL5LIB, has brought from another installation."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from symsim._fs.system import split_variable
from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice
from symsim._model.hints import Hint
from symsim._model.library_names import is_system_path
from symsim._model.linkmap import Module
from symsim._model.paths import base_name, below, folder_of
from symsim._python.wheels.supply import is_platform_library
from symsim._rules.rule import ProcessFault

# The names of the variables that tell a runtime, and not the loader, where plug-ins are.
_PLUG_IN_PATH = re.compile(r"(?!(?:DY)?LD_)\w+(?:PATH|LIBS?|LIBS_USER|_DIR)(?:_[\d_]+)?")
_PROGRAM_FOLDERS = ("bin", "sbin", "libexec")


def advise_on_foreign_path(
    simulation: Simulation, fault: ProcessFault, given: Sequence[Advice]
) -> Advice | None:
    """Return advice in place of what is ``given``, if the plug-in is for another build of its host.

    To change the host's own libraries would break the host, so only packages' commands are kept.
    """
    plug_in = next((m for m in simulation.link_map.modules if m.step == fault.step), None)
    if not (fault.step and plug_in and fault.symbols):
        return None
    hints = [hint for each in given for hint in each.hints]
    files = (*fault.files, *(file for hint in hints for file in hint.files))
    unfit = {file.path for file in files if file.role in ("winner", "provider")}
    ways = list(_leading_to(simulation, plug_in))
    if not ways or unfit.isdisjoint(module.path for module in _own_modules(simulation, plug_in)):
        return None
    (variable, folder), host = max(ways, key=lambda way: len(way[1])), simulation.program.name
    cause = (
        f"{variable} leads {host} to the plug-ins in {folder}, which were built for another "
        "installation than its own"
    )
    guess = f"take {folder} off {variable}, and install or build those plug-ins for this one"
    kept = (hint for hint in hints if hint.kind in ("cause", "note") or hint.command)
    return Advice(hints=(Hint.cause(cause, topic="variable"), Hint.guess(guess), *kept))


def _own_modules(simulation: Simulation, plug_in: Module) -> Iterator[Module]:
    """Yield the program and its installation's libraries, unless that is where the plug-in is."""
    program = simulation.program
    parts = folder_of(program.real_path).split("/")
    last = max(
        (at for at, part in enumerate(parts) if part in _PROGRAM_FOLDERS), default=len(parts)
    )
    prefix = "/".join(parts[:last])
    if below(plug_in.real_path, prefix) is None:
        for module in simulation.link_map.modules:
            is_own = below(module.real_path, prefix) and not is_platform_library(module.name)
            if is_own and not (module.step and is_system_path(module.real_path)):
                yield module


def _leading_to(simulation: Simulation, plug_in: Module) -> Iterator[tuple[str, str]]:
    """Yield each variable with its folder that holds the plug-in, and not the program."""
    files, system = simulation.files, simulation.system
    if base_name(simulation.program.path).startswith("python"):
        return  # its packages' records tell more
    for name in filter(_PLUG_IN_PATH.fullmatch, system.env):
        for folder in filter(None, split_variable(system, name)):
            top = files.real_path(files.join(system.cwd, folder))
            if below(plug_in.real_path, top) and not below(simulation.program.real_path, top):
                yield name, folder
