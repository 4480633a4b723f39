"""shadowed-library: the wrong copy won."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._loaders.simulation import Simulation
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.process.shadowing.advice import advise_on_shadowing
from symsim._rules.process.shadowing.cures import find_curing_copies
from symsim._rules.process.shadowing.displaced import find_displaced_copies
from symsim._rules.process.shadowing.two_versions import find_two_versions
from symsim._rules.process.shadowing.wording import NAME
from symsim._rules.rule import ProcessFault, check

RULE = find_rule(NAME)


@check(Simulation, RULE.name, advise=advise_on_shadowing)
def _judge(simulation: Simulation, settings: Settings) -> Iterator[ProcessFault]:
    cured = list(find_curing_copies(simulation))
    yield from cured
    yield from find_displaced_copies(simulation, {fault.other for fault in cured})
    yield from find_two_versions(simulation, notes=settings.wants_notes(NAME))
