"""Leaves out the faults of a scenario that only follow from others, and notes their shared causes.

The real loader stops at its first failure. The simulated one goes on, so the same trouble shows
again in whatever needs the same library later.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.faults import Fault
from symsim._model.linkmap import Module
from symsim._model.paths import base_name
from symsim._model.settings import Settings
from symsim._packages.owners import find_distribution
from symsim._plan.scenario import Scenario
from symsim._python.accelerators import toolkit_of
from symsim._rules.advice.neighbourhood import nearby_libraries
from symsim._rules.process.skew.summary import Summary, read_dlls, unresolved_among
from symsim._rules.rule import ProcessFault

if TYPE_CHECKING:
    from symsim._python.imports import Imports

_TOLD_APART = 2  # files of one package; when more fail, it is the package that does not fit


def without_echoes(scenario: Scenario, faults: Sequence[Fault], settings: Settings) -> list[Fault]:
    """Return the faults that are worth telling. That of the user's message comes first."""
    simulation, evidence = scenario.simulation, scenario.evidence
    if simulation and simulation.is_windows:
        faults = _trace_to_dlls(simulation, faults, settings)
    faults = [fault for fault in faults if fault.tolerance != "unasked"]
    if scenario.imports:
        faults = _trace_imports(scenario.imports, faults)
    if simulation and evidence:
        faults.sort(key=lambda fault: not evidence.shows(simulation, fault))
        message = evidence.clues.message
        if faults and message.symbol in faults[0].symbols[1:]:  # the loader names only one
            faults[0] = attrs.evolve(faults[0], loader_error=message.said)
        if faults and isinstance(faults[0], ProcessFault):
            faults[0] = attrs.evolve(faults[0], told=message.symbol)
    # An importer that a renumbering is known to harm replaces the warning that one may be.
    harmed = {name for fault in faults if fault.kind == "swapped" for name in fault.symbols}
    return [f for f in faults if f.effect == "broken" or harmed.isdisjoint(f.symbols)]


def _trace_imports(imports: Imports, faults: Sequence[Fault]) -> list[Fault]:
    from symsim._rules.python.searches import retell_search

    of_loads = [retell_search(imports, f) for f in faults if isinstance(f, ProcessFault)]
    kept = _with_shared_causes(imports, list(_first_failures(imports.simulation, of_loads)))
    hiding = [fault for fault in faults if fault.kind == "hidden-package"]
    told = [f for fault in hiding for f in fault.consequences if f.rule == "missing-module"]
    rest = (f for f in faults if not isinstance(f, ProcessFault) and f not in (*hiding, *told))
    return [*hiding, *kept, *rest]


def _with_shared_causes(imports: Imports, faults: Sequence[ProcessFault]) -> Iterator[Fault]:
    """One open's missing libraries are one cause, as are a GPU toolkit's, or an unfit package."""

    simulation = imports.simulation

    def package_of(fault: ProcessFault) -> str:
        distribution = find_distribution(simulation.files, fault.module.path)
        return distribution.key if distribution else fault.module.folder

    unresolved = Counter(package_of(f) for f in faults if f.rule == "unresolved-symbol")
    for fault in faults:
        causes, verdict = fault.causes, imports.verdicts.get(fault.step)
        if fault.rule == "missing-library":
            if verdict and verdict.alternatives:
                fault = attrs.evolve(fault, alternatives=verdict.alternatives)
            toolkit = toolkit_of(fault.names[0])
            causes += ((package_of(fault), toolkit) if toolkit else (id(simulation), fault.step),)
        elif fault.rule == "unresolved-symbol" and unresolved[package_of(fault)] > _TOLD_APART:
            causes += (package_of(fault),)
        yield attrs.evolve(fault, causes=causes)


def _first_failures(
    simulation: Simulation, faults: Sequence[ProcessFault]
) -> Iterator[ProcessFault]:
    """Leave out repeats, and the lack of a library that an earlier failure took away."""
    seen = set()
    failed_steps: set[int] = set()
    for fault in faults:
        other = fault.other and fault.other.real_path
        key = (
            fault.rule,
            fault.is_alarm,
            fault.module.real_path,
            other,
            fault.names,
            fault.symbols,
        )
        earlier = failed_steps - {fault.step}
        lost = [m for m in simulation.link_map.modules if m.step in earlier]
        if key not in seen and not _would_be_met(fault, lost):
            yield fault
        seen.add(key)
        if fault.is_alarm and fault.step in simulation.link_map.failed_steps:
            failed_steps.add(fault.step)


def _would_be_met(fault: ProcessFault, lost: Sequence[Module]) -> bool:
    if fault.rule == "missing-library":
        wanted = fault.names[0].lower()
        return any(wanted in (m.name.lower(), (m.binary.soname or "").lower()) for m in lost)
    if fault.rule == "unresolved-symbol" and fault.other is None:
        others = [m.binary.exports.names for m in lost if m.real_path != fault.module.real_path]
        return all(any(name in names for names in others) for name in fault.symbols)
    return False


def _trace_to_dlls(
    simulation: Simulation, faults: Sequence[Fault], settings: Settings
) -> list[Fault]:
    """Leave out the faults that a summary tells, and give one cause to all that one DLL lacks."""
    faults = _without_dependents(simulation, faults)
    summaries = (f for f in faults if isinstance(f, Summary) and settings.keeps(f))
    told = {(f.origin, f.identity) for summary in summaries for f in summary.consequences}
    return [_blame_dll(fault) for fault in faults if (fault.origin, fault.identity) not in told]


def _blame_dll(fault: Fault) -> Fault:
    for unresolved in unresolved_among([fault]):
        if dll := unresolved.other:
            return attrs.evolve(fault, causes=(*fault.causes, dll.real_path))
    return fault


def _without_dependents(simulation: Simulation, faults: Sequence[Fault]) -> Sequence[Fault]:
    """Leave out the DLLs that an import does not find, if they need one that is gone altogether.

    A package may find its folder of DLLs by looking for the main one, and so loses all with that.
    """
    missing = [
        fault
        for fault in faults
        if isinstance(fault, ProcessFault) and fault.rule == "missing-library" and fault.is_alarm
        if (opening := simulation.opening(fault.step)) and opening.module
    ]
    if len(missing) < 2:
        return faults
    near = {
        base_name(path).lower(): path for path in nearby_libraries(simulation, missing[0].module)
    }
    gone = {fault.names[0].lower() for fault in missing} - near.keys()

    def needs_one_that_is_gone(fault: Fault) -> bool:
        copies = read_dlls(simulation, filter(None, [near.get(fault.names[0].lower())]))
        return any(name.lower() in gone for copy in copies for name in copy.needed)

    dependents = {id(fault) for fault in missing if needs_one_that_is_gone(fault)}
    return [fault for fault in faults if id(fault) not in dependents]
