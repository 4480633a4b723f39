"""What judging yields: plain data, which goes from worker to parent and on to the report."""

from __future__ import annotations

import attrs

from symsim._model.export_list import Comparison
from symsim._model.faults import Fault
from symsim._model.findings import Skipped


@attrs.define(kw_only=True)
class Outcome:
    """The result of a scenario, a task or a whole check.

    Attributes:
        faults: Those that the user wants, with their advice. They refer to no simulation.
        covered: The path of each file that a scenario has dealt with, by its real path.
        checked: The paths of those that a wanted rule applied to.
        assumptions: All that was taken for granted.
        guesses: The assumptions of the scenarios that have faults.
        rules: The rules that could have found something.
        artefacts: What gets a verdict of its own.
    """

    faults: list[Fault] = attrs.Factory(list)
    covered: dict[str, str] = attrs.Factory(dict)
    checked: list[str] = attrs.Factory(list)
    skipped: list[Skipped] = attrs.Factory(list)
    assumptions: list[str] = attrs.Factory(list)
    guesses: list[str] = attrs.Factory(list)
    rules: set[str] = attrs.Factory(set)
    artefacts: list[str] = attrs.Factory(list)
    comparisons: list[Comparison] = attrs.Factory(list)

    def add(self, other: Outcome) -> None:
        self.faults += other.faults
        self.covered |= other.covered
        self.checked += other.checked
        self.skipped += other.skipped
        self.assumptions += other.assumptions
        self.guesses += other.guesses
        self.rules |= other.rules
        self.comparisons += other.comparisons
