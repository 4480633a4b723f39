"""What a rule is, and what it hands on to the hints."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.findings import Finding
from symsim._model.linkmap import Dependency, Module
from symsim._model.settings import Settings


@attrs.frozen(kw_only=True)
class Fault:
    """A finding about a process, with the facts behind it that the hints start from.

    ``module`` is the one that suffers, and ``other`` the one on the other side, if any. ``step`` is
    the step at which the fault shows. ``cause`` is a short key for the kind within the rule.
    ``alternative`` is the path of a file that should have been loaded instead.
    """

    finding: Finding
    step: int
    module: Module
    other: Module | None = None
    dependency: Dependency | None = None
    cause: str = ""
    alternative: str | None = None


@attrs.frozen(kw_only=True)
class Rule:
    """A kind of fault. ``judge`` finds it in a process; rules about other things have none."""

    name: str
    summary: str
    explanation: str
    judge: Callable[[Simulation, Settings], Iterable[Fault]] | None = None

    def faults(self, simulation: Simulation, settings: Settings) -> list[Fault]:
        """Judge a process, once for each set of runtimes and choice of notes."""
        judge = self.judge
        if judge is None:
            return []
        key = (self.name, settings.wants_notes(self.name), settings.runtimes)
        return simulation.remember(key, lambda: list(judge(simulation, settings)))
