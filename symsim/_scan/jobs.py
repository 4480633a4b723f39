"""The pieces that a check of many targets is cut into. Each can be pickled and run anywhere."""

from __future__ import annotations

import abc
from collections.abc import Sequence

import attrs

from symsim._fs.system import System
from symsim._loaders.simulation import Recipe, Simulation
from symsim._loaders.start import simulate
from symsim._model.findings import Report
from symsim._model.settings import Settings
from symsim._model.steps import Open
from symsim._rules.advice.diagnose import diagnose


@attrs.frozen(kw_only=True)
class Request:
    """What ``check`` was asked, apart from its paths. ``host`` is a simulated, absolute path.

    ``python`` is the interpreter for extension modules and wheels, as the user named it.
    """

    system: System
    settings: Settings
    host: str | None = None
    python: str | None = None
    opens: tuple[Open, ...] = ()


@attrs.frozen(kw_only=True)
class Outcome:
    """A job's result in a scan.

    ``loaded`` holds the real paths of the files that it judged. If its target is a ``library``
    that another job loads, the other job's judgement stands, and this report is dropped.
    """

    report: Report
    library: str | None = None
    loaded: frozenset[str] = frozenset()


@attrs.frozen(kw_only=True)
class Job(abc.ABC):
    """One target. ``path`` names it in progress and in errors."""

    path: str
    settings: Settings

    @abc.abstractmethod
    def run(self) -> Report:
        """Judge the target."""

    def run_in_scan(self) -> Outcome:
        """Judge the target as one of several."""
        return Outcome(report=self.run())

    def simulations(self) -> Sequence[Simulation]:
        """Return the processes behind the report, for the formats that draw them."""
        return ()


@attrs.frozen(kw_only=True)
class ProcessJob(Job):
    """A target that is one process."""

    recipe: Recipe
    assumptions: tuple[str, ...] = ()

    def run(self) -> Report:
        return diagnose(simulate(self.recipe), self.settings, self.assumptions)

    def simulations(self) -> Sequence[Simulation]:
        return (simulate(self.recipe),)
