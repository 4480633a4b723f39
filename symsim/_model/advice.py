"""What is known about a fault beyond the fault itself: its causes, and changes that may cure it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Literal

import attrs

from symsim._model.roles import File

if TYPE_CHECKING:
    from symsim._model.faults import Fault

HintKind = Literal["cause", "note", "fix", "guess"]
# How each kind is labelled in a report, in the order shown. Only a fix has been simulated.
HINT_LABELS: dict[HintKind, str] = {
    "cause": "cause: ",
    "note": "note: ",
    "fix": "fix (tried): ",
    "guess": "try: ",
}

# The topics that a report treats specially: the fault in the user's terms, a cure by a package
# manager, and what --try-releases may do or has done.
HEADLINE, PACKAGES, SYSTEM_PACKAGES, RELEASES = "headline", "packages", "system", "releases"


@attrs.frozen
class Hint:
    """A cause, a note, a tried fix or a guess. ``text`` and ``details`` are only for people.

    Hints of one ``topic`` say the same thing about different files. ``files`` are those that the
    hint is about, and ``command`` carries it out. A cause may show that the provider is older
    than the one that the importer was built for, or else newer.
    """

    kind: HintKind
    text: str
    details: tuple[str, ...] = ()
    topic: str = ""
    files: tuple[File, ...] = ()
    command: tuple[str, ...] | None = None
    is_provider_older: bool | None = None

    @classmethod
    def cause(cls, text: str, files: Iterable[File] = (), *, topic: str = "") -> Hint:
        return cls("cause", text, topic=topic, files=tuple(files))

    @classmethod
    def note(cls, text: str, files: Iterable[File] = (), *, topic: str = "") -> Hint:
        return cls("note", text, topic=topic, files=tuple(files))

    @classmethod
    def guess(cls, text: str, command: Sequence[str] = (), *, topic: str = "") -> Hint:
        return cls("guess", text, topic=topic, command=tuple(command) or None)

    def __str__(self) -> str:
        return "\n".join((HINT_LABELS[self.kind] + self.text, *self.details))


@attrs.frozen(kw_only=True)
class Proposal:
    """A change to try: the recipe, Python script or link command that it leads to.

    If it works, ``fix`` and ``hints`` are shown. It must cure all of the fault, or else all of
    ``symbols`` if there are any.
    """

    fix: Hint
    change: object
    symbols: tuple[str, ...] = ()
    hints: tuple[Hint, ...] = ()


@attrs.frozen
class Trial:
    """A proposal that was simulated, and the faults that it ``left``: uncured ones and new ones."""

    proposal: Proposal
    left: Sequence[Fault]


@attrs.frozen(kw_only=True)
class Suspect:
    """A Python package of which another release may cure a fault, by its canonical name."""

    name: str
    site: str
    is_provider: bool
    is_too_old: bool | None = None


@attrs.frozen(kw_only=True)
class Advice:
    """``hints`` are always shown, and the first few ``proposals`` that work: as many as ``shown``.

    If none does, ``otherwise`` is shown, or else what ``review`` makes of the failed trials. The
    hints of advice that ``leads`` come first, and its fixes and guesses replace all other guesses.
    """

    hints: tuple[Hint, ...] = ()
    proposals: Iterable[Proposal] = ()
    otherwise: tuple[Hint, ...] = ()
    review: Callable[[Sequence[Trial]], Iterable[Hint]] | None = None
    shown: int | None = None
    leads: bool = False
    suspects: tuple[Suspect, ...] = ()

    def __add__(self, other: Advice) -> Advice:
        return Advice(
            hints=self.hints + other.hints,
            proposals=(*self.proposals, *other.proposals),
            otherwise=self.otherwise + other.otherwise,
            suspects=self.suspects + other.suspects,
        )


def guessing(text: str) -> Advice:
    """Return advice that is only shown if no proposal works."""
    return Advice(otherwise=(Hint.guess(text),))


def cures_first(hints: Iterable[Hint]) -> list[Hint]:
    """Return the fixes and guesses. A package manager's cure lasts, so it precedes a way round."""
    ranks = {RELEASES: 0, PACKAGES: 1, SYSTEM_PACKAGES: 1}
    cures = (hint for hint in hints if hint.kind in ("fix", "guess"))
    return sorted(cures, key=lambda hint: ranks.get(hint.topic, len(ranks)))
