"""What a rule offers for a fault: hints, and changes to simulate that may cure it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import attrs

from symsim._model.faults import Fault
from symsim._model.hints import Hint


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
