"""Judges a process, and adds the hints to what the user wants to see."""

from __future__ import annotations

from collections.abc import Iterable

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.findings import Report
from symsim._model.settings import Settings
from symsim._rules.catalogue import find_faults
from symsim._rules.rule import Fault

MAX_EXPLAINED = 50  # faults of one process; hints read many files and run simulations


def explain_faults(simulation: Simulation, settings: Settings) -> list[Fault]:
    """Return the wanted faults of a process, each with its hints."""
    faults = [fault for fault in find_faults(simulation, settings) if settings.keeps(fault.finding)]
    shown = [i for i, fault in enumerate(faults) if not settings.accepts(fault.finding)]
    if shown:
        from symsim._rules.advice.advisers import add_advice  # a healthy process needs none of it
        from symsim._rules.advice.short_paths import shorten_paths

        for index in shown[:MAX_EXPLAINED]:
            finding = add_advice(simulation, faults[index], settings)
            faults[index] = attrs.evolve(faults[index], finding=shorten_paths(simulation, finding))
    return faults


def diagnose(simulation: Simulation, settings: Settings, assumptions: Iterable[str] = ()) -> Report:
    """Return the report on a process."""
    findings = (fault.finding for fault in explain_faults(simulation, settings))
    return settings.report(findings, (*assumptions, *simulation.link_map.assumptions))
