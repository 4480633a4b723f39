"""What the driver needs to know of the thing that it diagnoses."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import ClassVar, Self

import attrs

from symsim._model.advice import Advice, Proposal
from symsim._model.errors import SymsimError
from symsim._model.faults import Fault
from symsim._model.findings import Skipped
from symsim._model.settings import Settings
from symsim._rules.catalogue import find_checks, is_for, run_checks
from symsim._rules.rule import Check


class Subject:
    """Some facts, and the folders of ``_rules`` whose checks judge them.

    A subclass says how tolerant the program is, and how to simulate a change.
    """

    fixes_shown: ClassVar[int] = 1  # for each piece of advice
    max_advised: ClassVar[int] = 50  # advice reads many files, and its fixes are simulated

    def __init__(self, folders: Sequence[str], *facts: object) -> None:
        self._checks = find_checks(*folders)
        self._facts = facts
        self.assumed: list[str] = []  # what was taken for granted in setting it up
        self.judged: dict[str, str] = {}  # the path of each file, by its real path
        self.skipped: list[Skipped] = []
        self._trials: dict[Hashable, Subject | None] = {}

    def assuming(self, lines: Iterable[str]) -> Self:
        self.assumed += lines
        return self

    def judge(self, settings: Settings) -> list[Fault]:
        """Return what the rules find."""
        return run_checks(self._checks.values(), self._facts, settings)

    def has_rule_for(self, settings: Settings) -> bool:
        """Tell whether the user's choice leaves any rule that could find something here."""
        checks = (c for c in self._checks.values() if any(is_for(c, each) for each in self._facts))
        rules = [rule for check in checks for rule in check.rules]
        return any(map(settings.wants, rules)) or "unreadable-file" in settings.select

    def weigh(self, fault: Fault) -> Fault:
        """Return a fault with the program's tolerance of it."""
        return fault

    def trace(self, faults: Sequence[Fault]) -> Sequence[Fault]:
        """Leave out the faults that only follow from others, and add the causes that they share."""
        return faults

    def check_of(self, fault: Fault) -> Check:
        return self._checks[fault.origin]

    def advise(self, group: Sequence[Fault]) -> Iterable[Advice]:
        """Return the advice on the first of some faults that have one cause."""
        check = self.check_of(group[0])
        facts = next(each for each in self._facts if isinstance(each, check.facts))
        return check.advise(facts, group[0]) if check.advise else ()

    def changed(self, change: object) -> Subject | None:
        """Return the subject after a proposed change; None if that cannot be simulated."""
        key = self._identify(change)
        if key not in self._trials:
            try:
                self._trials[key] = self._simulate(change)
            except SymsimError:
                self._trials[key] = None
        return self._trials[key]

    def combine(self, first: Proposal, second: Proposal) -> Proposal:
        """Return one proposal for a change and a further one that was made on top of it."""
        text, files = f"{first.fix.text}, and {second.fix.text}", first.fix.files + second.fix.files
        fix = attrs.evolve(second.fix, text=text, files=files)
        return attrs.evolve(first, fix=fix, change=second.change)

    def present(self, fault: Fault) -> Fault:
        """Return a fault with its paths as the user should see them."""
        return fault

    def assumptions(self, faults: Sequence[Fault]) -> Iterable[str]:
        """Return what was not checked. ``faults`` has one for each cause, wanted or not."""
        return ()

    def unchecked(self, settings: Settings) -> Iterable[str]:
        """Yield what the wanted checks could not look at."""
        for check in self._checks.values():
            if check.unchecked and any(map(settings.wants, check.rules)):
                for each in self._facts:
                    yield from check.unchecked(each, settings) if is_for(check, each) else ()

    def _identify(self, change: object) -> Hashable:
        return change

    def _simulate(self, change: object) -> Subject | None:
        return None
