"""Reads what a command writes to standard error, wherever the command cannot tell.

A file is read afterwards, and a pipe is relayed through another pipe. A terminal is left to the
command: in a stand-in for it, shells, pagers and curses would act on the wrong device.
"""

from __future__ import annotations

import contextlib
import os
import socket
import stat
import subprocess

from symsim._children import start_helper

MAX_BYTES = 256 << 10


class ErrorOutput:
    """``stdout`` and ``stderr`` are the descriptors to give the command; None means ours."""

    def __init__(self, module: str) -> None:
        self.stdout: int | None = None
        self.stderr: int | None = None
        self._relay: subprocess.Popen[bytes] | None = None
        self._start: int | None = None
        with contextlib.suppress(OSError):
            info = os.fstat(2)
            if stat.S_ISREG(info.st_mode):
                self._start = info.st_size
            elif stat.S_ISFIFO(info.st_mode) and os.name == "posix":
                self._start_relay(module)
                if os.path.samestat(info, os.fstat(1)):  # as after 2>&1, whose order must hold
                    self.stdout = self.stderr

    def _start_relay(self, module: str) -> None:
        self._control, theirs = socket.socketpair()
        reading, writing = os.pipe()
        with theirs, open(reading, "rb") as source:
            self._relay = start_helper(
                os.path.join(os.path.dirname(__file__), "relay.py"),
                module,
                str(MAX_BYTES),
                stdin=source,
                stdout=theirs,
                stderr=None,
            )
        self.stderr = writing

    def finish(self) -> bytes:
        """Return the end of the output, once the command has ended."""
        if self._relay and self.stderr is not None:
            os.close(self.stderr)
            with self._relay, self._control, self._control.makefile("rb") as stream:
                self._control.shutdown(socket.SHUT_WR)
                return stream.read()
        if self._start is not None:
            with contextlib.suppress(OSError), open("/proc/self/fd/2", "rb") as stream:
                stream.seek(max(self._start, os.fstat(2).st_size - MAX_BYTES))
                return stream.read(MAX_BYTES)
        return b""
