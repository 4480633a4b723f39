"""Whether files were built and tested together, which excuses what they have in common."""

from __future__ import annotations

import functools

from symsim._fs.files import FileSystem
from symsim._model.linkmap import Module
from symsim._packages.distributions import Distribution
from symsim._packages.owners import find_distribution, find_owner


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
