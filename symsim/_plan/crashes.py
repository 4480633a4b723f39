"""Finds the duplicates that may be why a process died after sound loads.

A healthy process has many that do no harm, so a crash alone promotes none of those. One must also
fit the evidence: the text names one of its files, or the process died as that file was loaded.
"""

from __future__ import annotations

import attrs

from symsim._model.paths import base_name
from symsim._model.settings import Settings
from symsim._plan.message.matching import CRASH_RULES
from symsim._plan.scenario import Scenario, suspicion_of
from symsim._rules.rule import ProcessFault

_MAX_SUSPECTS = 2


def with_suspects(scenario: Scenario, text: str, *, has_crashed: bool) -> Scenario:
    """Return the scenario of a process that failed for no known reason, with the likely causes."""
    chosen = Settings(select=CRASH_RULES) if has_crashed else Settings()
    faults = (
        f for f in scenario.faults(chosen) if isinstance(f, ProcessFault) and f.rule in CRASH_RULES
    )
    last_step = len(scenario.process.recipe.steps)

    def weigh(fault: ProcessFault) -> int:
        is_named = any(
            base_name(m.path) in text for m in (fault.module, fault.other) if m and m.index
        )
        if fault.is_alarm:
            return 3 + is_named if has_crashed or fault.rule == "duplicate-definition" else 0
        if not fault.may_crash:
            return 0
        return 2 if is_named else int(fault.step == last_step)

    likely = sorted(filter(weigh, faults), key=weigh, reverse=True)[:_MAX_SUSPECTS]
    return attrs.evolve(scenario, suspects=set(map(suspicion_of, likely))) if likely else scenario
