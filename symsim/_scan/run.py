"""Runs the jobs of a check, and joins their reports in a fixed order."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING

from symsim._model.errors import SymsimError
from symsim._model.findings import Report, merge_reports
from symsim._scan.guard import run_guarded
from symsim._scan.jobs import Job, Outcome

if TYPE_CHECKING:
    from concurrent.futures import Executor


def run_jobs(
    jobs: Sequence[Job],
    assumptions: Sequence[str] = (),
    *,
    executor: Executor | None = None,
    on_result: Callable[[], None] = lambda: None,
) -> Report:
    """Run jobs. A single one runs here, and raises if its file cannot be read."""
    outcomes: dict[int, Outcome] = {}
    if len(jobs) == 1 and executor is None:
        outcomes[0] = Outcome(report=jobs[0].run())
    elif jobs:
        with contextlib.closing(_results(jobs, executor)) as results:
            for index, result in results:
                if isinstance(result, SymsimError):
                    raise result
                outcomes[index] = result
                on_result()
    reports = _standing_reports([outcomes[index] for index in range(len(jobs))])
    return merge_reports([Report(assumptions=tuple(assumptions)), *reports])


def _standing_reports(outcomes: Sequence[Outcome]) -> list[Report]:
    """Drop the report on a library that a program, or a larger tree of libraries, loads."""
    judged: set[str] = set()
    standing = {}
    for index, outcome in sorted(
        enumerate(outcomes), key=lambda item: (item[1].library is not None, -len(item[1].loaded))
    ):
        if outcome.library not in judged:
            judged |= outcome.loaded
            standing[index] = outcome.report
    return [standing[index] for index in sorted(standing)]


def _results(
    jobs: Sequence[Job], executor: Executor | None
) -> Generator[tuple[int, Outcome | SymsimError], None, None]:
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
