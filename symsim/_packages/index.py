"""The releases that the user's installer can get for one Python, fetched within limits."""

from __future__ import annotations

import contextlib
import glob
import logging
import os
from collections.abc import Iterator

import attrs
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from symsim._fs import scratch
from symsim._fs.files import FileSystem
from symsim._packages.distributions import Distribution
from symsim._packages.installers import FetchError, Installer, Pip, TooSlowError

MAX_WHEELS = 40
MAX_MEGABYTES = 3000  # an unpacked wheel counts with all its files
log = logging.getLogger("symsim")


@attrs.frozen(kw_only=True)
class Release:
    """One version of a project."""

    name: str
    version: Version

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def spec(self) -> str:
        """The requirement that selects it. Unlike ``==``, two bounds pass over a yanked release."""
        if self.version.local:
            return f"{self.name}=={self.version}"
        return f"{self.name}>={self.version},<={self.version}"


class Index:
    """Nothing is asked for twice. ``problems`` say why some releases could not be listed."""

    def __init__(self, installer: Installer) -> None:
        self._installer = installer
        self._folder = scratch.make_folder()
        self.problems: dict[str, None] = {}
        self._releases: dict[str, list[Release]] = {}
        self._requirements: dict[Release, list[str]] = {}
        self._fetched: dict[Release, Distribution] = {}
        self._failures: dict[Release | str, FetchError] = {}
        self._timeout: FetchError | None = None
        self._megabytes = 0.0

    def releases(self, name: str) -> list[Release]:
        """Return a project's final releases that have a suitable wheel, the oldest first."""
        if name not in self._releases:
            log.info("listing the releases of %s", name)
            versions = set()
            try:
                with self._asking(name):
                    for version in self._installer.versions(name, self._folder):
                        versions.add(version)  # those before a failure are kept
            except FetchError as error:
                self.problems[str(error)] = None
            final = sorted(each for each in versions if not each.is_prerelease)
            self._releases[name] = [Release(name=name, version=each) for each in final]
        return self._releases[name]

    def requirements(self, release: Release) -> list[str]:
        """Return a release's Requires-Dist lines, if possible without fetching all of it."""
        if not isinstance(self._installer, Pip):
            return self.fetch(release).requirements
        if release not in self._requirements:
            with self._asking(release):
                found, megabytes = self._installer.requirements(release.spec, self._folder)
            self._requirements[release] = found
            self._megabytes += megabytes
        return self._requirements[release]

    def fetch(self, release: Release) -> Distribution:
        """Return a release as installed in a temporary folder, or raise ``FetchError``."""
        if release not in self._fetched:
            log.info("fetching %s", release)
            target = os.path.join(self._folder, f"{release.name}-{release.version}")
            with self._asking(release):
                self._installer.unpack(release.name, release.spec, self._folder, target)
                found = glob.glob(f"{glob.escape(target)}/**/*.dist-info", recursive=True)
                if not found:
                    raise FetchError("the installer's settings put it elsewhere")
                site, info = os.path.split(min(found, key=lambda path: path.count(os.sep)))
                new = Distribution(files=FileSystem(), site=site, info_folder=info)
                self._megabytes += new.size / 10**6
                # uv checks this only against the index's page, but pip and a lock would refuse it.
                with contextlib.suppress(InvalidSpecifier):
                    if self._installer.version not in SpecifierSet(new.requires_python):
                        raise FetchError("it needs another Python")
            self._fetched[release] = new
        return self._fetched[release]

    def close(self) -> None:
        scratch.remove_folder(self._folder)

    @contextlib.contextmanager
    def _asking(self, subject: Release | str) -> Iterator[None]:
        """Keep a request within the limits, and remember its failure."""
        if failure := self._failures.get(subject, self._timeout):
            raise failure
        if len(self._fetched) >= MAX_WHEELS:
            raise FetchError(f"the limit of {MAX_WHEELS} wheels is reached")
        if self._megabytes >= MAX_MEGABYTES:
            raise FetchError(f"the limit of {MAX_MEGABYTES} MB is reached")
        try:
            yield
        except TooSlowError as error:
            self._timeout = error
            raise
        except FetchError as error:
            self._failures[subject] = FetchError(f"for {subject}, {error}")
            raise self._failures[subject] from None
