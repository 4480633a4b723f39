"""Carries out a plan: judges its scenarios, and runs its tasks turn by turn.

A check judges each scenario as soon as it is planned, in workers if there are many, and keeps only
the outcome. A scan keeps the plans, and has them judged later. That is their only difference.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from symsim._fs.files import FileSystem
from symsim._judge.accounting import account_for_files, as_archive_members
from symsim._judge.first_of_a_cause import cause_of
from symsim._judge.judge import judge_scenarios
from symsim._judge.outcome import Outcome
from symsim._model.errors import FileError, SymsimError
from symsim._model.findings import Skipped
from symsim._model.settings import Settings
from symsim._plan.plan import Place, Plan, Task
from symsim._plan.scenario import Scenario

if TYPE_CHECKING:
    from concurrent.futures import Executor

Progress = Callable[[int, int], object]
_Results = Generator[tuple[int, Outcome | SymsimError], None, None]


@attrs.frozen
class Runner:
    """Runs plans under some settings. Without settings it only plans.

    Attributes:
        kept: If given, each task is planned only once, and its plan is kept here.
        files: The files that paths are of, inside a plan that has laid archives over the machine.
        place: That of the task in hand, if it is for one of a folder's programs.
    """

    settings: Settings | None
    kept: dict[Task, Plan] | None = None
    files: FileSystem = attrs.Factory(FileSystem)
    place: Place | None = None

    def run(
        self, plan: Plan, executor: Executor | None = None, progress: Progress | None = None
    ) -> Outcome:
        """Return the outcome of all the targets. A lone one that cannot be read is an error."""
        is_lone = len(plan.artefacts) == len(plan.tasks) == 1 and not plan.tasks[0].folder
        shares_downloads = self.settings is not None and self.settings.try_releases
        shares_archives = any(task.request.system.overlay for task in plan.tasks)
        stays_here = is_lone or shares_downloads or shares_archives or self.kept is not None
        if executor is None and stays_here:
            start = functools.partial(self._run_here, is_guarded=not is_lone)
        else:
            start = functools.partial(self._spread, executor=executor)
        return attrs.evolve(self._run_plan(plan, start, progress), artefacts=plan.artefacts)

    def _run_plan(
        self,
        plan: Plan,
        start: Callable[[Sequence[tuple[Task, Task]]], _Results],
        progress: Progress | None = None,
    ) -> Outcome:
        whole = self._judge(plan.scenarios)
        whole.assumptions[:0] = plan.caveats
        outcomes: dict[Task, Outcome] = {}
        as_run: dict[Task, Task] = {}
        total = len(plan.tasks)
        for turn in sorted({task.turn for task in plan.tasks}):
            tasks = [task for task in plan.tasks if task.turn == turn]
            due = _still_due(tasks, [whole, *outcomes.values()])
            as_run.update(due)
            total -= len(tasks) - len(due)
            with contextlib.closing(start(due)) as results:
                for index, result in results:
                    if isinstance(result, SymsimError):
                        raise result
                    outcomes[due[index][0]] = result
                    if progress and total > 1:
                        progress(len(outcomes), total)
            if progress and total > 1 and not due:
                progress(len(outcomes), total)
        # A plan's own scenarios are about the same target as its first task.
        home = plan.tasks[0].folder if plan.tasks else ""
        whole.faults = [attrs.evolve(fault, build=home) for fault in whole.faults]
        told: set[Hashable] = set()
        for number, task in _standing(plan.tasks, outcomes):
            outcome = outcomes[task]
            bare = {(task.folder, cause_of(each)) for each in outcome.faults if each.lacks_advice}
            if not bare <= told:  # the task that had the advice is dropped, or comes later
                [(_, again)] = start([(task, attrs.evolve(as_run[task], place=None))])
                outcome = again if isinstance(again, Outcome) else outcome
            told.update((task.folder, cause_of(each)) for each in outcome.faults)
            outcome.faults = [
                attrs.evolve(
                    fault,
                    build=task.folder or (number, fault.build),
                    targets=_targets_of(task, fault.targets),
                )
                for fault in outcome.faults
            ]
            outcome.skipped = [
                attrs.evolve(each, targets=_targets_of(task, each._targets))
                for each in outcome.skipped
            ]
            whole.add(outcome)
        account_for_files(plan, whole)
        whole.add(self._judge_unreadable(plan.errors))
        return as_archive_members(plan, whole) if plan.files else whole

    def run_task(self, task: Task, due: Task, *, is_guarded: bool = True) -> Outcome | SymsimError:
        """Plan a task and carry that out. If it ``is_guarded``, a bad file costs only its result.

        ``due`` is the task with what earlier turns have done. An error that is not about a file
        spoils the whole request.
        """
        try:
            with contextlib.ExitStack() as resources:
                plan = self._plan(task, due, resources)
                inner = attrs.evolve(self, files=plan.files or self.files, place=due.place)
                return inner._run_plan(plan, inner._run_here)
        except Exception as error:
            if not is_guarded:
                raise
            return self._outcome_of(task, error)

    def _plan(self, task: Task, due: Task, resources: contextlib.ExitStack) -> Plan:
        if self.kept is None:
            return task.planner(attrs.evolve(due.request, resources=resources))
        if task not in self.kept:
            self.kept[task] = task.planner(due.request)
        return self.kept[task]

    def _outcome_of(self, task: Task, error: Exception) -> Outcome | SymsimError:
        if isinstance(error, FileError) and error.kind == "script":  # as in "check /usr/bin/*"
            return Outcome(skipped=[Skipped(error.path, "it is a script")])
        if isinstance(error, MemoryError):
            error = FileError(task.path, "there is not enough memory to read it")
        elif not isinstance(error, SymsimError):
            error = FileError(task.path, f"symsim failed on it ({type(error).__name__}: {error})")
        return self._judge_unreadable([error]) if isinstance(error, FileError) else error

    def _judge(self, scenarios: Sequence[Scenario]) -> Outcome:
        if self.settings is not None:
            return judge_scenarios(scenarios, self.settings, self.files, self.place)
        covered = {real: path for each in scenarios for real, path in each.covers.items()}
        return Outcome(covered=covered, skipped=[s for each in scenarios for s in each.skipped])

    def _judge_unreadable(self, errors: Sequence[FileError]) -> Outcome:
        """No choice of rules makes a file that cannot be read look clean."""
        if not errors:
            return Outcome()
        skipped = [Skipped(error.path, error.cause) for error in errors]
        settings = self.settings and attrs.evolve(self.settings, select=())
        scenario = Scenario(("files",), tuple(errors), skipped=skipped)
        return attrs.evolve(self, settings=settings)._judge([scenario])

    def _run_here(self, due: Sequence[tuple[Task, Task]], *, is_guarded: bool = True) -> _Results:
        for index, pair in enumerate(due):
            yield index, self.run_task(*pair, is_guarded=is_guarded)

    def _spread(self, due: Sequence[tuple[Task, Task]], executor: Executor | None) -> _Results:
        """Run tasks on the caller's executor, or else on worker processes if there are several."""
        if len(due) < 2 and executor is None:
            yield from self._run_here(due)
            return
        from symsim._judge.pool import run_anywhere

        calls = [functools.partial(self.run_task, each, each) for _, each in due]
        with contextlib.closing(run_anywhere(calls, executor)) as results:
            for index, result in results:
                if isinstance(result, str):  # the worker died
                    result = self._judge_unreadable([FileError(due[index][0].path, result)])
                yield index, result


