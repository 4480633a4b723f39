"""Tries a proposed change by simulating it. A fix must cure its fault, and add none."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from symsim._loaders.simulation import Recipe, Simulation
from symsim._loaders.start import simulate
from symsim._model.errors import SymsimError
from symsim._model.settings import Settings
from symsim._rules.advice.advice import Proposal
from symsim._rules.catalogue import LOAD_FAILURES, find_faults
from symsim._rules.rule import Fault

MAX_TRIALS = 24  # for one process; each costs a simulation
_FIXES_SHOWN = 2


def working_fixes(
    simulation: Simulation, fault: Fault, proposals: Iterable[Proposal], settings: Settings
) -> list[str]:
    """Return the words of the first few proposals that cure a fault."""
    fixes: list[str] = []
    for proposal in proposals:
        if len(fixes) == _FIXES_SHOWN:
            break
        if proposal.text not in fixes and cures(simulation, fault, proposal.recipe, settings):
            fixes.append(proposal.text)
    return fixes


def cures(
    simulation: Simulation, fault: Fault, recipe: Recipe, settings: Settings | None = None
) -> bool:
    """Tell whether a recipe gives a process without this fault and without any new one."""
    trial = _simulate(simulation, recipe)
    return trial is not None and is_cure(simulation, fault, trial, settings)


def is_cure(
    simulation: Simulation, fault: Fault, trial: Simulation, settings: Settings | None = None
) -> bool:
    """Tell the same of a process that has been simulated already."""
    every_rule = Settings(runtimes=settings.runtimes if settings else ())
    for judged in (LOAD_FAILURES, every_rule):  # the cheap rules first
        before, after = (_serious(find_faults(s, judged)) for s in (simulation, trial))
        if any(_overlaps(fault, other) or not _is_known(other, before) for other in after):
            return False
    return True


def _simulate(simulation: Simulation, recipe: Recipe) -> Simulation | None:
    trials: dict[Recipe, Simulation | None] = simulation.remember(_simulate, dict)
    if recipe not in trials and len(trials) < MAX_TRIALS:
        try:
            trials[recipe] = simulate(recipe)
        except SymsimError:
            trials[recipe] = None
    return trials.get(recipe)


def _serious(faults: Sequence[Fault]) -> list[Fault]:
    return [fault for fault in faults if fault.finding.severity != "note"]


def _overlaps(fault: Fault, other: Fault) -> bool:
    """Tell whether two faults, of two simulations, are at least in part the same."""
    if fault.finding.rule != other.finding.rule:
        return False
    if fault.dependency and other.dependency:
        return fault.dependency.name == other.dependency.name
    sides = [{m.name for m in (f.module, f.other) if m} for f in (fault, other)]
    if fault.finding.symbols and other.finding.symbols:
        shared = not set(fault.finding.symbols).isdisjoint(other.finding.symbols)
        return shared and not sides[0].isdisjoint(sides[1])
    return sides[0] == sides[1]


def _is_known(fault: Fault, before: Sequence[Fault]) -> bool:
    return any(
        _overlaps(old, fault)
        and old.module.name == fault.module.name
        and set(fault.finding.symbols) <= set(old.finding.symbols)
        for old in before
    )
