"""not-checked. It is judged on the finished report, in ``_report``."""

from __future__ import annotations

from symsim._model.faults import Fault
from symsim._model.findings import Skipped
from symsim._model.paths import base_name
from symsim._model.roles import roles
from symsim._rules.explanations import find_rule

RULE = find_rule("not-checked")


def report_unchecked(skipped: Skipped) -> Fault:
    """Return the fault by which the settings can accept that a file was not judged."""
    message = f"{base_name(skipped.path)} is not checked: {skipped.reason}"
    return Fault(rule=RULE.name, effect="risky", message=message, files=roles(subject=skipped.path))
