"""The lines of advice that a fault carries: causes, notes, tried fixes and guesses."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal

import attrs

from symsim._model.roles import File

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
REBUILD = "rebuild"  # a guess that the importer's package manager may have a command for
HARMLESS = "harmless"  # why a note is no alarm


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


def cures_first(hints: Iterable[Hint]) -> list[Hint]:
    """Return the fixes and guesses. A package manager's cure lasts, so it precedes a way round."""
    ranks = {RELEASES: 0, PACKAGES: 1, SYSTEM_PACKAGES: 1}
    cures = (hint for hint in hints if hint.kind in ("fix", "guess"))
    return sorted(cures, key=lambda hint: ranks.get(hint.topic, len(ranks)))
