"""A fault: what a rule found, as facts. It becomes a finding once it has its advice."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, Self

import attrs

from symsim._model.hints import HINT_LABELS, Hint
from symsim._model.paths import base_name
from symsim._model.phrases import count, listing
from symsim._model.roles import File

# What a rule says: the load, link or run goes wrong; it may; or nothing suggests that it does.
Effect = Literal["broken", "risky", "harmless"]
EFFECTS: tuple[Effect, ...] = ("broken", "risky", "harmless")
# What the scenario says: how well the program does without the load that fails. A fault is
# "unasked" if it lies in a part of the process that was only guessed; it is never reported.
Tolerance = Literal["none", "partial", "full", "unasked"]
_SOFTENING: dict[Tolerance, int] = {"none": 0, "partial": 1, "full": 2, "unasked": 2}
Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


_ALSO = "the same elsewhere"


@attrs.frozen
class CommonCause:
    """One of ``Fault.causes`` that faults of several rules share. Only the most severe is told."""

    what: Hashable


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
        targets: The artefacts whose verdict it counts against.
        build: Faults of separate processes are joined only if this is the same, as in one folder.
        alternatives: The same for the faults of which the program needs only one cured.
        parts: The faults that it joins, where each of them has a key of its own.
        is_cause: True if it is told as the cause of another fault, and so is not counted.
        is_about_names: True if it stays the same fault whichever files suffer from it.
        lacks_advice: True if its advice was left to an earlier fault of the same cause.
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
    targets: tuple[str, ...] = ()
    build: Hashable = None
    alternatives: Hashable = None
    parts: tuple[Fault, ...] = ()
    is_cause: bool = False
    is_about_names: bool = False
    lacks_advice: bool = False

    @property
    def severity(self) -> Severity:
        """The one place that decides it: the effect, softened by the program's tolerance."""
        return SEVERITIES[max(EFFECTS.index(self.effect), _SOFTENING[self.tolerance])]

    @property
    def is_alarm(self) -> bool:
        return self.severity != "note"

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(file.path for file in self.files))

    @property
    def shared_cause(self) -> Hashable:
        """What it has in common with the faults of other processes that are told with it."""
        return (self.kind, self.names, self.causes[0]) if self.causes else self.identity

    @property
    def key(self) -> str:
        """Its lasting name. Users store it, so what goes into it must stay as it is."""
        return self.key_with(() if self.is_about_names else self.paths)

    def key_with(self, paths: Iterable[str]) -> str:
        names = (map(base_name, self.names), map(base_name, paths), self.symbols)
        facts = ascii([self.kind, *(sorted(set(each)) for each in names)])
        return f"{self.rule}:{hashlib.sha256(facts.encode()).hexdigest()[:16]}"

    @property
    def identity(self) -> Hashable:
        """What is equal only for the same fault in the very same files."""
        return self.kind, self.names, self.paths, self.symbols

    def respell(self, text: Callable[[str], str], path: Callable[[str], str] = str) -> Self:
        """Return it with one function applied to all its text, and another to its files."""

        def moved(files: tuple[File, ...]) -> tuple[File, ...]:
            return tuple(file._replace(path=path(file.path)) for file in files)

        def respelled(hint: Hint) -> Hint:
            details = tuple(map(text, hint.details))
            return attrs.evolve(
                hint, text=text(hint.text), details=details, files=moved(hint.files)
            )

        return attrs.evolve(
            self,
            message=text(self.message),
            files=moved(self.files),
            evidence=tuple(map(text, self.evidence)),
            loader_error=self.loader_error and text(self.loader_error),
            hints=tuple(map(respelled, self.hints)),
        )

    def with_hints(self, hints: Iterable[Hint]) -> Self:
        """Return it with more hints: causes first, guesses last, and none twice."""
        merged, order = dict.fromkeys((*self.hints, *hints)), list(HINT_LABELS)
        return attrs.evolve(self, hints=tuple(sorted(merged, key=lambda h: order.index(h.kind))))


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
        targets=tuple(dict.fromkeys(path for fault in faults for path in fault.targets)),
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
