"""What a source of hints knows about one fault."""

from __future__ import annotations

import attrs

from symsim._loaders.simulation import Recipe


@attrs.frozen(kw_only=True)
class Proposal:
    """A concrete change, in words and as the recipe that it leads to."""

    text: str
    recipe: Recipe


@attrs.frozen(kw_only=True)
class Advice:
    """``hints`` are always shown. ``proposals`` are shown if they work, or else ``guesses``."""

    hints: tuple[str, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    guesses: tuple[str, ...] = ()

    def __add__(self, other: Advice) -> Advice:
        return Advice(
            hints=self.hints + other.hints,
            proposals=self.proposals + other.proposals,
            guesses=self.guesses + other.guesses,
        )
