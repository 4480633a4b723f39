"""Reduces the faults of an import to one for each cause.

The real import stops at its first failure. We go on, so the same trouble shows again in every
later module that needs the same library.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.findings import CAUSE, NOTE, Finding, add_hints
from symsim._model.linkmap import Module, base_name
from symsim._model.phrases import count, listing
from symsim._packages.owners import find_distribution
from symsim._python.accelerators import toolkit_of
from symsim._rules.rule import Fault

_MISSING, _UNRESOLVED = "missing-library", "unresolved-symbol"
_TOLD_APART = 2  # files of one package; when more fail, it is the package that does not fit
_PARTICULARS = re.compile(r"\S+\.(?:so|dll|pyd)\S*|\([^()]*symbols\)")


def group_by_cause(simulation: Simulation, faults: Sequence[Fault]) -> list[list[Fault]]:
    """Return the faults in groups that are told as one, less those that only follow from others."""
    groups: dict[object, list[Fault]] = {}
    first_key: dict[object, object] = {}
    kept = [(fault, _home(simulation, fault)) for fault in _without_echoes(simulation, faults)]
    unresolved = Counter(home for fault, home in kept if fault.finding.rule == _UNRESOLVED)
    for fault, home in kept:
        rule, request = fault.finding.rule, fault.dependency
        key: object = id(fault)
        if rule == _MISSING and request is not None:
            by_toolkit = toolkit_of(request.name) and (home, toolkit_of(request.name))
            key = first_key.setdefault(request.name, by_toolkit or fault.step)
        elif rule == _UNRESOLVED and unresolved[home] > _TOLD_APART:
            key = home
        elif rule in ("missing-version", "shadowed-library") and fault.other is not None:
            key = fault.other.real_path
        groups.setdefault((rule, fault.finding.severity, key), []).append(fault)
    return list(groups.values())


def _home(simulation: Simulation, fault: Fault) -> str:
    distribution = find_distribution(simulation.files, fault.module.path)
    return distribution.key if distribution else fault.module.folder


def _without_echoes(simulation: Simulation, faults: Sequence[Fault]) -> Iterator[Fault]:
    seen = set()
    failed_steps: set[int] = set()
    for fault in faults:
        finding = fault.finding
        is_note = finding.severity == "note"
        subject = (
            fault.dependency and fault.dependency.name,
            fault.other and fault.other.real_path,
        )
        key = (finding.rule, is_note, fault.module.real_path, subject, finding.symbols)
        lost = [m for m in simulation.link_map.modules if m.step in failed_steps - {fault.step}]
        if key not in seen and not _would_be_met(fault, lost):
            yield fault
        seen.add(key)
        if not is_note and fault.step in simulation.link_map.failed_steps:
            failed_steps.add(fault.step)


def _would_be_met(fault: Fault, lost: Sequence[Module]) -> bool:
    """Tell whether a fault is only that of a library which an earlier failure took away."""
    if fault.finding.rule == _MISSING and fault.dependency is not None:
        wanted = fault.dependency.name.lower()
        return any(wanted in (m.name.lower(), (m.binary.soname or "").lower()) for m in lost)
    if fault.finding.rule == _UNRESOLVED and fault.other is None:
        others = [m.binary.exports.names for m in lost if m.real_path != fault.module.real_path]
        return all(any(name in names for names in others) for name in fault.finding.symbols)
    return False


def join_findings(group: Sequence[Fault], findings: Sequence[Finding]) -> Finding:
    """Return one finding for a group. ``findings`` are its first few, with their hints."""
    first = findings[0]
    if len(group) == 1:
        return first
    users = list(dict.fromkeys(fault.module.name for fault in group if fault.module.step))
    joined = attrs.evolve(
        first,
        paths=tuple(dict.fromkeys(path for fault in group for path in fault.finding.paths)),
        symbols=tuple(dict.fromkeys(name for fault in group for name in fault.finding.symbols)),
    )
    hints = _further_causes(findings)
    if first.rule == _MISSING:
        names = dict.fromkeys(base_name(f.dependency.name) for f in group if f.dependency)
        needed = f", needed by {listing(users, 3)}," if users else ""
        verb = "is" if len(names) == 1 else "are"
        joined = attrs.evolve(joined, message=f"{listing(names, 8)}{needed} {verb} not found")
    elif others := [name for name in users if name != group[0].module.name]:
        more = len(joined.symbols) - len(first.symbols)
        extra = f", with {count(more, 'more symbol')}" if more else ""
        hints.append(f"{NOTE}the same goes for {listing(others, 3)}{extra}")
    return add_hints(joined, hints)


def _further_causes(findings: Sequence[Finding]) -> list[str]:
    """Return the first line of each kind of cause that the first finding does not give."""
    kinds: dict[str, str | None] = {}
    for finding in findings:
        for line in (hint.partition("\n")[0] for hint in finding.hints if hint.startswith(CAUSE)):
            kind = line if finding.rule == _MISSING else _PARTICULARS.sub("", line)
            kinds.setdefault(kind, None if finding is findings[0] else line)
    return list(filter(None, kinds.values()))
