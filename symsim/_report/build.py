"""``build_report``: the one place that accepts, counts, gives the verdict and makes findings."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._judge.outcome import Outcome
from symsim._model.errors import SymsimError
from symsim._model.faults import SEVERITIES, Fault
from symsim._model.findings import About, Details, Report, Skipped, make_finding
from symsim._model.paths import base_name
from symsim._model.phrases import count, listing
from symsim._model.secrets import redact
from symsim._model.settings import Settings
from symsim._report.grouping import join_by_cause, join_by_remedy, with_one_install_command
from symsim._report.repeats import without_repeats
from symsim._report.suppressions import Suppressions
from symsim._report.telling import mark_causes, tell_once
from symsim._report.verdicts import flag_unjudged, verdict_of, verdicts_by_artefact
from symsim._rules.files.not_checked import report_unchecked


def build_report(outcome: Outcome, settings: Settings, about: About) -> Report:
    """Return the report for the user. One that rests on nothing would pass, and so raises."""
    suppressions = Suppressions(settings)
    faults = _one_for_each_cause(list(map(settings.graded, outcome.faults)), suppressions)
    skipped, unchecked = _settle_skipped(flag_unjudged(outcome), suppressions)
    if not (outcome.checked or faults or unchecked or suppressions.accepted):
        raise SymsimError(f"nothing could be checked: {_describe(skipped) or 'no file was found'}")
    unused = suppressions.report_unused(outcome.rules | {fault.rule for fault in outcome.faults})
    raised = (f for f in unchecked if f.rule in dict(settings.severities) and settings.keeps(f))
    faults += map(settings.graded, (*unused, *raised))
    faults.sort(key=lambda fault: SEVERITIES.index(fault.severity))
    faults = mark_causes(list(map(_without_secrets, faults)))
    assumptions = (*suppressions.describe(), *_other_platforms(skipped), *outcome.assumptions)
    return Report(
        verdict=verdict_of(faults, skipped, settings),
        findings=tuple(map(make_finding, faults)),
        assumptions=tuple(dict.fromkeys(map(redact, assumptions))),
        checked=tuple(dict.fromkeys(outcome.checked)),
        skipped=tuple(skipped),
        details=Details(
            about=about,
            filters=settings.filters,
            source=settings.source,
            fail_on=settings.fail_on,
            accepted=tuple(
                (make_finding(_without_secrets(fault)), reason)
                for fault, reason in suppressions.accepted
            ),
            unchecked=tuple(map(make_finding, unchecked)),
            guesses=tuple(dict.fromkeys(map(redact, outcome.guesses if faults else ()))),
            told=tuple(map(make_finding, tell_once(faults))),
            comparisons=tuple(outcome.comparisons),
            verdicts=verdicts_by_artefact(outcome.artefacts, faults, skipped, settings),
        ),
    )


def _one_for_each_cause(faults: Sequence[Fault], suppressions: Suppressions) -> list[Fault]:
    """A key is that of a fault as it is joined, so the settings are asked after each joining."""
    faults = suppressions.by_pattern(faults)
    faults = without_repeats(join_by_cause(faults), [fault for fault, _ in suppressions.accepted])
    faults = suppressions.by_key(join_by_remedy(suppressions.by_key(faults)))
    return with_one_install_command(faults)


def _settle_skipped(
    given: Sequence[Skipped], suppressions: Suppressions
) -> tuple[list[Skipped], list[Fault]]:
    """Return the skipped files, and a fault for each that still makes the report incomplete."""
    skipped, unchecked = [], []
    for each in given:
        each = attrs.evolve(each, path=redact(each.path), reason=redact(each.reason))
        if each.incomplete:
            fault = report_unchecked(each)
            is_wanted = fault.rule not in suppressions.settings.ignore
            left = suppressions.by_key(suppressions.by_pattern([fault])) if is_wanted else []
            each = attrs.evolve(each, incomplete=bool(left))
            unchecked += left
        skipped.append(each)
    return skipped, unchecked


def _without_secrets(fault: Fault) -> Fault:
    """A command with stars in place of a secret would not work, so only its text is kept."""
    hints = (
        hint
        if all(redact(word) == word for word in hint.command or ())
        else attrs.evolve(hint, command=None)
        for hint in fault.hints
    )
    parts = tuple(map(_without_secrets, fault.parts))
    return attrs.evolve(fault, hints=tuple(hints), parts=parts).respell(redact)


def _other_platforms(skipped: Sequence[Skipped]) -> list[str]:
    names = [base_name(s.path) for s in skipped if s._other_platform and not s.incomplete]
    line = f"{count(len(names), 'file')} for other platforms can be left aside"
    return [f"{line}: {listing(dict.fromkeys(names))}"] if names else []


def _describe(skipped: Sequence[Skipped]) -> str:
    paths: dict[str, list[str]] = {}
    for each in skipped:
        paths.setdefault(each.reason, []).append(each.path)
    return listing((f"{listing(paths[reason], 2)}: {reason}" for reason in paths), 3)
