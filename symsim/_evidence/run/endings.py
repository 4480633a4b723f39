"""Learns how processes end that are not our own children. Linux tells that since 6.15."""

from __future__ import annotations

import contextlib
import os
import struct

_PIDFD_GET_INFO, _PIDFD_INFO_EXIT = 0xC040FF0B, 1 << 3
_INFO = struct.Struct("=Q52xi")  # of struct pidfd_info: the mask, and the wait status
_MAX_WATCHED = 256
_SWEEP_EVERY = 32


class Endings:
    """``statuses`` has each exit status by process ID, negative for a signal."""

    def __init__(self) -> None:
        self.statuses: dict[int, int] = {}
        self._watched: dict[int, int] = {}

    def watch(self, pid: int) -> None:
        if len(self._watched) % _SWEEP_EVERY == 0:
            self._sweep()
        if pid not in self._watched and len(self._watched) < _MAX_WATCHED:
            with contextlib.suppress(OSError, AttributeError):  # a Python may be built without it
                self._watched[pid] = os.pidfd_open(pid)

    def close(self) -> None:
        self._sweep()
        while self._watched:
            os.close(self._watched.popitem()[1])

    def _sweep(self) -> None:
        import fcntl

        for pid, descriptor in list(self._watched.items()):
            with contextlib.suppress(OSError):
                asked = _INFO.pack(_PIDFD_INFO_EXIT, 0)
                mask, status = _INFO.unpack(fcntl.ioctl(descriptor, _PIDFD_GET_INFO, asked))
                if not mask & _PIDFD_INFO_EXIT:
                    continue  # it is still running
                self.statuses[pid] = os.waitstatus_to_exitcode(status)
            os.close(self._watched.pop(pid))
