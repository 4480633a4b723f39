"""Compares what a package declares with what is installed."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence

import attrs
from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from symsim._fs.files import FileSystem
from symsim._packages.conda import find_conda
from symsim._packages.distributions import Distribution, canonical_name
from symsim._packages.dpkg import find_dpkg
from symsim._packages.owners import Owner


@attrs.frozen(kw_only=True)
class Unmet:
    """A requirement that does not hold. ``installed`` is what stands in its place, if anything.

    ``is_too_old`` tells whether that is older than is required, as against newer or another build.
    """

    declarer: Owner
    name: str
    specifier: str
    installed: Owner | None
    is_too_old: bool = False

    @property
    def text(self) -> str:
        return self.name + self.specifier

    @property
    def is_of_companion(self) -> bool:
        """Whether it is on a package that is named after the declarer, as NAME-core is."""
        return canonical_name(self.name).startswith(canonical_name(self.declarer.name) + "-")


def find_unmet(
    files: FileSystem, owner: Owner, installed: Sequence[Distribution], markers: Mapping[str, str]
) -> Iterator[Unmet]:
    """Yield a package's requirements that are not met, in its own package manager's terms."""
    if owner.distribution:
        yield from _unmet_in_python(owner, installed, markers)
    elif owner.record and (conda := find_conda(files, files.join(owner.record.prefix, "lib"))):
        depends = owner.record.specs("depends")
        for name, spec in (*depends, *owner.record.specs("constrains")):
            found = conda.records.get(name)
            if not found.meets(spec) if found else (name, spec) in depends:
                yield Unmet(
                    declarer=owner,
                    name=name,
                    specifier=f" {spec}".rstrip(),
                    installed=Owner.of(found) if found else None,
                    is_too_old=bool(found and found.is_below(spec)),
                )
    elif owner.kind == "dpkg" and (dpkg := find_dpkg(files)):
        for name, sign, bound in dpkg.unmet(owner.name):
            version = dpkg.field(name, "Version")
            yield Unmet(
                declarer=owner,
                name=name,
                specifier=f" ({sign} {bound})" if sign else "",
                installed=Owner(name=name, version=version, kind="dpkg") if version else None,
                is_too_old=sign.startswith(">"),
            )


def find_absent(
    declarer: Distribution, installed: Sequence[Distribution], markers: Mapping[str, str]
) -> list[str]:
    """Return the names of the required distributions that are not installed at all."""
    unmet = _unmet_in_python(Owner.of(declarer), installed, markers)
    return [each.name for each in unmet if each.installed is None]


def all_required(
    declarer: Distribution, installed: Sequence[Distribution], markers: Mapping[str, str]
) -> list[Distribution]:
    """Return the installed distributions that one requires, directly or through others."""
    found = [declarer]
    for each in found:  # which grows
        providers = (provider_of(r.name, installed) for r in applicable(each.requirements, markers))
        found += [provider for provider in providers if provider and provider not in found]
    return found[1:]


def is_companion(part: Distribution, declarer: Distribution) -> bool:
    """Tell whether a distribution always requires one that is named after it, as NAME-core is."""
    required = applicable(declarer.requirements, {"extra": ""})
    return part.key.startswith(f"{declarer.key}-") and any(
        canonical_name(each.name) == part.key for each in required
    )


def is_add_on(declarer: Distribution, base: Distribution) -> bool:
    """Tell whether a distribution pins another between two bounds that it meets."""
    for requirement in applicable(declarer.requirements, {}):
        signs = {each.operator[0] for each in requirement.specifier}
        is_bounded = signs >= {"<", ">"} or not signs.isdisjoint("=~")
        if is_bounded and provider_of(requirement.name, [base], declarer):
            return satisfies(base.version, requirement.specifier)
    return False


def _unmet_in_python(
    owner: Owner, installed: Sequence[Distribution], markers: Mapping[str, str]
) -> Iterator[Unmet]:
    assert owner.distribution is not None
    for requirement in applicable(owner.distribution.requirements, markers):
        provider = provider_of(requirement.name, installed, owner.distribution)
        if provider is None or not satisfies(provider.version, requirement.specifier):
            yield Unmet(
                declarer=owner,
                name=requirement.name,
                specifier=spell(requirement.specifier),
                installed=Owner.of(provider) if provider else None,
                is_too_old=bool(provider and is_below(provider.version, requirement.specifier)),
            )


def applicable(lines: Sequence[str], markers: Mapping[str, str]) -> Iterator[Requirement]:
    """Yield the requirements that apply under these environment markers."""
    for line in lines:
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


def provider_of(
    name: str, installed: Sequence[Distribution], declarer: Distribution | None = None
) -> Distribution | None:
    """Return the distribution of that name, or a variant of it such as NAME-cpu."""
    wanted = canonical_name(name)
    exact = next((each for each in installed if each.key == wanted), None)
    package = wanted.replace("-", "_") + "/__init__.py"
    variants = (d for d in installed if d.key.startswith(wanted + "-") and d is not declarer)
    return exact or next((each for each in variants if each.lists(package)), None)


def satisfies(version: str, specifier: SpecifierSet) -> bool:
    """Tell whether a version is allowed. One that cannot be read is."""
    try:
        return specifier.contains(Version(version), prereleases=True)
    except InvalidVersion:
        return True


def is_below(version: str, specifier: SpecifierSet) -> bool:
    """Tell whether a version is older than a specifier's lower bound."""
    with contextlib.suppress(InvalidVersion):
        bounds = (s.version.rstrip(".*") for s in specifier if s.operator[0] in ">=~")
        return any(Version(version) < Version(bound) for bound in bounds)
    return False


def spell(specifier: SpecifierSet) -> str:
    """Return a specifier with its lower bound first."""
    return ",".join(sorted(map(str, specifier), key=lambda text: (text[0] == "<", text)))
