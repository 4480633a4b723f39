"""Diagnoses any subject: a process, an import, a link, a Windows build or a library's exports."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import attrs

from symsim._diagnose.grouping import Group, group_by_cause
from symsim._diagnose.subject import Subject
from symsim._diagnose.trials import try_all
from symsim._diagnose.windows import trace_to_dlls, without_downgrades
from symsim._model.acceptance import UNUSED_RULE, Acceptance, find_acceptances
from symsim._model.advice import Advice
from symsim._model.faults import Fault
from symsim._model.findings import Ledger, Report, Skipped, make_finding, make_report
from symsim._model.settings import Settings

_ADVISED_IN_A_GROUP = 4


def diagnose(
    subjects: Sequence[Subject], settings: Settings, assumptions: Iterable[str] = ()
) -> Report:
    """Return one report on some subjects, with one finding for each cause."""
    judged = {subject: subject.judge(settings) for subject in subjects}
    weighed = {
        subject: trace_to_dlls(subject, list(map(subject.weigh, faults)), settings)
        for subject, faults in judged.items()
    }
    groups = group_by_cause(weighed)
    wanted = [group for group in groups if settings.keeps(group.fault)]
    accepting = {group: find_acceptances(settings.accepted, group.fault) for group in wanted}
    shown = [group for group in wanted if not accepting[group]]
    advice = {group: _advise(group) for group in _worth_advice(shown)}
    tried = try_all(advice, settings)
    faults = [group.subject.present(tried.get(group, group.fault)) for group in shown]
    said = [*assumptions, *_assumptions(subjects, groups)]
    said += (line for subject in subjects for line in subject.unchecked(settings))
    ledger = _make_ledger(subjects, accepting, settings)
    return make_report(map(make_finding, faults), said, *_account(subjects, settings), ledger)


def _make_ledger(
    subjects: Sequence[Subject], accepting: Mapping[Group, Sequence[Acceptance]], settings: Settings
) -> Ledger:
    """An entry for a rule that was not judged, as one for another command, is not unused."""

    def is_judged(rule: str) -> bool:
        only = Settings(select=(rule,))
        is_found = any(group.fault.rule == rule for group in accepting)
        return is_found or (settings.wants(rule) and any(s.has_rule_for(only) for s in subjects))

    rules = {entry.rule for entry in settings.accepted}
    judged = {rule for rule in rules if rule is None or is_judged(rule)}
    return Ledger(
        source=settings.source,
        fail_on=settings.fail_on,
        entries=tuple(entry for entry in settings.accepted if entry.rule in judged),
        used=frozenset(entry for entries in accepting.values() for entry in entries),
        accepted=tuple(
            (make_finding(group.subject.present(group.fault)), entries[0].reason)
            for group, entries in accepting.items()
            if entries
        ),
        tells_unused=settings.wants(UNUSED_RULE),
    )


def _worth_advice(groups: Sequence[Group]) -> Iterable[Group]:
    advised = Counter[Subject]()
    for group in sorted(groups, key=lambda group: not group.fault.is_alarm):
        advised[group.subject] += 1
        if advised[group.subject] <= group.subject.max_advised:
            yield group


def _advise(group: Group) -> list[Advice]:
    """Return the advice on a group's first fault, and any other cause that the next few have."""
    advice = [
        without_downgrades(group.subject, group.faults[0], each)
        for each in group.subject.advise(group.faults)
    ]
    given = (*group.fault.hints, *(hint for each in advice for hint in each.hints))
    topics = {hint.topic or hint for hint in given}
    for subject, fault in group.members[1:_ADVISED_IN_A_GROUP] if group.has_variety else ():
        for hint in (hint for each in subject.advise([fault]) for hint in each.hints):
            if hint.kind == "cause" and (hint.topic or hint) not in topics:
                topics.add(hint.topic or hint)
                advice.append(Advice(hints=(attrs.evolve(hint, details=()),)))
    return advice


def _assumptions(subjects: Sequence[Subject], groups: Sequence[Group]) -> Iterable[str]:
    faults: dict[Subject, list[Fault]] = {subject: [] for subject in subjects}
    for group in groups:
        faults[group.subject].append(group.fault)
    for subject in subjects:
        yield from (*subject.assumed, *subject.assumptions(faults[subject]))


def _account(subjects: Sequence[Subject], settings: Settings) -> tuple[list[str], list[Skipped]]:
    checked: list[str] = []
    skipped = [each for subject in subjects for each in subject.skipped]
    for subject in subjects:
        if subject.has_rule_for(settings):
            checked += subject.judged.values()
        else:
            reason = f"no rule that applies to it is chosen ({settings.filters})"
            skipped += [Skipped(path, reason) for path in subject.judged.values()]
    return checked, skipped