def _targets_of(task: Task, known: tuple[str, ...]) -> tuple[str, ...]:
    """Return the artefacts that a result is about. An inner task may have narrowed those down."""
    own = task.targets or (task.folder or task.path,)
    return tuple(each for each in known if each in own) or own


def _still_due(tasks: Sequence[Task], earlier: Sequence[Outcome]) -> list[tuple[Task, Task]]:
    """Return the tasks that have work left, each with a copy that knows what has been done."""
    real_path = tasks[0].request.files.real_path
    covered = {real for outcome in earlier for real in outcome.covered}
    skipped = {real_path(each.path) for outcome in earlier for each in outcome.skipped}
    due, run = [], os.urandom(8).hex()
    for number, task in enumerate(tasks):
        place = Place(run, task.folder, number) if task.folder else None
        request = attrs.evolve(
            task.request, covered=task.files & covered, skipped=task.files & skipped
        )
        if task.revisits or not task.files or task.files - request.covered - request.skipped:
            due.append((task, attrs.evolve(task, request=request, place=place)))
    return due


def _standing(tasks: Sequence[Task], outcomes: Mapping[Task, Outcome]) -> list[tuple[int, Task]]:
    """Return the tasks that ran, without that of a library which a larger tree of them loads."""
    ran = [(number, task) for number, task in enumerate(tasks) if task in outcomes]
    covered: set[str] = set()
    standing = []
    for number, task in sorted(ran, key=lambda r: (r[1].is_library, -len(outcomes[r[1]].covered))):
        if not (task.is_library and task.files <= covered):
            covered.update(outcomes[task].covered)
            standing.append((number, task))
    return sorted(standing, key=lambda each: each[0])
