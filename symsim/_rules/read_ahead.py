"""Does some of the checks' work early, in time that would otherwise be spent waiting.

It only fills caches, so no finding depends on how much of it is done.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from symsim._fs.files import FileSystem
from symsim._model.linkmap import Module
from symsim._packages.owners import find_distribution
from symsim._rules.catalogue import import_rules
from symsim._rules.per_file import debug_info

_MAX_DEBUG_FILE = 32 << 20  # a larger one can take seconds, and the process may never be checked


def read_ahead(files: FileSystem, module: Module) -> Iterator[object]:
    """Prepare the checks of one module of a Python process. Yield between small pieces of work."""
    if module.index == 0:
        yield from import_rules("process", "python")
    from symsim._rules.process.duplicates import evidence

    yield module.binary.exports.names
    if module.assumed:
        return
    yield find_distribution(files, module.path)
    with contextlib.suppress(OSError):
        is_own = not evidence.is_installed(files, module.path)
        if is_own and files.stat(module.path).st_size <= _MAX_DEBUG_FILE:
            yield debug_info(files, module.binary)
