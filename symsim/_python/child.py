"""The child process that follows Python source. This module is light, so it can start early."""

from __future__ import annotations

import atexit
import contextlib
import os
import subprocess
import threading
from multiprocessing.connection import Pipe

from symsim._children import has_spare_core, start_service


class Child:
    """The parent's end of it."""

    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = start_service(
                "symsim._python.parallel", stdin=theirs.fileno(), stdout=subprocess.DEVNULL
            )
        self._parent = os.getpid()
        atexit.register(self.end)

    @property
    def is_ours(self) -> bool:
        """False in a fork of its parent, which must not share it."""
        return self._parent == os.getpid()

    def end(self) -> None:
        """Leave no process behind, not even a zombie: a container may have no init to reap it."""
        atexit.unregister(self.end)
        self.connection.close()
        if self.is_ours:
            self.process.kill()
            self.process.wait()


waiting: list[Child] = []  # the one that waits for a script, if any


def prepare_child() -> bool:
    """Have a child wait for a script. Return False if this thread or machine can use none."""
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and os.name == "posix" and has_spare_core()):
        return False
    if waiting and not (waiting[0].is_ours and waiting[0].process.poll() is None):
        waiting.pop().end()
    with contextlib.suppress(OSError):
        waiting[:] = waiting or [Child()]
    return bool(waiting)
