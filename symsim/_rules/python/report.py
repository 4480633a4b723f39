"""Judges an import."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import attrs

from symsim._model.findings import CAUSE, Finding, Report, Severity
from symsim._model.settings import Settings
from symsim._python.follow.values import Absence
from symsim._python.imports import Imports
from symsim._rules.advice.diagnose import MAX_EXPLAINED
from symsim._rules.catalogue import find_faults
from symsim._rules.python.absences import describe_absences, explain_absences
from symsim._rules.python.causes import group_by_cause
from symsim._rules.python.hidden_packages import MAX_HIDDEN, find_hidden, report_hidden
from symsim._rules.python.other_python import find_misfits
from symsim._rules.rule import Fault

NATIVE_LOADS = "native code opens no further library by itself"


def diagnose_imports(imports: Imports, settings: Settings) -> Report:
    """Return the report on an import."""
    simulation = imports.simulation
    faults = [_weigh(imports, fault) for fault in find_faults(simulation, settings)]
    groups = group_by_cause(simulation, faults)
    findings = list(_explain(imports, groups, settings))
    fails = any(verdict.fate == "fatal" for verdict in imports.verdicts.values())
    absences = list(explain_absences(imports, already_fails=fails))
    unfound = [each for each in absences if isinstance(each, Absence)]
    others = [*(each for each in absences if isinstance(each, Finding)), *find_misfits(imports)]
    if others:
        from symsim._rules.python.explain import add_packages

        findings += [add_packages(imports, finding) for finding in others]
    assumptions = [*_survived(imports, groups), *imports.assumptions]
    findings = _blame_hidden(imports, findings, unfound, assumptions)
    assumptions += [*describe_absences(unfound), *simulation.link_map.assumptions, NATIVE_LOADS]
    return settings.report(findings, assumptions)


def _weigh(imports: Imports, fault: Fault) -> Fault:
    verdict = imports.verdicts.get(fault.step)
    if verdict and verdict.severity == "warning" and fault.finding.severity == "error":
        return attrs.evolve(fault, finding=attrs.evolve(fault.finding, severity="warning"))
    return fault


def _explain(
    imports: Imports, groups: Sequence[Sequence[Fault]], settings: Settings
) -> Iterator[Finding]:
    wanted = [group for group in groups if settings.keeps(group[0].finding)]
    if wanted:
        from symsim._rules.python.explain import Explainer  # a healthy import needs none of it

        yield from map(Explainer(imports, settings).explain, wanted[:MAX_EXPLAINED])
        yield from (fault.finding for group in wanted[MAX_EXPLAINED:] for fault in group)


def _survived(imports: Imports, groups: Sequence[Sequence[Fault]]) -> Iterator[str]:
    """State the failures that are let pass, so that a wrong reading of the source hides nothing."""
    for fault, *_ in groups:
        verdict = imports.verdicts.get(fault.step)
        if verdict is not None and verdict.severity == "note" and fault.module.step:
            if verdict.fate == "unsure":
                yield f"the import never gets to this, which would fail: {fault.finding.message}"
            elif verdict.fate == "swallowed":
                yield f"{verdict.place} can do without what fails there: {fault.finding.message}"


def _blame_hidden(
    imports: Imports, findings: list[Finding], unfound: list[Absence], assumptions: list[str]
) -> list[Finding]:
    """Put the faults of a copy that hides another down to that; ``unfound`` loses its share."""
    blamed = 0
    for hidden in find_hidden(imports):
        troubles = [f for f in findings if f.severity != "note" and any(map(hidden.holds, f.paths))]
        gone = [f for f in troubles if f.rule == "missing-module"]
        for absence, failure in imports.absences.items():
            inside = absence.name.startswith(hidden.name + ".") and not troubles
            if inside and failure.fate in ("fatal", "swallowed") and hidden.has(imports, absence):
                troubles.append(_unbuilt(absence, is_fatal=failure.fate == "fatal"))
                unfound[:] = [each for each in unfound if each != absence]
        if not troubles:
            assumptions.append(f"it is meant that {hidden.describe()}")
        elif (blamed := blamed + 1) > MAX_HIDDEN:
            continue
        cause = CAUSE + hidden.describe()
        kept = (_put_down(f, cause) if f in troubles else f for f in findings if f not in gone)
        findings = list(itertools.chain([report_hidden(imports, hidden, troubles)], kept))
    return findings


def _put_down(finding: Finding, cause: str) -> Finding:
    """Give a finding its cause, in place of guesses."""
    known = tuple(hint for hint in finding.hints if hint.startswith(CAUSE) or "owners" in hint[:14])
    return attrs.evolve(finding, hints=(cause, *known))


def _unbuilt(absence: Absence, *, is_fatal: bool) -> Finding:
    severity: Severity = "error" if is_fatal else "warning"
    return Finding(rule="missing-module", severity=severity, message=f"{absence.name} is not built")
