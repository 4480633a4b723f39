"""Gives the verdict of a whole check, and of each artefact in it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import attrs

from symsim._judge.outcome import Outcome
from symsim._model.faults import Fault
from symsim._model.findings import Skipped, Verdict
from symsim._model.library_names import are_aliases
from symsim._model.paths import base_name, innermost
from symsim._model.settings import Settings


def verdict_of(faults: Sequence[Fault], skipped: Sequence[Skipped], settings: Settings) -> Verdict:
    """A failure outranks what was not checked."""
    if any(fault.severity in ("error", settings.fail_on) for fault in faults):
        return "fail"
    return "incomplete" if any(each.incomplete for each in skipped) else "pass"


def verdicts_by_artefact(
    artefacts: Sequence[str],
    faults: Sequence[Fault],
    skipped: Sequence[Skipped],
    settings: Settings,
) -> dict[str, Verdict]:
    """Return the verdict of each artefact, if there are several."""
    own: dict[str, tuple[list[Fault], list[Skipped]]] = {path: ([], []) for path in artefacts}
    if len(own) < 2:
        return {}
    for fault in faults:
        at_fault = (file.path for file in fault.files if file.role == fault.files[0].role)
        blamed = {innermost(path, own) for path in at_fault} - {None}
        for path in own.keys() & (blamed or fault.targets):
            own[path][0].append(fault)
    for each in skipped:
        holders = {innermost(path, own) for path in (each.path, *each._importers)} - {None}
        for path in own.keys() & (holders or each._targets):
            own[path][1].append(each)
    return {path: verdict_of(*found, settings) for path, found in own.items()}


def flag_unjudged(outcome: Outcome) -> list[Skipped]:
    """Return each skipped file once, unless an error already says that it is missing.

    A file for another platform is a mere prebuild only if something else in its artefact is judged.
    """
    artefacts, checked = set(outcome.artefacts), set(outcome.checked)
    errors = [fault for fault in outcome.faults if fault.severity == "error"]
    of_modules = (hint for f in errors if f.rule == "missing-module" for hint in f.hints)
    lost = {file.path for hint in of_modules for file in hint.files}
    missing = {
        (innermost(path, artefacts), base_name(name))
        for fault in errors
        if fault.rule == "missing-library"
        for path, name in itertools.product(fault.paths[:1], fault.names)
    }

    def is_told(path: str) -> bool:
        artefact = innermost(path, artefacts)
        names = (name for home, name in missing if home == artefact)
        return path in lost or any(are_aliases(name, path) for name in names)

    untold = (each for each in outcome.skipped if not (each.incomplete and is_told(each.path)))
    skipped = {(each.path, each._importers): each for each in untold if each.path not in checked}
    if not any(each._other_platform for each in skipped.values()):
        return list(skipped.values())
    judged = {innermost(path, artefacts) for path in checked}
    judged |= {target for fault in outcome.faults for target in fault.targets}
    return [
        attrs.evolve(each, incomplete=True)
        if each._other_platform and innermost(each.path, artefacts) not in judged
        else each
        for each in skipped.values()
    ]
