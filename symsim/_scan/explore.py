"""Simulates the jobs of a check for their processes, which a check itself lets go of."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence

import attrs

from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._model.settings import Settings
from symsim._scan.jobs import Job, Plan, Request
from symsim._scan.run import run_here, run_plan


def explore(
    plan: Plan,
    request: Request,
    progress: Callable[[int, int], object] | None = None,
    *,
    guarded: bool = True,
) -> list[ProcessSubject]:
    """Return the processes. They hold parsed files, so all the work is done in this one."""
    subjects: list[Subject] = []
    # With this choice of rules no advice is sought, and every file still counts as judged.
    settings = Settings(select=("unreadable-file",), collected=subjects)
    jobs = [_with_settings(job, settings) for job in plan.jobs]
    run = functools.partial(run_here, guarded=guarded)
    run_plan(attrs.evolve(plan, jobs=jobs), attrs.evolve(request, settings=settings), run, progress)
    return list(_distinct([subject.process for subject in subjects if subject.process]))


def _with_settings(job: Job, settings: Settings) -> Job:
    request = getattr(job, "request", None)
    changes = {"request": attrs.evolve(request, settings=settings)} if request else {}
    return attrs.evolve(job, settings=settings, **changes)


def _distinct(subjects: Sequence[ProcessSubject]) -> Iterator[ProcessSubject]:
    """Leave out a lone library that a larger process holds, as it is judged only there."""
    covered: set[str] = set()
    kept = set()
    for subject in sorted(subjects, key=lambda each: -len(each.simulation.link_map.modules)):
        simulation = subject.simulation
        files = {simulation.source(m) for m in simulation.link_map.modules if not m.assumed}
        if (
            not (simulation.program.assumed and files <= covered)
            or simulation.link_map.failed_steps
        ):
            covered |= files
            kept.add(subject)
    return (subject for subject in subjects if subject in kept)
