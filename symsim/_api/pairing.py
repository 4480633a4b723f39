"""Decides which library of one process corresponds to which of another.

Paths differ between machines, so libraries are paired by ever looser criteria: the whole path, the
end of the path, the file name, and last the name without its version.
"""

from __future__ import annotations

import functools
import re
from collections import deque
from collections.abc import Callable, Hashable, Sequence

from symsim._model.library_names import is_windows_name
from symsim._model.snapshot import Library

# What follows the first dot, and the hash or version that repair tools and MinGW put before it.
_VERSION = re.compile(r"(-[0-9a-f]{8,32}|-\d+)*(\..*)?$", re.DOTALL)


def pair_libraries(first: Sequence[Library], second: Sequence[Library]) -> dict[int, int]:
    """Map positions in the first list to those of their counterparts in the second."""
    pairs = {0: 0}
    criteria: list[Callable[[Library], Hashable]] = [
        lambda library: (library.path, library.status),
        *(functools.partial(_ending, parts) for parts in (4, 3, 2, 1)),
        lambda library: (_ending(2, library)[:-1], _stem(library)),
        _stem,
    ]
    for criterion in criteria:
        taken = set(pairs.values())
        waiting: dict[Hashable, deque[int]] = {}
        for position, library in enumerate(second):
            if position not in taken:
                waiting.setdefault(criterion(library), deque()).append(position)
        for position, library in enumerate(first):
            if position not in pairs and (counterparts := waiting.get(criterion(library))):
                pairs[position] = counterparts.popleft()
    return pairs


def _ending(parts: int, library: Library) -> tuple[str, ...]:
    is_windows = is_windows_name(library.path)
    return tuple(re.split(r"[/\\]", library.path.lower() if is_windows else library.path)[-parts:])


def _stem(library: Library) -> str:
    return _VERSION.sub("", _ending(1, library)[0][:255], count=1)
