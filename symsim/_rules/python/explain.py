"""Adds to the loader's hints what the packages and the source have to say."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._model.findings import CAUSE, FIX, GUESS, NOTE, Finding, add_hints
from symsim._model.settings import Settings
from symsim._python.imports import Imports
from symsim._rules.advice.advisers import add_advice
from symsim._rules.advice.short_paths import shorten_paths
from symsim._rules.python import packages
from symsim._rules.python.causes import join_findings
from symsim._rules.python.orders import Reordering
from symsim._rules.python.other_python import explain_other_python
from symsim._rules.rule import Fault

_ADVISED_IN_A_GROUP = 4
_ORDER_MATTERS = (
    "missing-library",
    "missing-version",
    "unresolved-symbol",
    "unloadable-library",
    "shadowed-library",
    "duplicate-definition",
)


class Explainer:
    """Explains the faults of one import. What holds for several of them is said once."""

    def __init__(self, imports: Imports, settings: Settings) -> None:
        self._imports = imports
        self._settings = settings
        self._reordering = Reordering(imports, settings)
        self._said: set[str] = set()

    def explain(self, group: Sequence[Fault]) -> Finding:
        """Return the one finding for some faults that have one cause."""
        imports, fault = self._imports, group[0]
        simulation = imports.simulation
        finding = add_packages(imports, self._with_causes(group))
        verdict = imports.verdicts.get(fault.step)
        if verdict is not None and verdict.fate == "swallowed":
            hidden = f"{NOTE}the import swallows this failure, at {verdict.place}"
            finding = add_hints(finding, [hidden])
        if finding.severity != "note" and finding.rule in _ORDER_MATTERS:
            sides = list(packages.find_sides(simulation, finding))
            finding = _with_remedies(finding, self._reordering.advise(fault, sides))
        finding = shorten_paths(simulation, finding)
        is_retold = fault.cause == "cure"  # the finding that it explains has named the owners
        fresh = (
            hint
            for hint in finding.hints
            if hint.startswith((CAUSE, FIX)) or hint not in self._said
            if not (is_retold and self._said and hint.startswith(packages.OWNERS))
        )
        finding = attrs.evolve(finding, hints=tuple(fresh))
        self._said.update(finding.hints)
        return finding

    def _with_causes(self, group: Sequence[Fault]) -> Finding:
        simulation, plain = self._imports.simulation, join_findings(group, [group[0].finding])
        if hints := explain_other_python(group[0], self._imports.script.environment.python):
            return add_hints(plain, hints)
        advised = [add_advice(simulation, f, self._settings) for f in group[:_ADVISED_IN_A_GROUP]]
        finding = join_findings(group, advised)
        if any(hint.startswith(FIX) for hint in finding.hints):
            return finding
        gpu = list(packages.describe_gpu_build(simulation, group))
        return add_hints(plain, gpu) if gpu else finding


def add_packages(imports: Imports, finding: Finding) -> Finding:
    """Name the owner of each side, and quote the requirements that are not met."""
    sides = packages.find_sides(imports.simulation, finding)
    declared = packages.describe_requirements(imports.script.environment, list(sides), finding.rule)
    return add_hints(_with_remedies(finding, declared), packages.describe_sides(sides))


def _with_remedies(finding: Finding, hints: Sequence[str]) -> Finding:
    """Add hints. A remedy in the packages' terms leads, and makes the loader's guesses idle."""
    if not any(hint.startswith((FIX, GUESS)) for hint in hints):
        return add_hints(finding, hints)
    kept = [hint for hint in finding.hints if not hint.startswith(GUESS) or "pip " in hint]
    causes = tuple(hint for hint in kept if hint.startswith(CAUSE))
    return add_hints(attrs.evolve(finding, hints=causes), (*hints, *kept))
