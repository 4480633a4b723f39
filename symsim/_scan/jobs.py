"""The pieces that a check of many targets is cut into. Each can be pickled and run anywhere."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._diagnose.driver import diagnose
from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._fs.system import System
from symsim._loaders.simulation import Simulation
from symsim._model.findings import Report
from symsim._model.settings import Settings
from symsim._model.steps import Open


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
class Job:
    """One target. ``path`` names it in progress and in errors."""

    path: str
    settings: Settings

    def subjects(self) -> Sequence[Subject]:
        """Simulate what there is to judge."""
        return ()

    def run(self) -> Report:
        """Judge the target."""
        return diagnose(self.subjects(), self.settings)

    def run_in_scan(self) -> Outcome:
        """Judge the target as one of several."""
        return Outcome(report=self.run())

    def simulations(self) -> Sequence[Simulation]:
        """Return the processes behind the report, for the formats that draw them."""
        return [each.simulation for each in self.subjects() if isinstance(each, ProcessSubject)]
