"""Waits for a command, and sees to it that the command gets each signal exactly once.

The command is in symsim's process group, so it has already had a signal from the terminal or from
killpg. One that was sent to symsim alone must be passed on. The kernel does not tell the two apart,
so a third process in the group is asked whether it got the signal too.
"""

from __future__ import annotations

import contextlib
import os
import queue
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator

from symsim._children import owns_process, start_helper

_PASSED_ON = ("INT", "TERM", "HUP", "QUIT", "USR1", "USR2", "ALRM", "WINCH", "TSTP", "CONT", "ABRT")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.1  # seconds between looks at /proc
_ENDED = 0


class Waiter:
    """``received`` has the signals that came while the command ran."""

    def __init__(self) -> None:
        self.received: set[int] = set()
        self._news: queue.SimpleQueue[int] = queue.SimpleQueue()  # negative: the command stopped
        self._has_stopped = False  # until the news of the SIGCONT that ended the stop
        self._witness: subprocess.Popen[bytes] | None = None

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Catch the signals during the block. In a caller's process, only Ctrl-C is ours."""
        names: tuple[str, ...] = _PASSED_ON if owns_process() and os.name == "posix" else ("INT",)
        if threading.current_thread() is not threading.main_thread():
            names = ()
        with contextlib.ExitStack() as stack:
            if names and os.name == "posix":
                self._witness = stack.enter_context(_start_witness())
            for number in (getattr(signal, f"SIG{name}") for name in names):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                    handler = signal.signal(number, lambda number, _frame: self._news.put(number))
                    stack.callback(signal.signal, number, handler)
            yield

    def wait(self, child: subprocess.Popen[bytes], look: Callable[[], bool]) -> int:
        """Return the command's status. Meanwhile ``look`` is called, more often if it sees news."""
        threading.Thread(target=self._watch, args=[child], daemon=True).start()
        pause = _FIRST_PAUSE
        while True:
            try:
                news = self._news.get(timeout=pause)
            except queue.Empty:
                pause = _FIRST_PAUSE if look() else min(pause * 1.5, _LONGEST_PAUSE)
                continue
            if news == _ENDED:
                return child.wait()
            if news < 0:
                self._stop_too(-news)
                continue
            if self._has_stopped and news == signal.SIGTSTP:
                continue  # the news of the stop overtook that of the Ctrl-Z which caused it
            self._has_stopped = self._has_stopped and news != signal.SIGCONT
            self.received.add(news)
            if not self._has_reached_group(news):
                os.kill(child.pid, news)

    def _watch(self, child: subprocess.Popen[bytes]) -> None:
        """Report the command's stops and its end. It is not reaped, so its ID stays its own."""
        if not hasattr(os, "waitid"):
            child.wait()
        with contextlib.suppress(ChildProcessError):
            while child.returncode is None:
                change = os.waitid(os.P_PID, child.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
                if change is None or change.si_code != os.CLD_STOPPED:
                    break
                os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WNOHANG)
                self._news.put(-change.si_status)
        self._news.put(_ENDED)

    def _stop_too(self, number: int) -> None:
        """After Ctrl-Z, the shell waits for symsim to stop, which it does once the command has."""
        if owns_process() and signal.SIGTSTP in (number, *self.received):
            self.received.discard(signal.SIGTSTP)
            self._has_stopped = True
            handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, handler)

    def _has_reached_group(self, number: int) -> bool:
        witness = self._witness
        if not (witness and witness.stdin and witness.stdout):
            return True  # Windows gives Ctrl-C to all the processes of a console
        with contextlib.suppress(OSError):
            os.write(witness.stdin.fileno(), bytes([number]))
            return os.read(witness.stdout.fileno(), 1) == b"\1"
        return False


def _start_witness() -> subprocess.Popen[bytes]:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        script = os.path.join(os.path.dirname(__file__), "witness.py")
        return start_helper(script, start_new_session=False)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
