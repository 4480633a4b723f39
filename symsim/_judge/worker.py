"""A worker process, seen from both ends of its pipes.

It keeps what it has parsed from one job to the next.
"""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from symsim._children import IDLE_SECONDS, start_service
from symsim._fs import scratch
from symsim._model.errors import SymsimError

MAX_JOB_SECONDS = 900


class WorkerDiedError(Exception):
    """A worker ended without an answer. The message says how."""


class Worker:
    """The parent's end."""

    def __init__(self) -> None:
        self.is_fresh = True
        self._stem: str | None = None
        self._process = start_service(__name__)

    def run(self, job: Callable[[], object]) -> Any:
        """Hand over one job and wait, or raise ``WorkerDiedError``."""
        with contextlib.suppress(SymsimError):  # most jobs need no temporary folder
            self._stem = scratch.new_stem()
        process, request = self._process, pickle.dumps((self._stem, job))
        assert process.stdin is not None
        assert process.stdout is not None
        started = time.monotonic()
        try:
            process.stdin.write(request)
            process.stdin.flush()
            result = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.close()
            if time.monotonic() - started >= MAX_JOB_SECONDS:
                self.is_fresh = True  # there is no point in trying again
                raise WorkerDiedError(f"took over the limit of {MAX_JOB_SECONDS} seconds") from None
            code = process.returncode
            how = f"signal {-code}" if code < 0 else f"status {code}"
            raise WorkerDiedError(f"crashed the process that read it ({how})") from None
        self.is_fresh = False
        return result

    def kill(self) -> None:
        """End the process at once. It is safe while another thread waits in ``run``."""
        self._process.kill()

    def close(self) -> None:
        """Let the process finish, or else end it. Remove what its last job left unpacked."""
        with contextlib.suppress(OSError), self._process as process:
            assert process.stdin is not None
            with contextlib.suppress(OSError):
                process.stdin.close()
            try:
                process.wait(5 if self._stem else 0)  # one that had no job has nothing to finish
            except subprocess.TimeoutExpired:
                process.kill()
        if self._stem:
            scratch.remove_leftovers(self._stem)


def _import_ahead() -> None:
    """Import what nearly every job needs, while the parent is still planning."""
    from symsim._formats.lief_adapter import import_lief
    from symsim._rules.catalogue import find_checks

    with contextlib.suppress(SymsimError):  # the first job reports it
        import_lief()
    find_checks("process")


def serve() -> None:
    """The worker's end: answer jobs until the parent closes the pipe."""
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the answers
    gc.set_threshold(100_000, 20, 100)  # the parsed files are many long-lived containers
    _import_ahead()
    while True:
        # faulthandler's watchdog is a C thread, so it fires even while native code spins.
        faulthandler.dump_traceback_later(IDLE_SECONDS, exit=True)
        try:
            stem, job = pickle.load(requests)
        except EOFError:
            gc.freeze()  # spares a walk over all that was parsed, on the way out
            return
        faulthandler.dump_traceback_later(MAX_JOB_SECONDS, exit=True)
        scratch.assign_stem(stem)
        pickle.dump(job(), answers)
        answers.flush()
