"""Turns a request to stop into an exception, so that workers and temporary files are cleaned up."""

from __future__ import annotations

import contextlib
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
