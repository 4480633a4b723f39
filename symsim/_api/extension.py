"""``%load_ext symsim``: shows the diagnosis of a loader error beneath its traceback."""

from __future__ import annotations

import contextlib
from typing import Any

# A module that is simply not installed needs no second telling.
_PLAIN_RULES = ("missing-module", "unexplained-failure")


def load_ipython_extension(ipython: Any, /) -> None:
    """Diagnose each loader error in a cell, in the kernel's own state. ``%load_ext`` calls this."""
    if _after_cell not in ipython.events.callbacks["post_run_cell"]:
        ipython.events.register("post_run_cell", _after_cell)


def _after_cell(result: Any) -> None:
    error = getattr(result, "error_in_exec", None)
    if isinstance(error, Exception):
        # The cell has its own error to show, and neither a fault of ours nor Ctrl-C may add one.
        with contextlib.suppress(Exception, KeyboardInterrupt):
            _show(error)


def _show(error: Exception) -> None:
    import importlib

    from symsim._api.diagnose import diagnose_here, text_of
    from symsim._evidence.logs import read_failures

    text = text_of(error)
    weights = {failure.message.weight for failure in read_failures([text])}
    if weights:
        report = diagnose_here(text)
        if "sure" in weights or any(f.rule not in _PLAIN_RULES for f in report.findings):
            importlib.import_module("IPython.display").display(report)
