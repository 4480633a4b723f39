"""Turns a request to stop into an exception, so that workers and temporary files are cleaned up."""

from __future__ import annotations

import atexit
import contextlib
import os
import signal
from collections.abc import Iterator

_STOPPING = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class Stopped(KeyboardInterrupt):
    """A signal has asked the process to end. ``status`` is the shell's code for that."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.status = 128 + number


class FatalSignal:
    """Ends this process by the signal that ended the command of ``run``, as its parent expects.

    It acts at exit. Make it early, as what is registered first runs after all other clean-up.
    """

    def __init__(self) -> None:
        self.number = 0
        atexit.register(self.raise_again)

    def exit_status(self, status: int) -> int:
        """Note a negative status as a signal, and return what a shell would call it."""
        if status < 0 and os.name == "posix":
            self.number = -status
            return 128 - status
        return status

    def raise_again(self) -> None:
        if self.number:
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would replace the command's
            with contextlib.suppress(OSError):  # SIGKILL has no handler to reset
                signal.signal(self.number, signal.SIG_DFL)
            signal.raise_signal(self.number)


@contextlib.contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Raise ``Stopped`` on a signal. After the block only the clean-up is left, so ignore them.

    A signal that the parent has us ignore, as nohup does, stays ignored.
    """
    try:
        for number in _STOPPING:
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, _stop)
        yield
    finally:
        for number in _STOPPING:
            signal.signal(number, signal.SIG_IGN)


def _stop(number: int, _frame: object) -> None:
    raise Stopped(number)
