"""Judges a subject after a change."""

from __future__ import annotations

from collections.abc import Sequence

from symsim._diagnose.subject import Subject
from symsim._model.faults import Fault, faults_left
from symsim._model.settings import Settings
from symsim._rules.catalogue import LOAD_FAILURES


def alarms_left(
    subject: Subject, changed: Subject, targets: Sequence[Fault], settings: Settings
) -> list[Fault]:
    """Return the targets that a change has not cured, and the alarms that it has added."""
    # The cheap rules come first. The user's choice of rules must not let a bad fix pass.
    for rules in (LOAD_FAILURES, Settings(runtimes=settings.runtimes)):
        before, after = (list(map(each.weigh, each.judge(rules))) for each in (subject, changed))
        if left := faults_left(targets, before, after):
            return left
    return []
