"""Compares what a distribution declares with what is installed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import attrs
from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion

from symsim._packages.distributions import Distribution, canonical_name


@attrs.frozen(kw_only=True)
class Unmet:
    """A requirement that does not hold. ``installed`` is what stands in its place, if anything."""

    declarer: Distribution
    name: str
    specifier: str
    installed: Distribution | None

    @property
    def text(self) -> str:
        return self.name + self.specifier


def find_unmet(
    declarer: Distribution, installed: Sequence[Distribution], markers: Mapping[str, str]
) -> Iterator[Unmet]:
    """Yield the requirements that apply under these environment markers, and are not met."""
    for requirement in _applicable(declarer, markers):
        provider = _provider(requirement.name, installed, declarer)
        try:
            if provider and requirement.specifier.contains(provider.version, prereleases=True):
                continue
        except InvalidVersion:
            continue
        lower_first = sorted(map(str, requirement.specifier), key=lambda text: text[0] == "<")
        yield Unmet(
            declarer=declarer,
            name=requirement.name,
            specifier=",".join(lower_first),
            installed=provider,
        )


def find_absent(
    declarer: Distribution, installed: Sequence[Distribution], markers: Mapping[str, str]
) -> list[str]:
    """Return the names of the required distributions that are not installed at all."""
    return [u.name for u in find_unmet(declarer, installed, markers) if u.installed is None]


def _applicable(declarer: Distribution, markers: Mapping[str, str]) -> Iterator[Requirement]:
    for line in declarer.requirements:
        try:
            requirement = Requirement(line)
            if requirement.marker is None or requirement.marker.evaluate(dict(markers)):
                yield requirement
        except (
            InvalidRequirement,
            InvalidVersion,
            UndefinedComparison,
            UndefinedEnvironmentName,
            RecursionError,
        ):
            continue


def _provider(
    name: str, installed: Sequence[Distribution], declarer: Distribution
) -> Distribution | None:
    """Return the distribution of that name, or a variant of it such as NAME-cpu."""
    wanted = canonical_name(name)
    exact = next((each for each in installed if each.key == wanted), None)
    package = wanted.replace("-", "_") + "/__init__.py"
    variants = (d for d in installed if d.key.startswith(wanted + "-") and d is not declarer)
    return exact or next((each for each in variants if each.lists(package)), None)
