"""States what the judging of a scenario has taken for granted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from symsim._model.faults import Fault
from symsim._model.phrases import count, listing
from symsim._model.settings import Settings
from symsim._plan.scenario import Scenario
from symsim._rules.catalogue import is_for
from symsim._rules.rule import ProcessFault

if TYPE_CHECKING:
    from symsim._python.imports import Imports

_NATIVE_LOADS = "native code opens no further library with dlopen or LoadLibrary (not checked)"


def list_assumptions(
    scenario: Scenario, faults: Sequence[Fault], settings: Settings
) -> Iterator[str]:
    """``faults`` has one for each cause, wanted or not."""
    simulation, evidence = scenario.simulation, scenario.evidence
    if simulation and evidence:
        faults = [fault for fault in faults if not evidence.shows(simulation, fault)]
    if scenario.imports:
        yield from _of_imports(scenario.imports, faults)
    for fault in (fault for fault in faults if not fault.is_alarm):
        if (
            scenario.record
            and isinstance(fault, ProcessFault)
            and fault.rule == "unresolved-symbol"
        ):
            if fault.step not in scenario.process.link_map.failed_steps:
                what = count(len(fault.symbols), "missing function")
                name = fault.module.name
                yield f"{name} never calls {what}, as it did not in this run (see --notes)"
        elif fault.kind == "ordinal":
            yield (
                f"{fault.message}; the linker is taken to have chosen the numbers, and users to "
                "import by name"
            )
    if simulation:
        yield from simulation.link_map.assumptions
    if scenario.imports:
        yield _NATIVE_LOADS
    for check in scenario.checks.values():
        if check.unchecked and any(map(settings.wants, check.rules)):
            for facts in (each for each in scenario.all_facts if is_for(check, each)):
                yield from check.unchecked(facts, settings)


def _of_imports(imports: Imports, faults: Sequence[Fault]) -> Iterator[str]:
    """State the failures that are let pass, so that misreading the source hides nothing."""
    from symsim._rules.python.hidden_packages import find_hidden
    from symsim._rules.python.missing_module import doubtful_absences

    reported = {fault.message for fault in faults if fault.is_alarm}
    for fault in (f for f in faults if isinstance(f, ProcessFault) and f.module.step):
        verdict = imports.verdicts.get(fault.step)
        if verdict and verdict.fate == "unsure" and fault.message not in reported:
            where = verdict.place or "this"
            yield f"the import never gets to {where}, which would fail: {fault.message}"
        elif verdict and (verdict.fate, verdict.outcome) == ("swallowed", "survives"):
            yield f"{verdict.place} can do without what fails there: {fault.message}"
    yield from imports.assumptions
    hidden = list(find_hidden(imports))
    blamed = {name for f in faults if f.consequences for name in f.names}
    for each in (each for each in hidden if each.name not in blamed):
        yield f"{each.describe()}; that is taken to be intended"
    absent = [a for a in doubtful_absences(imports) if not any(h.has(imports, a) for h in hidden)]
    if absent and not imports.script.needs_every_module:
        names = listing(dict.fromkeys(absence.name for absence in absent))
        users = listing(dict.fromkeys(absence.importer for absence in absent), 3)
        yield f"{names}, imported by {users}, cannot be found: taken to be there at run time"
