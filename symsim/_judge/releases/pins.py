"""A set of releases in place of the installed ones: its files, and the requirements it breaks."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

import attrs
from packaging.requirements import Requirement

from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from symsim._model.paths import ancestors, base_name, below, folder_of, join
from symsim._packages.distributions import Distribution, canonical_name
from symsim._packages.index import Index, Release
from symsim._packages.requirements import applicable, provider_of, satisfies, spell
from symsim._rules.packages.installation import Installation

Pins = tuple[Release, ...]


@attrs.frozen(kw_only=True)
class Conflict:
    """A requirement that would not hold. ``name`` is the project that answers to it."""

    declarer: str
    requirement: Requirement
    name: str

    def __str__(self) -> str:
        return (
            f"{self.declarer} requires {self.requirement.name}{spell(self.requirement.specifier)}"
        )


@attrs.frozen(kw_only=True)
class Changer:
    """Works out what pins would do to an installation. New packages go into ``site``."""

    installation: Installation
    index: Index
    site: str

    def installed(self, name: str) -> Distribution | None:
        return provider_of(name, self.installation.distributions)

    def releases(self, name: str) -> list[Release]:
        """Return the releases that may take the place of a package.

        If it did not come from an index, the one of that name there may be a stranger's.
        """
        old = self.installed(name)
        if old is None or old.origin is None:
            return self.index.releases(name)
        if old.is_from_an_archive and self._is_required(name):  # installers look for it by name too
            return self.index.releases(name)
        label = old.version.partition("+")[2]
        if label and not old.has_direct_url:
            return [each for each in self.index.releases(name) if each.version.local == label]
        self.index.problems[f"{old} was installed from {old.origin}"] = None
        return []

    def _is_required(self, name: str) -> bool:
        lines = [line for each in self.installation.distributions for line in each.requirements]
        return any(found == name and not each.url for each, found in self._resolved(lines))

    def objections(self, pins: Pins) -> Iterator[Conflict]:
        """Yield what the other packages require of the pinned ones in vain. Nothing is fetched."""
        versions = {pin.name: str(pin.version) for pin in pins}
        for declarer in (d for d in self.installation.distributions if d.key not in versions):
            for requirement, name in self._resolved(declarer.requirements):
                if name in versions and not satisfies(versions[name], requirement.specifier):
                    yield Conflict(declarer=str(declarer), requirement=requirement, name=name)

    def wants(self, pins: Pins, involved: Collection[str]) -> Iterator[Conflict]:
        """Yield what the pinned releases require in vain.

        What the installed release did without is let pass, unless that package is ``involved``.
        """
        for pin in pins:
            old = self.installed(pin.name)
            unmet = self._unmet(old.requirements if old else [], ())
            known = {name for _, name in unmet if name not in involved}
            for requirement, name in self._unmet(self.index.requirements(pin), pins):
                if name not in known:
                    yield Conflict(declarer=str(pin), requirement=requirement, name=name)

    def _unmet(self, lines: Sequence[str], pins: Pins) -> Iterator[tuple[Requirement, str]]:
        pinned = {pin.name: str(pin.version) for pin in pins}
        for requirement, name in self._resolved(lines):
            installed = self.installed(name)
            version = pinned.get(name, installed.version if installed else None)
            if version is None or not satisfies(version, requirement.specifier):
                yield requirement, name

    def _resolved(self, lines: Sequence[str]) -> Iterator[tuple[Requirement, str]]:
        for requirement in applicable(lines, self.installation.markers):
            provider = self.installed(requirement.name)
            yield requirement, provider.key if provider else canonical_name(requirement.name)

    def lay_over(self, pins: Pins) -> Overlay:
        """Return the files after ``pip install --no-deps`` of the pins."""
        python, files = self.installation.python, self.installation.files
        assert python is not None
        added: dict[str, str] = {}
        removed: list[str] = []
        for pin in pins:
            old, new = self.installed(pin.name), self.index.fetch(pin)
            lib = next(f for f in ancestors(new.site) if base_name(f).lower() in ("lib", "lib64"))
            for path in new.members(""):
                if inner := below(path, new.site):
                    added[join(old.site if old else self.site, inner)] = path
                elif inner := below(path, folder_of(lib)):  # a script or a data file
                    added[join(python.prefix, inner)] = path
            if old:
                removed += [*old.members(""), *files.walk(join(old.site, old.info_folder))]
        return Overlay(files).place(FileSystem(), added).remove(removed)
