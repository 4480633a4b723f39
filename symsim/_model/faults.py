"""A fault: what a rule found, as facts. It becomes a finding once it has its advice."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal, Self

import attrs

from symsim._model.advice import HINT_LABELS, Hint
from symsim._model.paths import base_name
from symsim._model.roles import File

# What a rule says: the load, link or run goes wrong; it may; or nothing suggests that it does.
Effect = Literal["broken", "risky", "harmless"]
EFFECTS: tuple[Effect, ...] = ("broken", "risky", "harmless")
# What the subject says: how well the program does without the load that fails.
Tolerance = Literal["none", "partial", "full"]
_TOLERANCES: tuple[Tolerance, ...] = ("none", "partial", "full")
Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@attrs.frozen(kw_only=True)
class Fault:
    """One thing that is wrong. ``message`` and ``evidence`` are for people; no code reads them.

    Attributes:
        rule: The name of its rule.
        kind: Which variety of that rule it is. It is part of the key, so it never changes.
        files: The files involved with their roles, the one at fault first.
        names: What it is about, besides files and symbols: a missing library or module, say.
        causes: Faults of one rule and severity that share any of these are told as one.
        consequences: Other faults that it leads to. A fix must cure those too.
        loader_error: The real loader's own words.
        homes: The site folder and the prefix of its environment, which a report may leave out.
        origin: The check that found it, which has the advice for it.
    """

    rule: str
    kind: str = ""
    effect: Effect = "broken"
    tolerance: Tolerance = "none"
    files: tuple[File, ...] = ()
    names: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    causes: tuple[Hashable, ...] = ()
    consequences: tuple[Fault, ...] = ()
    message: str
    evidence: tuple[str, ...] = ()
    loader_error: str | None = None
    hints: tuple[Hint, ...] = ()
    homes: tuple[str, ...] = ()
    origin: str = ""

    @property
    def severity(self) -> Severity:
        """The one place that decides it: the effect, softened by the program's tolerance."""
        return SEVERITIES[max(EFFECTS.index(self.effect), _TOLERANCES.index(self.tolerance))]

    @property
    def is_alarm(self) -> bool:
        return self.severity != "note"

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(file.path for file in self.files))

    @property
    def key(self) -> str:
        """Its lasting name. Users store it, so what goes into it must stay as it is."""
        names = (map(base_name, self.names), map(base_name, self.paths), self.symbols)
        facts = ascii([self.kind, *(sorted(set(each)) for each in names)])
        return f"{self.rule}:{hashlib.sha256(facts.encode()).hexdigest()[:16]}"

    @property
    def identity(self) -> Hashable:
        """What is equal only for the same fault in the very same files."""
        return self.kind, self.names, self.paths, self.symbols

    def with_hints(self, hints: Iterable[Hint]) -> Self:
        """Return it with more hints: causes first, guesses last, and none twice."""
        merged, order = dict.fromkeys((*self.hints, *hints)), list(HINT_LABELS)
        return attrs.evolve(self, hints=tuple(sorted(merged, key=lambda h: order.index(h.kind))))


def faults_left(
    targets: Sequence[Fault], before: Sequence[Fault], after: Sequence[Fault]
) -> list[Fault]:
    """Return the alarms ``after`` a change that are among the targets or are new.

    This is the one test of a fix: it works if there are none.
    """
    known = [fault for fault in before if fault.is_alarm]
    return [
        fault
        for fault in after
        if fault.is_alarm
        if any(overlap(target, fault) for target in targets)
        or not any(covers(old, fault) for old in known)
    ]


def overlap(one: Fault, other: Fault) -> bool:
    """Tell whether two faults, of two simulations, are at least in part the same."""
    if one.rule != other.rule:
        return False
    if one.names and other.names:
        return not set(one.names).isdisjoint(other.names)
    ours, theirs = _file_names(one.files), _file_names(other.files)
    if one.symbols and other.symbols:
        shares_file = not (ours and theirs and ours.isdisjoint(theirs))
        return shares_file and not set(one.symbols).isdisjoint(other.symbols)
    return ours == theirs


def covers(old: Fault, new: Fault) -> bool:
    """Tell whether a fault of a changed simulation is one that was there before, or less."""
    importers = _file_names(file for file in new.files if file.role == "importer")
    is_old_importer = not importers or not importers.isdisjoint(_file_names(old.files))
    is_no_worse = old.effect == "broken" or new.effect != "broken"
    return (
        overlap(old, new) and is_old_importer and is_no_worse and {*new.symbols} <= {*old.symbols}
    )


def _file_names(files: Iterable[File]) -> set[str]:
    return {base_name(file.path) for file in files}
