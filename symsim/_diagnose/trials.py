"""Tries each proposed change by simulating it. A fix must cure its fault, and add none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._diagnose.grouping import Group
from symsim._diagnose.subject import Subject
from symsim._model.advice import Advice, Hint, Proposal, Trial
from symsim._model.faults import Fault, faults_left, overlap
from symsim._model.settings import Settings
from symsim._rules.catalogue import LOAD_FAILURES

_MAX_FURTHER_CHANGES = 3


def try_advice(group: Group, advice: Sequence[Advice], settings: Settings) -> Fault:
    """Return a group's fault with its causes, and with the fixes that work or else guesses."""
    leading: list[Hint] = []
    others = list(group.fault.hints)
    trials = _Trials(group, settings)
    for each in advice:
        for hint in (*each.hints, *trials.outcome(each)):
            (leading if each.leads and hint.kind != "cause" else others).append(hint)
    if any(hint.kind != "note" for hint in leading):
        others = [hint for hint in others if hint.kind != "guess"]
    return attrs.evolve(group.fault, hints=()).with_hints((*leading, *others))


class _Trials:
    def __init__(self, group: Group, settings: Settings) -> None:
        self._subject = group.subject
        self._targets = [f for fault in group.faults for f in (fault, *fault.consequences)]
        # The cheap rules come first. The user's choice of rules must not let a bad fix pass.
        self._passes = (LOAD_FAILURES, Settings(runtimes=settings.runtimes))

    def outcome(self, advice: Advice) -> Iterator[Hint]:
        """Yield the first few proposals that work, or else what the advice has to say of that."""
        fixes: set[Hint] = set()
        failed = []
        for proposal in advice.proposals:
            trial = None if proposal.fix in fixes else self._try(proposal, _MAX_FURTHER_CHANGES)
            if trial and trial.left:
                failed.append(trial)
            elif trial:
                yield from (*trial.proposal.hints, trial.proposal.fix)
                fixes.update([proposal.fix] if proposal.fix.kind == "fix" else [])
                if len(fixes) == (advice.shown or self._subject.fixes_shown):
                    return
        if not fixes:
            yield from list(advice.review(failed) if advice.review else ()) or advice.otherwise

    def _try(self, proposal: Proposal, further: int) -> Trial | None:
        """Simulate a proposal. If it is a step on the way, look for a change that completes it."""
        changed = self._subject.changed(proposal.change)
        if changed is None:
            return None
        left = self._left_in(changed, proposal)
        if further and left and all(self._is_next_step(changed, fault) for fault in left):
            for more in (p for advice in changed.advise(left[:1]) for p in advice.proposals):
                trial = self._try(self._subject.combine(proposal, more), further - 1)
                if trial and not trial.left:
                    return trial
        return Trial(proposal, left)

    def _left_in(self, changed: Subject, proposal: Proposal) -> list[Fault]:
        targets = self._targets
        if proposal.symbols:
            targets = [attrs.evolve(target, symbols=proposal.symbols) for target in targets]
        for settings in self._passes:
            before, after = (
                list(map(s.weigh, s.judge(settings))) for s in (self._subject, changed)
            )
            if left := faults_left(targets, before, after):
                return left
        return []

    def _is_next_step(self, changed: Subject, fault: Fault) -> bool:
        """Tell a fault that a change has merely not reached from one that it has caused.

        It is another library of the same group, or belongs to a later stage, as a load does.
        """
        first, *others = self._targets
        if first.consequences or (fault.origin == first.origin and overlap(first, fault)):
            return False
        return changed.check_of(fault).is_late or any(overlap(o, fault) for o in others if o.names)
