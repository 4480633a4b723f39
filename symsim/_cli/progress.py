"""A progress bar for scans, on a terminal only."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Yield a function that shows how many targets are done. The bar goes away at the end."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def start() -> Progress:
            from rich import console, progress

            columns = (
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
            )
            bar = progress.Progress(
                "checking", *columns, console=console.Console(stderr=True), transient=True
            )
            bar.add_task("")
            return stack.enter_context(bar)

        def show(done: int, total: int) -> None:
            if sys.stderr.isatty():
                start().update(start().task_ids[0], completed=done, total=total)

        yield show
