"""Reduces faults to one for each cause, within a subject and across several."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence

import attrs

from symsim._diagnose.subject import Subject
from symsim._model.advice import SYSTEM_PACKAGES, Hint
from symsim._model.faults import Fault
from symsim._model.findings import Finding, fault_of, make_finding
from symsim._model.paths import base_name
from symsim._model.phrases import count, listing
from symsim._packages.commands import describe_command, merge_installs

_ALSO = "the same elsewhere"


@attrs.frozen(eq=False, slots=False)
class Group:
    """Faults with one cause, each with the subject that it was found in. The first one leads."""

    members: list[tuple[Subject, Fault]] = attrs.Factory(list)

    @property
    def subject(self) -> Subject:
        return self.members[0][0]

    @property
    def faults(self) -> list[Fault]:
        return [fault for _, fault in self.members]

    @property
    def has_variety(self) -> bool:
        """Whether the later faults are about other names than the first."""
        return len({(fault.names, fault.symbols) for fault in self.faults}) > 1

    @functools.cached_property
    def fault(self) -> Fault:
        """All of them as one."""
        retell = self.subject.check_of(self.faults[0]).retell
        return join(self.faults, retell(self.faults) if retell and self.members[1:] else None)


def group_by_cause(found: Mapping[Subject, Sequence[Fault]]) -> list[Group]:
    """Return the groups in the order of their first faults."""
    groups: list[Group] = []
    by_cause: dict[Hashable, Group] = {}
    for subject, faults in found.items():
        for fault in subject.trace(faults):
            causes = [(fault.rule, fault.severity, c) for c in (*fault.causes, fault.identity)]
            group = next(filter(None, map(by_cause.get, causes)), None)
            if group is None:
                groups.append(group := Group())
            group.members.append((subject, fault))
            for cause in causes:
                by_cause.setdefault(cause, group)
    return groups


def join(faults: Sequence[Fault], message: str | None = None) -> Fault:
    """Return one fault for several. Without a ``message`` for them all, a note names the rest."""
    first = faults[0]
    files = {file.path: file for fault in reversed(faults) for file in fault.files}
    joined = attrs.evolve(
        first,
        message=message or first.message,
        files=tuple(files[path] for path in dict.fromkeys(p for f in faults for p in f.paths)),
        names=tuple(dict.fromkeys(name for fault in faults for name in fault.names)),
        symbols=tuple(dict.fromkeys(name for fault in faults for name in fault.symbols)),
    )
    earlier = [hint for hint in first.hints if hint.topic == _ALSO]  # it may be a join itself
    others = [file for hint in earlier for file in hint.files]
    others += [f for f in joined.files[len(first.paths) :] if f.role in ("importer", "winner")]
    if message or not others:
        return joined
    more = len(joined.symbols) - len(first.symbols)
    extra = f", with {count(more, 'more symbol')}" if more else ""
    names = dict.fromkeys(base_name(file.path) for file in others)
    note = Hint.note(f"the same goes for {listing(names, 3)}{extra}", others, topic=_ALSO)
    kept = tuple(hint for hint in first.hints if hint not in earlier)
    return attrs.evolve(joined, hints=kept).with_hints([note])


def merge_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Join what separate jobs found of one cause, such as a library that many plug-ins lack."""
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        fault = fault_of(finding)
        cause = (fault.kind, fault.names, fault.causes[0]) if fault.causes else fault.identity
        groups.setdefault((fault.rule, fault.severity, cause), []).append(finding)
    return [
        make_finding(join([fault_of(each) for each in group])) if group[1:] else group[0]
        for group in groups.values()
    ]


def with_one_install_command(findings: Sequence[Finding]) -> list[Finding]:
    """Let each error that a system package cures offer the command for all such errors."""

    def is_install(hint: Hint) -> bool:
        return hint.topic == SYSTEM_PACKAGES and bool(hint.command)

    errors = [
        f for f in findings if f.severity == "error" and any(map(is_install, fault_of(f).hints))
    ]
    commands = [h.command or () for f in errors for h in fault_of(f).hints if is_install(h)]
    if len(set(commands)) < 2:
        return list(findings)
    words = merge_installs(commands)
    whole = Hint.guess(describe_command(words), words, topic=SYSTEM_PACKAGES)

    def widen(fault: Fault) -> Finding:
        hints = tuple(whole if is_install(hint) else hint for hint in fault.hints)
        return make_finding(attrs.evolve(fault, hints=hints))

    return [widen(fault_of(each)) if each in errors else each for each in findings]
