"""Decides what to try first: which package to change, and which of its releases."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Sequence

from packaging.version import InvalidVersion, Version

from symsim._model.advice import Suspect
from symsim._packages.distributions import Distribution
from symsim._packages.index import Release

_NEAREST = 5  # then the furthest is tried, in case the cure is many releases away


def order_suspects(suspects: Sequence[Suspect], installed: Sequence[Distribution]) -> list[Suspect]:
    """Put the smallest package first, so that a large framework is left alone.

    Others may be built on a provider, so it counts double; but if it is known to be too old, then
    upgrading it beats going back with its user. One that is named after the other side, as
    NAME-core is, is only a part of that, and follows it.
    """
    sizes = {each.key: each.size for each in reversed(installed) if each.key in _names(suspects)}

    def cost(suspect: Suspect) -> float:
        if not suspect.is_provider:
            return sizes.get(suspect.name, 0)
        if any(suspect.name.startswith(f"{name}-") for name in _names(suspects)):
            return -1
        return sizes.get(suspect.name, 0) * (0.25 if suspect.is_too_old else 2)

    return sorted(suspects, key=cost)


def order_releases(
    releases: Sequence[Release], installed: Distribution | None, *, upwards: bool | None
) -> list[Release]:
    """Return the other releases, the nearest first. ``upwards`` is None if either way may help.

    An interface seldom changes within a series such as 1.4.x, so the last of each comes first.
    """
    ours = None
    with contextlib.suppress(InvalidVersion):
        ours = Version(Version(installed.version if installed else "").public)
    if ours is None:
        return list(reversed(releases))
    last = {each.version.release[:2]: each for each in releases}.values()
    ordered: list[Release] = []
    for pool in (last, releases):
        newer = [r for r in pool if Version(r.version.public) > ours and upwards is not False]
        older = [r for r in pool if r.version < ours and upwards is not True][::-1]
        pairs = itertools.zip_longest(*map(_with_an_early_jump, (newer, older)))
        ordered += [each for pair in pairs for each in pair if each]
    return list(dict.fromkeys(ordered))


def _with_an_early_jump(releases: list[Release]) -> list[Release]:
    return [*releases[:_NEAREST], *releases[-1:], *releases[_NEAREST:]]


def _names(suspects: Sequence[Suspect]) -> list[str]:
    return [each.name for each in suspects]
