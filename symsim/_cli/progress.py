"""A line on standard error for each download."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from symsim._cli.output import complain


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
