"""Keeps one child process for the names that could exhaust a demangler, and replaces it at need."""

from __future__ import annotations

import atexit
import contextlib
import os
import subprocess
import sys
import threading
import time
from collections import deque

from symsim._children import start_helper
from symsim._demangle import backends

_FAILURES_BORNE = 8
_REST_SECONDS = 120

_failures: deque[float] = deque(maxlen=_FAILURES_BORNE)
_lock = threading.Lock()
_children: dict[int, subprocess.Popen[bytes]] = {}  # by parent, as a fork must not share the pipes


def demangle_in_child(name: str) -> str:
    """Return the child's answer, or the name itself if the child dies of it.

    Each crafted name costs up to a second, and a file can hold thousands. So after a few, this
    raises ``TimeoutError`` for a while, and risky names stay raw.
    """
    with _lock:
        if len(_failures) == _FAILURES_BORNE and time.monotonic() < _failures[0] + _REST_SECONDS:
            raise TimeoutError
        answer = _ask(name)
        if not answer:
            _failures.append(time.monotonic())
            return name
        return answer.decode(errors="replace")


def _ask(name: str) -> bytes:
    answer = b""
    try:
        child = _children.get(os.getpid()) or _start()
        assert child.stdin is not None
        assert child.stdout is not None
        child.stdin.write(name.encode() + b"\n")
        child.stdin.flush()
        answer = child.stdout.readline()
    except OSError:
        pass
    finally:
        if not answer.endswith(b"\n"):  # also on Ctrl-C, which would leave an answer unread
            _stop()
    return answer[:-1] if answer.endswith(b"\n") else b""


def _start() -> subprocess.Popen[bytes]:
    search_path = [entry for entry in sys.path if os.path.isabs(entry)]
    child = _children[os.getpid()] = start_helper(backends.__file__, *search_path)
    return child


@atexit.register
def _stop() -> None:
    child = _children.pop(os.getpid(), None)
    if child is not None:
        with contextlib.suppress(OSError), child:
            child.kill()
