"""``scan``: all the processes of a folder, an environment or some wheels, to ask questions of."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from symsim._api.check import Progress, Targets, check
from symsim._api.config import Opens, make_settings
from symsim._api.explorer import Explorer
from symsim._api.process import Process
from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._fs.system import StrPath, System
from symsim._loaders.simulation import Simulation
from symsim._model.binary import Binary
from symsim._model.errors import SymsimError
from symsim._model.findings import Report
from symsim._model.phrases import count

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from symsim._render.diagram.values import Diagram


class Scan(Explorer):
    """Several processes: those of some targets, from ``scan``, or of a command, from ``run``.

    A file that several of them hold counts once, in every answer and in the graph.
    """

    def __init__(
        self,
        processes: Iterable[Process],
        title: str,
        judge: Callable[..., Report],
        returncode: int | None = None,
        /,
    ) -> None:
        self._pending, self._name, self._judge = processes, title, judge
        self._returncode = returncode

    @functools.cached_property
    def processes(self) -> tuple[Process, ...]:
        """The processes. A library that another of them loads has none of its own."""
        return tuple(self._pending)

    @property
    def returncode(self) -> int | None:
        """The exit status of the command of ``run``, negative for a signal; otherwise None."""
        return self._returncode

    @functools.cached_property
    def binaries(self) -> tuple[Binary, ...]:
        """Each file of the processes, once. That includes the system's libraries."""
        found = {
            simulation.source(module): module.binary
            for simulation in self._simulations()
            for module in simulation.link_map.modules
            if not module.assumed
        }
        return tuple(found.values())

    def check(
        self,
        *,
        select: Iterable[str] = (),
        ignore: Iterable[str] = (),
        notes: bool = False,
        config: StrPath | None = None,
        try_releases: bool = False,
    ) -> Report:
        """Judge all the processes. The options are those of ``symsim.check``."""
        return self._judge(
            select=select, ignore=ignore, notes=notes, config=config, try_releases=try_releases
        )

    def _simulations(self) -> Sequence[Simulation]:
        return [process._simulation for process in self.processes]

    def _survey(self, report: Report) -> Diagram:
        from symsim._render.diagram.union import survey_all

        if not self.processes:
            raise SymsimError(f"{self._name}: no process could be simulated; its check says why")
        return survey_all(self._simulations(), report, self._name)

    def _title(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<Scan {self._name!r}: {count(len(self.processes), 'process', 'processes')}>"


class _ScannedProcess(Process):
    """A process that is judged as ``check`` would, until a further call changes it."""

    def __init__(self, subject: ProcessSubject) -> None:
        super().__init__(subject.simulation)
        self._scanned = subject

    def _subject(self) -> Subject:
        is_unchanged = self._simulation is self._scanned.simulation
        return self._scanned if is_unchanged else super()._subject()


def scan(
    *paths: StrPath,
    system: System | None = None,
    host: StrPath | None = None,
    python: StrPath | None = None,
    opens: Opens = (),
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    notes: bool = False,
    config: StrPath | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    try_releases: bool = False,
    max_version: Iterable[str] = (),
) -> Scan:
    """Simulate every process of some programs, libraries, folders, environments or wheels.

    The targets and options are those of ``check``. The options that choose findings, and the
    ``executor``, are kept for ``Scan.check``.
    """
    settings = make_settings(select=select, ignore=ignore, config=config, max_version=max_version)
    system = system or System.host()
    opens = opens if isinstance(opens, str | os.PathLike) else list(opens)
    targets = Targets(paths, settings, system=system, host=host, python=python, opens=opens)
    kept = functools.partial(
        check,
        *paths,
        system=system,
        host=host,
        python=python,
        opens=opens,
        select=settings.select,
        ignore=settings.ignore,
        notes=notes,
        config=config,
        executor=executor,
        try_releases=try_releases,
        max_version=settings.max_versions,
    )

    def judge(**chosen: Any) -> Report:
        return kept(**{name: value for name, value in chosen.items() if value})

    return Scan(map(_ScannedProcess, targets.explore(progress)), targets.title, judge)
