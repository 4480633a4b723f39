"""The packages around a fault, and the commands that change them."""

from __future__ import annotations

import functools
from collections.abc import Mapping

import attrs

from symsim._fs.disk import as_windows_spells
from symsim._fs.display_names import WHEELS
from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of
from symsim._model.hints import PACKAGES, Hint
from symsim._model.paths import below, join
from symsim._packages.commands import Commands, Remedy, describe_command
from symsim._packages.distributions import Distribution, distributions_in
from symsim._packages.owners import Owner, find_installers, site_folders
from symsim._packages.projects import Project, find_project
from symsim._packages.requirements import Unmet, find_unmet
from symsim._python.discovery import python_of_path
from symsim._python.interpreter import Interpreter
from symsim._python.script import Environment
from symsim._python.search_path import user_site


@attrs.frozen(kw_only=True, slots=False)
class Installation:
    """A machine, and the Python packages that one interpreter sees there."""

    system: System
    is_windows: bool
    python: Interpreter | None
    sites: tuple[str, ...]

    @classmethod
    def of(cls, environment: Environment) -> Installation:
        python, entries = environment.python, environment.search_path.entries
        sites = tuple(entry.folder for entry in entries)
        return cls(
            system=environment.system, is_windows=python.is_windows, python=python, sites=sites
        )

    @classmethod
    def around(cls, system: System, site: str | None, *, is_windows: bool) -> Installation:
        """Return that of a site folder, for a process whose imports were not followed."""
        python = python_of_path(system, site) if site else None
        files = files_of(system)
        siblings = site_folders(files, python.prefix) if python else ()
        distinct = {files.real_path(each): each for each in (*siblings, site) if each}
        sites = tuple(distinct.values())
        return cls(system=system, is_windows=is_windows, python=python, sites=sites)

    @property
    def files(self) -> FileSystem:
        return files_of(self.system)

    @property
    def is_real(self) -> bool:
        """False for wheels that we have only laid out as if they were installed."""
        return not any(below(site, WHEELS) for site in self.sites)

    @functools.cached_property
    def distributions(self) -> list[Distribution]:
        return [each for site in self.sites for each in distributions_in(self.files, site)]

    @property
    def markers(self) -> Mapping[str, str]:
        return self.python.markers if self.python else {"extra": ""}

    @functools.cached_property
    def project(self) -> Project | None:
        if self.python is None or not self.is_real:
            return None
        return find_project(self.system, self.python.prefix)

    @property
    def commands(self) -> Commands:
        python = self.python if self.python and self.is_real and not self.python.is_stub else None
        is_managed = False
        if python and python.prefix == python.base_prefix:
            markers = (join(folder, "EXTERNALLY-MANAGED") for folder in python.stdlib)
            is_managed = any(map(self.files.is_file, markers))
        return Commands(
            files=self.files,
            python=python.executable if python else None,
            prefixes=(python.prefix, python.base_prefix) if python else (),
            installed=self.distributions,
            project=self.project,
            user_site=user_site(self.system, python) if python else None,
            is_managed=is_managed,
        )

    def unmet(self, owner: Owner) -> list[Unmet]:
        return list(find_unmet(self.files, owner, self.distributions, self.markers))

    def cure(self, remedy: Remedy, *, topic: str = PACKAGES) -> tuple[Hint, ...]:
        """Return the advice to carry out a remedy, if there is one."""
        if not remedy:
            return ()
        if isinstance(remedy, str):
            return (Hint.guess(remedy, topic=topic),)
        words = tuple(map(self._as_the_machine_spells, remedy))
        text = describe_command(words, is_windows=self.is_windows)
        return (Hint.guess(text, words if self.is_real else (), topic=topic),)

    def reinstall(self, path: str) -> tuple[Hint, ...]:
        """Return the advice to reinstall a file's package, if it has one."""
        owner = next(iter(find_installers(self.files, path)), None) if self.is_real else None
        if owner is None:
            return ()
        if owner.distribution and owner.distribution.site not in self.sites:
            owner = attrs.evolve(owner, distribution=None)  # it is in another Python's folder
        return self.cure(self.commands.reinstall(owner))

    def _as_the_machine_spells(self, word: str) -> str:
        return as_windows_spells(self.files, word) if self.is_windows else word
