"""Spreads jobs over one worker process for each core.

A ProcessPoolExecutor would not do: it re-imports an unguarded script, and one crash breaks all its
pending work without saying which job was to blame.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from typing import TYPE_CHECKING

from symsim._children import count_cores, has_spare_core
from symsim._judge.worker import Worker, WorkerDiedError
from symsim._model.errors import SymsimError

if TYPE_CHECKING:
    from symsim._judge.outcome import Outcome

    Job = Callable[[], Outcome | SymsimError]
    _Result = Outcome | SymsimError | str  # a text says how the job's worker died
    _Results = Generator[tuple[int, _Result], None, None]

MAX_WORKERS = 16  # each parses the common libraries again, and holds them
_JOBS_PER_WORKER = 3
_POLL_SECONDS = 0.1  # a wait without a timeout cannot be interrupted on Windows

_idle: dict[int, deque[Worker]] = {}  # by parent, as a fork must not share the pipes


def prepare_worker() -> None:
    """Have a worker ready for the jobs that are about to be planned."""
    idle = _idle.setdefault(os.getpid(), deque())
    if not idle and has_spare_core():
        with contextlib.suppress(OSError):  # a job will meet that again, and report it
            idle.append(Worker())
            idle[-1].is_fresh = False  # it may end for want of work, which is no job's fault


def run_anywhere(jobs: Sequence[Job], executor: Executor | None) -> _Results:
    """Yield each job's position and result, from the caller's executor or else from our workers."""
    left = dict(enumerate(jobs))
    if executor is not None:
        futures = {}
        try:
            with contextlib.suppress(BrokenExecutor):
                for index, job in left.items():
                    futures[executor.submit(job)] = index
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


def run_in_workers(jobs: Mapping[int, Job]) -> _Results:
    """Yield each job's key and result as it finishes. Closing the iterator stops all work."""
    pool = _Pool(jobs)
    count = min(count_cores(), MAX_WORKERS, -(-len(jobs) // _JOBS_PER_WORKER))
    threads = [threading.Thread(target=pool.drive, daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for _ in jobs:
            yield pool.next_result()
    finally:
        pool.stop()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


class _Pool:
    def __init__(self, jobs: Mapping[int, Job]) -> None:
        self._pending = deque(jobs.items())
        self._results: queue.SimpleQueue[tuple[int, _Result]] = queue.SimpleQueue()
        self._idle = _idle.setdefault(os.getpid(), deque())
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()
        self._stopped = False

    def next_result(self) -> tuple[int, _Result]:
        while True:
            try:
                return self._results.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for worker in self._busy:
                worker.kill()

    def drive(self) -> None:
        """Keep one worker fed, until no job is left."""
        while not self._stopped:
            try:
                key, job = self._pending.popleft()
            except IndexError:
                return
            try:
                self._results.put((key, self._run(job)))
            except Exception as error:  # a lost result would leave the caller waiting for ever
                self._results.put((key, SymsimError(f"cannot run a worker process: {error}")))

    def _run(self, job: Job) -> _Result:
        """Run a job. Only the death of a fresh worker is held against it."""
        reuse = True
        while True:
            with self._lock:
                if self._stopped:
                    return "it was stopped"
                worker = self._take_worker(reuse=reuse)
                self._busy.add(worker)
            try:
                result: _Result = worker.run(job)
            except WorkerDiedError as death:
                if worker.is_fresh:
                    return f"it {death}"
                reuse = False
                continue
            finally:
                with self._lock:
                    self._busy.discard(worker)
            self._idle.append(worker)
            return result

    def _take_worker(self, *, reuse: bool) -> Worker:
        try:
            return self._idle.pop() if reuse else Worker()
        except IndexError:
            return Worker()


@atexit.register
def _close_idle_workers() -> None:
    for worker in _idle.pop(os.getpid(), ()):
        worker.close()
