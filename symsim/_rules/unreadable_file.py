"""unreadable-file: one of several targets could not be judged."""

from __future__ import annotations

from symsim._model.findings import Finding
from symsim._model.linkmap import base_name
from symsim._rules.rule import Rule

RULE = Rule(
    name="unreadable-file",
    summary="one of several targets could not be read",
    explanation="""\
A file in a scan is truncated, corrupt, over one of symsim's limits, or not readable by this user,
so nothing is known about it. The other files are judged as usual.

A single file that cannot be read is no finding: the command stops with exit status 2, and the
library raises SymsimError.
""",
)


def unreadable(path: str, cause: str) -> Finding:
    """Return the finding for a target that could not be judged."""
    message = f"{base_name(path)} cannot be checked: {cause}"
    return Finding(rule=RULE.name, severity="error", message=message, paths=(path,))
