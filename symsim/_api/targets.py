"""What was given to ``check`` or ``scan``, and the one way from there to a report."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING, Any

import attrs

from symsim._api.config import Opens, as_steps
from symsim._api.machine import prepare_system
from symsim._api.streams import is_stream, stream_name
from symsim._formats.archive_kinds import is_archive_name
from symsim._fs.system import (
    StrPath,
    System,
    as_path,
    chosen_system,
    files_of,
    subject_path,
    with_host_dlls,
)
from symsim._judge.outcome import Outcome
from symsim._judge.run import Progress, Runner
from symsim._loaders.recipes import find_host
from symsim._loaders.simulation import Simulation
from symsim._model.errors import SymsimError
from symsim._model.findings import About, Report, Skipped
from symsim._model.paths import ancestors, base_name, folder_of, join, normalize
from symsim._model.phrases import listing
from symsim._model.settings import Settings
from symsim._plan.plan import Plan, Task
from symsim._plan.request import Request
from symsim._plan.scenario import Scenario
from symsim._plan.targets import plan_targets
from symsim._render.progress import progress_bar
from symsim._report.build import build_report

if TYPE_CHECKING:
    from concurrent.futures import Executor


@attrs.define(eq=False)
class Targets:
    """A plan, with what it takes to report on it.

    Attributes:
        shipped: The files and folders that ``max-version`` applies to.
        kept: The plan of each task, once ``simulate`` has made them all.
    """

    plan: Plan
    title: str
    request: Request
    shipped: Sequence[str] = ()
    kept: dict[Task, Plan] | None = None

    def check(
        self, settings: Settings, executor: Executor | None = None, progress: Progress | None = None
    ) -> Report:
        """Judge the targets. What has been simulated is not read from the disk again."""
        if not (executor is None or hasattr(executor, "submit")):
            raise SymsimError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
        if not (progress is None or callable(progress)):
            raise SymsimError(f"progress must be a function of two counts, not {progress!r}")
        with progress_bar("checking") as bar:
            outcome = Runner(settings, self.kept).run(self.plan, executor, progress or bar)
        if settings.max_versions:
            limits = self._check_limits(settings)
            outcome.add(attrs.evolve(limits, checked=[] if outcome.checked else limits.checked))
        if self.request.system.overlay:
            from symsim._plan.what_if.installed import InstalledFiles

            if isinstance(files := self.request.files, InstalledFiles):
                outcome.assumptions[:0] = files.assumptions
                outcome.skipped += files.unused([*outcome.checked, *outcome.covered.values()])
                outcome.skipped += files.contested()
        about = About(title=self.title, inputs=tuple(self.plan.artefacts), processes=self.processes)
        return build_report(outcome, settings, about)

    def simulate(self, progress: Progress | None = None) -> dict[Simulation, Scenario]:
        """Return each process with the scenario that judges it, and keep them for ``check``."""
        if self.kept is None:
            kept: dict[Task, Plan] = {}
            with progress_bar("simulating") as bar:
                Runner(None, kept).run(self.plan, progress=progress or bar)
            self.kept = kept
        scenarios = (each for plan in (self.plan, *self.kept.values()) for each in plan.scenarios)
        found = (
            (each.remember(Targets, each.whole) if each.whole else each.simulation, each)
            for each in scenarios
        )
        return _without_held({simulation: each for simulation, each in found if simulation})

    def processes(self) -> list[Simulation]:
        return list(self.simulate())

    def _check_limits(self, settings: Settings) -> Outcome:
        """A stored limit is for the project's builds, so only one that is given must apply here."""
        if self.shipped:
            from symsim._plan.needs import plan_version_limits

            planner = functools.partial(plan_version_limits, paths=self.shipped)
            task = Task(planner, self.request, self.shipped[0], targets=tuple(self.shipped))
            limits = Runner(settings).run(Plan(tasks=[task]))
            if limits.covered or limits.faults:
                return attrs.evolve(limits, skipped=[])
        reason = "a max-version is for the programs and libraries among the targets"
        advice = "give those files, or their folder, to check"
        idle = (Skipped(v, reason, incomplete=True, advice=advice) for v in settings.given_versions)
        return Outcome(skipped=list(idle))


def find_targets(
    given: Sequence[StrPath | IO[Any]],
    settings: Settings,
    *,
    system: System | None,
    host: StrPath | None,
    python: StrPath | None,
    opens: Opens,
) -> Targets:
    """Plan what ``check`` or ``scan`` is given."""
    system, steps = with_host_dlls(chosen_system(system), settings.host_dlls), as_steps(opens)
    if not given and system.root:
        from symsim._plan.entry_point import find_entry_point

        given = find_entry_point(system)[0]
    if not given:
        raise SymsimError("there is nothing to check: give at least one path")
    named = [as_path(each) for each in given if not is_stream(each)]
    host = settings.host if host is None else as_path(host)
    python = None if python is None else as_path(python)

    def plan_files(system: System) -> Targets:
        request = Request(system=system, host=_find_host(system, host), python=python, opens=steps)
        paths = _locate(named, request)
        return Targets(plan_targets(request, paths), "", request, paths)

    simulate = (lambda system: plan_files(system).processes()) if named else None
    targets = plan_files(prepare_system(system, named, python=python, simulate=simulate))
    plan, request, names = targets.plan, targets.request, list(targets.shipped)
    for stream in filter(is_stream, given):
        from symsim._plan.text import task_for_text

        names.append(stream_name(stream))
        plan.artefacts.append(names[-1])
        plan.tasks.append(task_for_text(request, stream, names[-1]))
    return attrs.evolve(
        targets, title=listing(dict.fromkeys(base_name(normalize(name)) for name in names), 3)
    )


def prepare_for_files(system: System | None, paths: Sequence[StrPath]) -> System:
    """Return the machine with its overlay installed, for a question about some files."""

    def simulate(system: System) -> list[Simulation]:
        request = Request(system=system)
        return Targets(plan_targets(request, _locate(paths, request)), "", request).processes()

    return prepare_system(system, paths, simulate=simulate)


def _without_held(processes: dict[Simulation, Scenario]) -> dict[Simulation, Scenario]:
    """Leave out a lone library that a larger process holds, as it is judged only there."""
    covered: set[str] = set()
    held = set()
    for each in sorted(processes, key=lambda each: -len(each.link_map.modules)):
        files = {each.source(module) for module in each.link_map.modules if not module.assumed}
        if each.program.assumed and files <= covered and not each.link_map.failed_steps:
            held.add(each)
        covered |= files
    return {each: scenario for each, scenario in processes.items() if each not in held}


def _find_host(system: System, host: StrPath | None) -> str | None:
    """A host may be a member of an archive, which is opened only by that archive's job."""
    path = "" if host is None else normalize(join(system.cwd, os.fspath(host)))
    archives = filter(is_archive_name, ancestors(path))
    return path if any(map(files_of(system).is_file, archives)) else find_host(system, host)


def _locate(paths: Sequence[StrPath], request: Request) -> list[str]:
    files = files_of(request.system)
    located: dict[tuple[str, str], str] = {}
    for given in paths:
        path = subject_path(request.system, given)
        if (plain := normalize(path)) != path:  # an archive's members are named from this
            is_same = files.real_path(plain) == files.real_path(path)
            path = plain if is_same else join(files.real_path(folder_of(path)), base_name(path))
        # Links within one folder, as from libz.so.1 to libz.so.1.3, are one target.
        located.setdefault((folder_of(path), files.real_path(path)), path)
    return list(located.values())
