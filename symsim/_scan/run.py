"""Runs the jobs of a check, joins their reports in a fixed order, and accounts for every file."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from symsim._diagnose.grouping import merge_findings, with_one_install_command
from symsim._fs.system import files_of
from symsim._model.errors import SymsimError
from symsim._model.findings import Finding, Ledger, Report, Skipped, make_report
from symsim._model.paths import base_name
from symsim._model.phrases import count, listing
from symsim._scan.guard import report_unreadable, run_guarded
from symsim._scan.jobs import Job, Outcome, Plan, Request

if TYPE_CHECKING:
    from concurrent.futures import Executor


Results = Generator[tuple[int, Outcome | SymsimError], None, None]


def run_plan(
    plan: Plan,
    request: Request,
    run: Callable[[Sequence[Job]], Results],
    progress: Callable[[int, int], object] | None = None,
    done: Sequence[Outcome] = (),
) -> Report:
    """Run the jobs, turn by turn, and account for every file.

    ``run`` is one of the functions below. ``done`` are the outcomes of work that the caller did.
    """
    real_path = files_of(request.system).real_path
    outcomes = dict(enumerate(done, -len(done)))
    for turn in sorted({job.turn for job in plan.jobs}):
        covered = {real for outcome in outcomes.values() for real in outcome.judged}
        covered |= {real_path(s.path) for each in outcomes.values() for s in each.report.skipped}
        due = {n: job.without(covered) for n, job in enumerate(plan.jobs) if job.turn == turn}
        jobs = {number: job for number, job in due.items() if job is not None}
        numbers, total = list(jobs), len(plan.jobs) - (len(due) - len(jobs))
        with contextlib.closing(run(list(jobs.values()))) as results:
            for index, result in results:
                if isinstance(result, SymsimError):
                    raise result
                outcomes[numbers[index]] = result
                if progress and total > 1:
                    progress(len(outcomes), total)
    return _join(plan, request, _standing(outcomes))


def _standing(outcomes: Mapping[int, Outcome]) -> dict[int, Outcome]:
    """Drop the outcome for a library that a larger tree of libraries loads."""
    judged: set[str] = set()
    standing = {}
    for number, outcome in sorted(
        outcomes.items(),
        key=lambda item: (item[1].library is not None, -len(item[1].judged), item[0]),
    ):
        if outcome.library not in judged:
            judged.update(outcome.judged)
            standing[number] = outcome
    return dict(sorted(standing.items()))


def _join(plan: Plan, request: Request, outcomes: Mapping[int, Outcome]) -> Report:
    groups: dict[object, list[Finding]] = {}
    for number, outcome in outcomes.items():
        # What the caller did belongs with the first job: both are about one target.
        group = plan.jobs[max(number, 0)].group if plan.jobs else ""
        groups.setdefault(group or number, []).extend(outcome.report.findings)
    findings = [finding for group in groups.values() for finding in merge_findings(group)]
    findings = with_one_install_command(findings)
    refused = {f.paths[0] for f in findings if f.rule == "unloadable-library"}
    findings = [f for f in findings if f.rule != "unreadable-file" or f.paths[0] not in refused]
    told = {path for finding in findings for path in finding.paths}
    unreadable = report_unreadable([e for e in plan.errors if e.path not in told], request.settings)
    reports = [*(outcome.report for outcome in outcomes.values()), unreadable]
    checked, skipped = _account(plan, list(outcomes.values()))
    skipped += [Skipped(error.path, error.cause) for error in plan.errors]
    assumptions = [*plan.assumptions, *(line for each in reports for line in each.assumptions)]
    if others := [base_name(each.path) for each in skipped if each._other_platform]:
        line = f"{count(len(others), 'file')} for other platforms can be left aside"
        assumptions.insert(0, f"{line}: {listing(dict.fromkeys(others))}")
    ledger = sum((each._ledger for each in reports), Ledger())
    return make_report([*findings, *unreadable.findings], assumptions, checked, skipped, ledger)


def _account(plan: Plan, outcomes: Sequence[Outcome]) -> tuple[list[str], list[Skipped]]:
    """Return the checked and the skipped files, each of the targets under its own path."""
    judged: dict[str, str] = {}
    for outcome in outcomes:
        reals = {path: real for real, path in outcome.judged.items()}
        judged |= {reals.get(path, path): path for path in outcome.report.checked}
    checked = [path for path, real in plan.files.items() if real in judged]
    targets = set(plan.files.values())
    checked += [path for real, path in judged.items() if real not in targets]
    skipped = [*plan.skipped, *(each for outcome in outcomes for each in outcome.report.skipped)]
    reasons = {plan.files.get(each.path, each.path): each for each in skipped}
    named = {each.path for each in skipped}
    for path, real in plan.files.items():
        if real not in judged and path not in named:
            skipped.append(
                attrs.evolve(reasons.get(real, Skipped(path, "nothing loads it")), path=path)
            )
    return checked, [each for each in skipped if plan.files.get(each.path) not in judged]


def run_here(jobs: Sequence[Job], *, guarded: bool = True) -> Results:
    """Run jobs in this process. Unless ``guarded``, a file that cannot be read raises."""
    for index, job in enumerate(jobs):
        yield index, run_guarded(job) if guarded else job.run()


def run_spread(jobs: Sequence[Job], executor: Executor | None = None) -> Results:
    """Run jobs on the caller's executor, or else on worker processes if there are several."""
    if len(jobs) < 2 and executor is None:
        yield from run_here(jobs)
        return
    from concurrent.futures import BrokenExecutor, as_completed

    from symsim._scan.pool import run_in_workers

    left = dict(enumerate(jobs))
    if executor is not None:
        futures = {}
        try:
            with contextlib.suppress(BrokenExecutor):
                for index, job in left.items():
                    futures[executor.submit(run_guarded, job)] = index
            for future in as_completed(futures):
                if not future.cancelled() and future.exception() is None:
                    del left[futures[future]]
                    yield futures[future], future.result()
        except RuntimeError as error:
            raise SymsimError(f"the executor takes no work: {error}") from None
        finally:
            for future in futures:
                future.cancel()
    # What an executor loses to a crash runs again here, where the culprit can be told apart.
    yield from run_in_workers(left)
