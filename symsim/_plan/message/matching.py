"""Decides whether a simulated fault is the failure that a text shows.

Some other fault in the same process is not enough: it must be about what the message names.
"""

from __future__ import annotations

from symsim._loaders.simulation import Simulation
from symsim._model.faults import Fault
from symsim._model.library_names import fold_name, is_windows_name
from symsim._model.paths import base_name, below, folder_of
from symsim._plan.message.clues import Clues
from symsim._rules.catalogue import LOAD_RULES
from symsim._rules.rule import ProcessFault

# The rules whose faults make a loader or an import print something.
AUDIBLE_RULES = (
    *LOAD_RULES,
    "wrong-python",
    "missing-module",
    "missing-runtime-file",
    "debug-runtime",
    "broken-forwarder",
    "mismatched-build",
    "old-runtime",
)
# Those whose faults let it load, and may then crash it.
CRASH_RULES = ("duplicate-definition", "odr-violation", "resized-symbol", "shadowed-library")


def is_shown(clues: Clues, simulation: Simulation, fault: Fault) -> bool:
    """Tell whether a fault of a process is what a message is about."""
    message = clues.message
    if message.interface or fault.rule == "mismatched-build":
        return bool(message.interface) and fault.rule == "mismatched-build"
    if fault.rule == "missing-runtime-file":
        return fault.kind == message.lacking
    if message.asks == "crash":
        return fault.rule in CRASH_RULES and fault.is_alarm and not simulation.link_map.failed_steps
    if fault.rule not in AUDIBLE_RULES or fault.effect == "harmless":
        return False
    if message.was_found and fault.rule == "missing-library":
        return False
    involved = involved_files(simulation, fault)
    if message.symbol:
        return message.symbol in fault.symbols and _has_named_file(clues, involved)
    if message.version or (message.importer and clues.blamed and message.asks != "needed"):
        return _is_the_version(clues, simulation, fault)
    if message.module:
        last = message.module.rpartition(".")[2]
        is_module = any(f"{message.module}.".startswith(f"{name}.") for name in fault.names)
        names = [name.rpartition(".")[2] for name in fault.names]
        return is_module or last in (*names, *(base_name(p).partition(".")[0] for p in involved))
    wanted = set(map(fold_name, message.names))
    if fault.rule != "missing-version" and not wanted.isdisjoint(map(fold_name, fault.names)):
        # If the message gives the path of a file that is there, the loader did find it.
        return not (clues.blamed and fault.rule == "missing-library")
    if fault.effect != "broken":
        return False
    if message.blamed and not any(map(is_windows_name, message.blamed)):
        # An ELF loader names the very file that it could not take.
        is_refused = fault.rule == "unloadable-library" and fold_name(fault.paths[0]) in wanted
        return is_refused or (bool(clues.blamed) and _is_vague(clues, fault, involved))
    if wanted:  # as Windows and Qt do, it names the plug-in, and not what that lacks
        return not wanted.isdisjoint(map(fold_name, involved))
    if message.program and message.asks != "start":  # Windows' status stands for any fault
        return fault.rule == "missing-library"
    if fault.rule in ("missing-module", "wrong-python"):  # the package has put it in its own words
        raised_in = filter(None, (clues.locate(f.path) for f in clues.failure.frames[-1:]))
        return any(below(path, folder_of(each)) for each in raised_in for path in fault.paths)
    return fault.rule in (*LOAD_RULES, "debug-runtime", "broken-forwarder")


def involved_files(simulation: Simulation, fault: Fault) -> list[str]:
    """Return a fault's files, and those through which they were loaded."""
    chain = simulation.chain(fault.module) if isinstance(fault, ProcessFault) else []
    return [*fault.paths, *(module.path for module in chain)]


def _has_named_file(clues: Clues, involved: list[str]) -> bool:
    """Tell whether the file that the message names has a part, or its namesake if it is absent."""
    message, real_path = clues.message, clues.files.real_path
    if clues.blamed:
        return real_path(clues.blamed) in map(real_path, involved)
    names = set(map(fold_name, filter(None, (*message.libraries, message.importer))))
    return not names or not names.isdisjoint(map(fold_name, involved))


def _is_the_version(clues: Clues, simulation: Simulation, fault: Fault) -> bool:
    message, real_path = clues.message, clues.files.real_path
    if fault.rule != "missing-version" or not isinstance(fault, ProcessFault):
        return False
    if clues.blamed and (not fault.other or fault.other.real_path != real_path(clues.blamed)):
        return False
    needs = (n for n in simulation.link_map.missing_versions if n.library in fault.names)
    return any(message.version in (None, need.version) for need in needs)


def _is_vague(clues: Clues, fault: Fault, involved: list[str]) -> bool:
    """Tell a program's own "PLUG-IN: it did not load", which any fault of the plug-in explains."""
    return (
        fault.rule in LOAD_RULES and not clues.message.program and _has_named_file(clues, involved)
    )
