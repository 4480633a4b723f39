"""Tries each proposed change by simulating it. A fix must cure its fault, and add none."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence

import attrs

from symsim._judge.advice import advise
from symsim._judge.changes import alarms_left, changed, combine
from symsim._judge.groups import Group
from symsim._model.advice import Advice, Proposal, Suspect, Trial
from symsim._model.faults import Fault, overlap
from symsim._model.hints import RELEASES, Hint
from symsim._model.phrases import listing
from symsim._model.settings import Settings
from symsim._plan.scenario import Scenario

_MAX_FURTHER_CHANGES = 3


def try_all(advice: Mapping[Group, Sequence[Advice]], settings: Settings) -> dict[Group, Fault]:
    """Try the advice on each group."""
    with contextlib.ExitStack() as stack:
        if settings.try_releases:
            from symsim._judge.releases.advice import sharing_downloads

            settings = copy.copy(settings)  # jobs on several threads may have been given one
            stack.enter_context(sharing_downloads(settings))
        return {group: _try_advice(group, given, settings) for group, given in advice.items()}


def _try_advice(group: Group, advice: Sequence[Advice], settings: Settings) -> Fault:
    """Return a group's fault with its causes, and with the fixes that work or else guesses."""
    leading: list[Hint] = []
    others = list(group.fault.hints)
    trials = _Trials(group, settings)
    for each in advice:
        for hint in (*each.hints, *trials.outcome(each)):
            (leading if each.leads else others).append(hint)
    if any(hint.kind in ("fix", "guess") for hint in leading):
        others = [hint for hint in others if hint.kind != "guess"]
    hints = [*leading, *others]
    suspects = [suspect for each in advice for suspect in each.suspects]
    found = trials.of_releases(suspects, is_cured=any(hint.kind == "fix" for hint in hints))
    if any(hint.kind == "fix" for hint in found):
        hints = [hint for hint in hints if hint.kind != "guess"]
    hints = [*found, *hints]
    if group.scenario.is_doubtful:
        hints = list(map(_as_probable, hints))
    return attrs.evolve(group.fault, hints=()).with_hints(hints)


def _as_probable(hint: Hint) -> Hint:
    if hint.kind == "cause":
        return attrs.evolve(hint, text=f"probably {hint.text}")
    return attrs.evolve(hint, kind="guess") if hint.kind == "fix" else hint


class _Trials:
    def __init__(self, group: Group, settings: Settings) -> None:
        self._scenario = group.scenario
        self._fixes_shown = 2 if group.scenario.simulation else 1  # for each piece of advice
        self._targets = [f for fault in group.faults for f in (fault, *fault.consequences)]
        self._settings = settings

    def of_releases(self, suspects: Sequence[Suspect], *, is_cured: bool) -> list[Hint]:
        """Try other releases of some packages if that is asked for, or else say that it can be."""
        # With one package and a cure at hand, the trouble lies outside the packages.
        if not suspects or self._scenario.simulation is None or (is_cured and not suspects[1:]):
            return []
        if self._settings.try_releases:
            from symsim._judge.releases.advice import try_releases

            return try_releases(self._scenario, self._targets, suspects, self._settings)
        names = listing((each.name for each in suspects), 3)
        text = f"--try-releases fetches other releases of {names}, and finds the pins that load"
        return [] if is_cured else [Hint.note(text, topic=RELEASES)]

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
                if len(fixes) == (advice.shown or self._fixes_shown):
                    return
        if not fixes:
            yield from list(advice.review(failed) if advice.review else ()) or advice.otherwise

    def _try(self, proposal: Proposal, further: int) -> Trial | None:
        """Simulate a proposal. If it is a step on the way, look for a change that completes it."""
        after = changed(self._scenario, proposal.change)
        if after is None:
            return None
        left = self._left_in(after, proposal)
        if further and left and all(self._is_next_step(after, fault) for fault in left):
            for more in (p for advice in advise(after, left[:1]) for p in advice.proposals):
                trial = self._try(combine(self._scenario, proposal, more), further - 1)
                if trial and not trial.left:
                    return trial
        return Trial(proposal, left)

    def _left_in(self, after: Scenario, proposal: Proposal) -> list[Fault]:
        targets = self._targets
        if proposal.symbols:
            targets = [attrs.evolve(target, symbols=proposal.symbols) for target in targets]
        return alarms_left(self._scenario, after, targets, self._settings)

    def _is_next_step(self, after: Scenario, fault: Fault) -> bool:
        """Tell a fault that a change has merely not reached from one that it has caused.

        It is another library of the same group, or belongs to a later stage, as a load does.
        """
        first, *others = self._targets
        if first.consequences or (fault.origin == first.origin and overlap(first, fault)):
            return False
        return after.checks[fault.origin].is_late or any(
            overlap(o, fault) for o in others if o.names
        )
