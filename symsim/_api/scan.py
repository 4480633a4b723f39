"""``scan``: all the processes of a folder, an environment or some wheels, to ask questions of."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from symsim._api.config import Opens, make_settings
from symsim._api.config_file import rule_names, version_limits
from symsim._api.explorer import Explorer
from symsim._api.process import Process
from symsim._api.targets import Targets, find_targets
from symsim._fs.system import StrPath, System, chosen_system
from symsim._judge.run import Progress
from symsim._loaders.simulation import Simulation
from symsim._model.binary import Binary
from symsim._model.errors import SymsimError
from symsim._model.findings import Report
from symsim._model.phrases import count
from symsim._model.settings import Settings

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from symsim._render.diagram.values import Diagram


class Scan(Explorer):
    """Several processes: those of some targets, from ``scan``, or of a command, from ``run``.

    A file that several of them hold counts once, in every answer and in the graph.
    """

    def __init__(
        self,
        find: Callable[[Settings], Targets],
        options: Mapping[str, Any],
        returncode: int | None = None,
        /,
    ) -> None:
        self._find, self._options, self._returncode = find, options, returncode
        self._settings = make_settings(**options)

    @functools.cached_property
    def processes(self) -> tuple[Process, ...]:
        """The processes. A library that another of them loads has none of its own."""
        found = self._own_targets.simulate()
        return tuple(Process(scenario, simulation) for simulation, scenario in found.items())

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

    @functools.cached_property
    def _own_targets(self) -> Targets:
        return self._find(self._settings)

    def _targets(self, settings: Settings) -> Targets:
        """Other settings may name another host, which makes other processes."""
        own = self._settings
        is_same = (own.host, own.host_dlls) == (settings.host, settings.host_dlls)
        return self._own_targets if is_same else self._find(settings)

    def _simulations(self) -> Sequence[Simulation]:
        return [process._simulation for process in self.processes]

    def _survey(self, report: Report) -> Diagram:
        from symsim._render.diagram.union import survey_all

        if not self.processes:
            raise SymsimError(f"{self._title()}: no process could be simulated; its check says why")
        return survey_all(self._simulations(), report, self._title())

    def _title(self) -> str:
        return self._own_targets.title

    def __repr__(self) -> str:
        return f"<Scan {self._title()!r}: {count(len(self.processes), 'process', 'processes')}>"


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
    fail_on: str | None = None,
) -> Scan:
    """Simulate every process of some programs, libraries, folders, environments or wheels.

    The targets and options are those of ``check``, and those that choose findings are kept for
    ``Scan.check``. The processes are held in this one, so the ``executor`` gets no work.
    """
    options = {
        "select": rule_names(select),
        "ignore": rule_names(ignore),
        "notes": notes,
        "config": config,
        "try_releases": try_releases,
        "max_version": version_limits(max_version),
        "fail_on": fail_on,
    }
    opens = list(opens) if isinstance(opens, Iterator) else opens
    find = functools.partial(
        find_targets, paths, system=chosen_system(system), host=host, python=python, opens=opens
    )
    result = Scan(find, options)
    result._own_targets.simulate(progress)
    return result
