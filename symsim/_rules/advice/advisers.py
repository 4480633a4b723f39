"""Asks each source of advice about a fault, tries what it proposes, and words the outcome."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from symsim._loaders.simulation import Simulation
from symsim._model.findings import FIX, GUESS, Finding, add_hints
from symsim._model.settings import Settings
from symsim._rules.advice import libraries, shadowing, symbols
from symsim._rules.advice.advice import Advice
from symsim._rules.advice.trials import working_fixes
from symsim._rules.advice.windows import explain_windows
from symsim._rules.rule import Fault

_ADVISERS: Mapping[str, Sequence[Callable[[Simulation, Fault], Advice]]] = {
    "missing-library": (shadowing.advise_on_losing_copy, libraries.advise_on_missing_library),
    "unloadable-library": (shadowing.advise_on_losing_copy, libraries.advise_on_unloadable_library),
    "missing-version": (shadowing.advise_on_losing_copy, shadowing.advise_on_missing_version),
    "unresolved-symbol": (shadowing.advise_on_losing_copy, symbols.advise_on_unresolved),
    "shadowed-library": (shadowing.advise_on_shadowing,),
    "duplicate-definition": (shadowing.advise_on_duplicates,),
}


def add_advice(simulation: Simulation, fault: Fault, settings: Settings) -> Finding:
    """Return a fault's finding with its causes, the fixes that work, or else guesses."""
    advisers = _ADVISERS.get(fault.finding.rule, ())
    advice = sum((adviser(simulation, fault) for adviser in advisers), Advice())
    if simulation.is_windows and (known := tuple(explain_windows(simulation, fault))):
        # What is known of the DLL beats the general guesses, and the lack of a lead.
        hints = tuple(hint for hint in advice.hints if hint != symbols.NO_LEAD)
        advice = Advice(hints=known + hints, proposals=advice.proposals)
    fixes = working_fixes(simulation, fault, advice.proposals, settings)
    remedies = [FIX + fix for fix in fixes] or [GUESS + guess for guess in advice.guesses]
    return add_hints(fault.finding, (*advice.hints, *remedies))
