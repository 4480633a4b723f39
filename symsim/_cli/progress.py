"""Progress on standard error: a bar for scans, and a line for each download."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from symsim._cli.output import complain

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


@contextlib.contextmanager
def logging_progress(wanted: bool) -> Iterator[None]:
    """Print what the library logs meanwhile."""
    if not wanted:
        yield
        return
    import logging

    class Lines(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            complain(f"symsim: {record.getMessage()}")

    logger, handler = logging.getLogger("symsim"), Lines()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
