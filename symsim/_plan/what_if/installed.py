"""The files of a machine on which something is only taken to be installed."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from symsim._fs.overlay import Overlay
from symsim._fs.system import System, files_of
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._model.library_names import is_wheel
from symsim._model.paths import base_name, below
from symsim._packages.distributions import canonical_name, distributions_in
from symsim._packages.owners import Owner
from symsim._packages.requirements import find_unmet
from symsim._plan.what_if.homes import Home
from symsim._plan.what_if.packages import Installation, install_package, install_wheel


@attrs.frozen(kw_only=True)
class WhatIf:
    """What to install, and where.

    Attributes:
        system: The machine as it is.
        packages: The paths of wheels, conda packages and Debian packages, on our own machine.
        homes: The environments that wheels and conda packages go into.
        libraries: For each single library, the paths that it takes on the simulated machine.
    """

    system: System
    packages: Sequence[str]
    homes: Sequence[Home]
    libraries: Mapping[str, Sequence[str]] = attrs.field(factory=dict, hash=False)


class InstalledFiles(Overlay):
    """A machine's files after a what-if. An archive's member is unpacked only if it is read.

    A report states the ``assumptions``.
    """

    def __init__(self, what_if: WhatIf) -> None:
        super().__init__(files_of(what_if.system))
        self.what_if, self._identity = what_if, os.urandom(8)
        self.assumptions: list[str] = []
        # The releases by their folder and project, and then all the files that they push out.
        installed: dict[tuple[str, str], str] = {}
        old_files: list[str] = []
        for path in what_if.packages:
            for each in self._install(path):
                if (rival := installed.setdefault((each.folder, each.name), path)) != path:
                    raise FileError(path, f"{base_name(rival)} is a release of {each.name} too")
                old_files += (old for old in each.old_files if not self.base.is_folder(old))
                self.assumptions.append(f"{base_name(path)} is installed in {each.folder}")
        for library, paths in what_if.libraries.items():
            self.place(files_of(System()), dict.fromkeys(paths, library))
            self.assumptions += (f"{library} is installed as {path}" for path in paths)
        self.remove(old_files)
        self._installed = installed

    def contested(self) -> Iterator[Skipped]:
        """Yield the wheels that break a requirement. They may load, and still be refused."""
        for (site, name), path in self._installed.items():
            present = distributions_in(self, site) if is_wheel(path) else ()
            unmet = (u for each in present for u in find_unmet(self, Owner.of(each), present, {}))
            for each in (u for u in unmet if u.installed and canonical_name(u.name) == name):
                reason = f"{each.declarer} requires {each.text}, and its own code may refuse this"
                yield Skipped(path, reason, incomplete=True, advice="give a release of that too")

    def unused(self, judged: Iterable[str]) -> Iterator[Skipped]:
        """Yield what cannot have mattered to the files that were judged, so that it is no pass."""
        for library in (path for path, copies in self.what_if.libraries.items() if not copies):
            reason = "it replaces nothing, as no installed library of its name and machine is used"
            yield Skipped(library, reason, incomplete=True, advice="check a program that loads it")
        prefixes = [home.prefix for home in self.what_if.homes]
        if not any(below(path, prefix) for path in judged for prefix in prefixes):
            for path in filter(is_wheel, self.what_if.packages):
                reason = f"no target uses {prefixes[0]}, where it would be installed"
                yield Skipped(path, reason, incomplete=True, advice="name a Python with --python")

    def _install(self, path: str) -> list[Installation]:
        install = install_wheel if is_wheel(path) else install_package
        return install(self, path, self.what_if.homes)

    def __reduce__(self) -> tuple[Any, ...]:
        """Open archives cannot be sent to an executor's worker, so it installs them again."""
        return _install_once, (self.what_if, self._identity)


@functools.lru_cache(maxsize=2)
def _install_once(what_if: WhatIf, _identity: bytes) -> InstalledFiles:
    return InstalledFiles(what_if)
