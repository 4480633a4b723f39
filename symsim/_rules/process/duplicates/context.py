"""What every part of the rule is given: the process, the runtimes, and who owns each file."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import attrs

from symsim._fs.files import FileSystem
from symsim._loaders.simulation import Simulation
from symsim._model.linkmap import Module
from symsim._packages.distributions import Distribution
from symsim._packages.owners import find_distribution, find_owner
from symsim._rules.process.duplicates.table import Entry


class Packages:
    """The owners of one process's files. Python's lists are quick to read, and dpkg's are not."""

    def __init__(self, files: FileSystem) -> None:
        self._wheel = functools.cache(functools.partial(find_distribution, files))
        self._owner = functools.cache(functools.partial(find_owner, files))

    def wheel_of(self, module: Module) -> Distribution | None:
        return self._wheel(module.path)

    def is_from_wheel(self, module: Module) -> bool:
        return self._wheel(module.path) is not None

    def share_wheel(self, first: Module, second: Module) -> bool:
        one = self._wheel(first.path)
        other = one and self._wheel(second.path)
        return bool(one and other and (one.name, one.version) == (other.name, other.version))

    def is_add_on(self, module: Module, base: Module) -> bool:
        """Tell whether a file's wheel was released for just this release of another's."""
        from symsim._packages.requirements import is_add_on

        one, other = self._wheel(module.path), self._wheel(base.path)
        return bool(module.binary.format != "pe" and one and other and is_add_on(one, other))

    def is_released(self, module: Module) -> bool:
        """Tell whether a file belongs to an installed package, so many have run it as it is."""
        return self._owner(module.path) is not None

    def common_build(self, first: Module, second: Module) -> str | None:
        """Return the package that both files come from, if they do."""
        one = self._owner(first.path)
        other = one and self._owner(second.path)
        if one is None or other is None:
            return None
        # dpkg splits one source into several packages, which share a version and its revision.
        same_source = one.kind == other.kind == "dpkg" and one.version == other.version != ""
        return str(one) if one == other or same_source else None


@attrs.frozen(kw_only=True, eq=False)
class Context:
    """One process under judgement. Without ``notes``, work that can only end in one is skipped."""

    simulation: Simulation
    entries: Sequence[Entry]
    packages: Packages
    notes: bool

    @property
    def files(self) -> FileSystem:
        return self.simulation.files

    def passes_over(self, first: Module, second: Module) -> bool:
        """Tell, before any costly evidence is read, that two ELF files can rate only a note."""
        if self.notes or self.simulation.is_windows:
            return False
        return self.packages.share_wheel(first, second)
