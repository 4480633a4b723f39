"""The releases that the user's indexes offer as wheels for one Python, through unearth."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from typing import IO, Any, cast

import attrs
from packaging.version import InvalidVersion, Version
from unearth import Link, PackageFinder, TargetPython
from unearth.collector import is_secure_origin

from symsim._fs.files import FileSystem
from symsim._fs.wheel import Wheel
from symsim._model.errors import FileError
from symsim._packages.distributions import canonical_name, requirements_in
from symsim._packages.downloads import Downloads, FetchError, log
from symsim._packages.index_settings import IndexSettings
from symsim._packages.requirements import applicable, satisfies

_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
_MAX_METADATA = 8 << 20

logging.getLogger("unearth").addHandler(logging.NullHandler())  # we word its failures ourselves


@attrs.frozen(kw_only=True)
class Release:
    """The best wheel of one version of a project."""

    name: str
    version: Version
    link: Link = attrs.field(eq=False)

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Index:
    """Nothing is asked for twice. ``problems`` are the sources that could not be listed."""

    def __init__(
        self,
        settings: IndexSettings,
        markers: Mapping[str, str],
        abi: str,
        platforms: Sequence[str],
    ) -> None:
        default = PackageFinder().sources[0]["url"]
        indexes = [settings.index or default, *settings.extra_indexes] * settings.uses_indexes
        self._sources = [
            *((url, True) for url in indexes),
            *((u, False) for u in settings.find_links),
        ]
        self._constraints = list(applicable(settings.constraints, markers))
        version = tuple(map(int, markers["python_full_version"].split(".")))
        self._target = TargetPython(version, [abi], "cp", list(platforms))
        self.downloads = Downloads(settings, indexes)
        self.problems: dict[str, None] = {}
        self._releases: dict[str, list[Release]] = {}
        self._requirements: dict[Release, list[str]] = {}
        self._paths: dict[Release, str | FetchError] = {}

    def releases(self, name: str) -> list[Release]:
        """Return a project's final releases that pip's constraints allow, the oldest first."""
        if name not in self._releases:
            log.info("listing the releases of %s", name)
            found: dict[Version, Release] = {}
            limits = [r.specifier for r in self._constraints if canonical_name(r.name) == name]
            # A folder of wheels comes last, and wins: what is on the disk need not be fetched.
            for source in self._sources:
                for package in reversed(self._list(name, *source)):
                    with contextlib.suppress(InvalidVersion):
                        version = Version(package.version or "")
                        if not version.is_prerelease and all(
                            satisfies(str(version), s) for s in limits
                        ):
                            found[version] = Release(name=name, version=version, link=package.link)
            self._releases[name] = [found[version] for version in sorted(found)]
        return self._releases[name]

    def _list(self, name: str, source: str, is_index: bool) -> list[Any]:
        if "://" not in source and not os.path.exists(source):
            return []  # as pip does
        finder = PackageFinder(
            self.downloads.client,
            index_urls=[source] * is_index,
            find_links=[source] * (not is_index),
            target_python=self._target,
            only_binary=[name],
        )
        try:
            link = Link(source)
            if source.startswith("http:") and not is_secure_origin(self.downloads.client, link):
                raise FetchError(f"{link.redacted} is not HTTPS, and is no trusted-host of pip's")
            return self.downloads.attempt(source, lambda: list(finder.find_all_packages(name)))
        except (FetchError, ValueError) as error:
            self.problems[str(error)] = None
            return []

    def requirements(self, release: Release) -> list[str]:
        """Return a release's Requires-Dist lines, if possible without fetching all of it."""
        if release not in self._requirements:
            data = self._metadata_alone(release.link) or self._metadata_in(
                self.fetch(release), release
            )
            self._requirements[release] = requirements_in(data.decode("utf-8", "replace"))
        return self._requirements[release]

    def fetch(self, release: Release) -> str:
        """Return the path of a release's wheel, or raise ``FetchError``."""
        link = release.link
        if release not in self._paths:
            try:
                path = str(link.file_path) if link.is_file else self.downloads.save(link)
                self._paths[release] = path
            except FetchError as error:
                self._paths[release] = error
        if isinstance(found := self._paths[release], FetchError):
            raise found
        return found

    def _metadata_alone(self, link: Link) -> bytes | None:
        """Ask for the index's own copy (PEP 658), or else read the end of the wheel."""
        if link.is_file:
            return None
        with contextlib.suppress(FetchError):
            if link.dist_info_link:
                return self.downloads.read(link.dist_info_link)
        # On any damage the whole wheel is fetched, and that says what is wrong.
        with contextlib.suppress(Exception):
            if stream := self.downloads.open_in_place(link):
                archive = zipfile.ZipFile(cast(IO[bytes], stream))
                with archive.open(next(filter(_METADATA.fullmatch, archive.namelist()))) as member:
                    return member.read(_MAX_METADATA)
        return None

    def _metadata_in(self, path: str, release: Release) -> bytes:
        try:
            wheel = Wheel(FileSystem(), path)
            with contextlib.closing(wheel):
                for name in filter(_METADATA.fullmatch, wheel.members):
                    with wheel.open(name) as member:
                        return member.read(_MAX_METADATA)
        except FileError as error:
            raise FetchError(f"{release.link.filename} is corrupt: it {error.cause}") from None
        raise FetchError(f"{release.link.filename} is corrupt: it has no METADATA")


def verify(release: Release, path: str) -> None:
    """Read every member of a wheel, as an installer would, or raise ``FetchError``."""
    try:
        with contextlib.closing(Wheel(FileSystem(), path)) as wheel:
            for name in wheel.members:
                with wheel.open(name) as member:
                    while member.read(1 << 20):
                        pass
    except FileError as error:
        raise FetchError(f"{release.link.filename} is corrupt: it {error.cause}") from None
