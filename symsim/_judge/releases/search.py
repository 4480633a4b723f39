"""Searches for the fewest pins that cure a fault, by simulating each choice.

For each package in turn come its releases alone, then with the packages that they require, then
with a cure for the fault that they uncover. Pins that break a requirement come last of all.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence

import attrs

from symsim._judge.releases.candidates import order_releases, order_suspects
from symsim._judge.releases.pins import Changer, Conflict, Pins
from symsim._judge.releases.trial import PinOutcome, ReleaseTrials
from symsim._model.advice import Suspect
from symsim._model.faults import Fault, overlap
from symsim._packages.index import Release, log
from symsim._packages.installers import FetchError
from symsim._packages.requirements import satisfies

MAX_SIMULATIONS = 20
_SIMULATED_OF_ONE = 8
_CONSIDERED_OF_ONE = 30  # each costs a request for its requirements
_SECOND_CHOICES = 3
_MAX_PINS = 5
_LARGE = 100 << 20  # a package of this size is changed only if nothing else then has to be


@attrs.frozen(kw_only=True)
class Cure:
    """Pins that load, with the requirements that they break."""

    pins: Pins
    conflicts: Sequence[Conflict]
    outcome: PinOutcome


class PinSearch:
    """``tried`` are the pins that were simulated, and ``problems`` what could not be fetched."""

    def __init__(self, changer: Changer, trials: ReleaseTrials) -> None:
        self._changer, self._trials = changer, trials
        self.tried: list[Pins] = []
        self.ruled_out: dict[Release, None] = {}
        self.problems: dict[str, None] = {}

    @property
    def is_exhausted(self) -> bool:
        return len(self.tried) >= MAX_SIMULATIONS

    def run(
        self, targets: Sequence[Fault], suspects: Sequence[Suspect], earlier: Sequence[Pins]
    ) -> Cure | None:
        """Cure some faults, and if possible the scenario's other errors too, with one command."""
        names = {each.name for each in suspects}
        known = (pins for pins in earlier if names & {pin.name for pin in pins})
        cure = next(filter(None, (self._as_cure(pins, targets, names) for pins in known)), None)
        cure = cure or next(self._cures((), targets, targets, suspects), None)
        if cure:
            for error in cure.outcome.errors[:_SECOND_CHOICES]:
                if cure and any(overlap(error, each) for each in cure.outcome.errors):
                    more = self._cures(
                        cure.pins, [*targets, error], [error], cure.outcome.suspects(error)
                    )
                    if better := next(more, None):
                        cure, targets = better, [*targets, error]
        return cure

    def _cures(
        self,
        pins: Pins,
        targets: Sequence[Fault],
        focus: Sequence[Fault],
        suspects: Sequence[Suspect],
    ) -> Iterator[Cure]:
        """Yield the ways to add to some pins that cure the targets, by changing the suspects."""
        names = {each.name for each in suspects} | {pin.name for pin in pins}
        free = [each for each in suspects if each.name not in {pin.name for pin in pins}]
        steps: list[tuple[Pins, PinOutcome]] = []
        conflicting: list[list[Pins]] = []
        for suspect in order_suspects(free, self._changer.installation.distributions):
            conflicting.append([])
            choices = self._choices(pins, suspect, names, conflicting[-1])
            own = []
            for choice in itertools.islice(choices, _SIMULATED_OF_ONE * (len(pins) < _MAX_PINS)):
                if (outcome := self._try(choice, targets)) is None:
                    continue
                if not outcome.left:
                    yield Cure(
                        pins=choice, conflicts=self._conflicts(choice, names), outcome=outcome
                    )
                elif not any(overlap(old, new) for old in focus for new in outcome.left):
                    own.append((choice, outcome))
            for choice, outcome in own[:_SECOND_CHOICES]:
                others = [s for s in outcome.suspects(outcome.left[0]) if s.name not in names]
                yield from self._cures(choice, targets, outcome.left[:1], others)
            steps += own[:_SECOND_CHOICES]
        for choice, outcome in steps:
            others = [s for s in outcome.suspects(outcome.left[0]) if s.name in names]
            yield from self._cures(choice, targets, outcome.left[:1], others)
        for choice in (each for group in conflicting for each in group[:_SECOND_CHOICES]):
            if cure := self._as_cure(choice, targets, names):
                yield cure

    def _choices(
        self, pins: Pins, suspect: Suspect, names: set[str], conflicting: list[Pins]
    ) -> Iterator[Pins]:
        """Yield the pins with each release of a package that all requirements allow."""
        changer, incomplete = self._changer, []
        old = changer.installed(suspect.name)
        releases = changer.releases(suspect.name)
        ordered = order_releases(releases, old, upwards=suspect.is_too_old)
        if old and not self._trials.suits(old):  # the same release may have a wheel that does
            ordered[:0] = [each for each in releases if str(each.version) == old.version]
        budget = _CONSIDERED_OF_ONE
        for choice in ((*pins, release) for release in ordered):
            if self.is_exhausted or not budget:
                break
            with self._noting_problems():
                is_allowed = not any(changer.objections(choice))
                budget -= is_allowed
                wanted = next(changer.wants(choice, names), None) if is_allowed else None
                if is_allowed and wanted is None:
                    yield choice
                    continue
                if wanted:
                    log.info("%s", wanted)
                self.ruled_out[choice[-1]] = None
                if is_allowed:
                    incomplete.append(choice)
                conflicting += [] if old and old.size > _LARGE else [choice]
        completed = (self._complete(choice, names) for choice in incomplete[:_SIMULATED_OF_ONE])
        yield from itertools.islice(filter(None, completed), _SECOND_CHOICES)

    def _complete(self, pins: Pins, involved: set[str]) -> Pins | None:
        """Add the releases that some pins require, if that leaves the fault's other side alone."""
        changer = self._changer
        with self._noting_problems():
            while conflict := next(changer.wants(pins, involved), None):
                old, specifier = changer.installed(conflict.name), conflict.requirement.specifier
                is_fixed = conflict.name in {*involved, *(pin.name for pin in pins)}
                if is_fixed or len(pins) >= _MAX_PINS or (old and old.size > _LARGE):
                    return None
                releases = changer.releases(conflict.name)
                ordered = order_releases(releases, old, upwards=None)
                fitting = ((*pins, r) for r in ordered if satisfies(str(r.version), specifier))
                if not (found := next((p for p in fitting if not any(changer.objections(p))), ())):
                    return None
                pins = found
            return pins
        return None

    def _as_cure(self, pins: Pins, targets: Sequence[Fault], names: set[str]) -> Cure | None:
        outcome = self._try(pins, targets)
        if outcome is None or outcome.left:
            return None
        return Cure(pins=pins, conflicts=self._conflicts(pins, names), outcome=outcome)

    def _conflicts(self, pins: Pins, names: set[str]) -> list[Conflict]:
        with self._noting_problems():
            return [*self._changer.objections(pins), *self._changer.wants(pins, names)]
        return list(self._changer.objections(pins))

    def _try(self, pins: Pins, targets: Sequence[Fault]) -> PinOutcome | None:
        if self.is_exhausted:
            return None
        with self._noting_problems():
            outcome = self._trials.run(pins, targets)
            self.tried.append(pins)
            self.ruled_out.pop(pins[-1], None)
            left = outcome.left[0].message if outcome and outcome.left else "loads"
            verdict = left if outcome else "a module is then missing"
            log.info("%s: %s", " with ".join(map(str, pins)), verdict)
            return outcome
        return None

    @contextlib.contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except FetchError as error:
            self.problems[str(error)] = None
