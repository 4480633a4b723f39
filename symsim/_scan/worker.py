"""A worker process, seen from both ends of its pipes.

It is a fresh interpreter that never imports the caller's ``__main__``, so it works from a notebook
and from a script with no guard. It keeps what it has parsed from one job to the next.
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

from symsim._children import child_environment
from symsim._fs import scratch
from symsim._model.errors import SymsimError
from symsim._scan.guard import run_guarded
from symsim._scan.jobs import Job, Outcome

MAX_JOB_SECONDS = 900
_IDLE_SECONDS = 60  # a notebook's next call may reuse it; after that, its memory is given back
_START = "import sys; sys.path[:] = sys.argv[1:]; from symsim._scan.worker import serve; serve()"


class WorkerDiedError(Exception):
    """A worker ended without an answer. The message says how."""


class Worker:
    """The parent's end."""

    def __init__(self) -> None:
        self.is_fresh = True
        self._stem: str | None = None
        flags = "-IB" if sys.dont_write_bytecode else "-I"  # -I ignores the variable that says so
        self._process = subprocess.Popen(
            [sys.executable, flags, "-c", _START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_environment(),
            start_new_session=True,  # Ctrl-C goes to the parent, which stops its workers
        )

    def run(self, job: Job) -> Outcome | SymsimError:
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
            result: Outcome | SymsimError = pickle.load(process.stdout)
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
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
        if self._stem:
            scratch.remove_leftovers(self._stem)


def serve() -> None:
    """The worker's end: answer jobs until the parent closes the pipe."""
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the answers
    gc.set_threshold(100_000, 20, 100)  # the parsed files are many long-lived containers
    while True:
        # faulthandler's watchdog is a C thread, so it fires even while native code spins.
        faulthandler.dump_traceback_later(_IDLE_SECONDS, exit=True)
        try:
            stem, job = pickle.load(requests)
        except EOFError:
            gc.freeze()  # spares a walk over all that was parsed, on the way out
            return
        faulthandler.dump_traceback_later(MAX_JOB_SECONDS, exit=True)
        scratch.assign_stem(stem)
        pickle.dump(run_guarded(job), answers)
        answers.flush()
