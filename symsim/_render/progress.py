"""Shows how far long work has come, on a terminal or in a notebook. It goes away at the end."""

from __future__ import annotations

import contextlib
import shutil
import sys
import time
from collections.abc import Callable, Iterator

from symsim._children import owns_process

_QUIET_SECONDS = 1.0  # in someone else's program, shorter work shows nothing
_SECONDS_BETWEEN = 0.2
_WIDTH = 30


@contextlib.contextmanager
def progress_bar(verb: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes the number of tasks that are done, and of all."""
    due = time.monotonic() + (0 if owns_process() else _QUIET_SECONDS)
    is_watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    line = ""

    def show(done: int, total: int) -> None:
        nonlocal due, line
        if is_watched and time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN
            line = f"{verb} [{'#' * (_WIDTH * done // total):<{_WIDTH}}] {done:,} of {total:,}"
            if len(line) >= shutil.get_terminal_size().columns:  # a wrapped line cannot be erased
                line = f"{verb} {100 * done // total}%"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
