"""unused-acceptance. It is judged on the finished report, in ``_report``."""

from __future__ import annotations

from collections.abc import Sequence

from symsim._model.acceptance import Acceptance
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.phrases import count
from symsim._model.roles import roles
from symsim._rules.explanations import find_rule

RULE = find_rule("unused-acceptance")


def report_unused(entries: Sequence[Acceptance], source: str) -> Fault:
    """Return the note on entries that accept nothing."""
    verb = "accepts" if len(entries) == 1 else "accept"
    return Fault(
        rule=RULE.name,
        effect="harmless",
        message=f"{count(len(entries), 'entry', 'entries')} of {base_name(source)} {verb} nothing",
        files=roles(subject=source),
        evidence=tuple(f"{e} ({e.reason})" if e.reason else str(e) for e in entries),
        hints=(Hint.guess("remove what no other check needs, so that the fault cannot return"),),
    )
