"""Imports LIEF late, as that takes longer than most checks, and keeps its log off the terminal."""

from __future__ import annotations

import functools
import io
from collections.abc import Iterable
from typing import Any

from symsim._formats.bounded import Region

MAX_WHOLE_FILE = 4 << 20  # LIEF copies all that it is given


@functools.cache
def import_lief() -> Any:
    """Return the ``lief`` module."""
    import lief

    lief.logging.disable()
    lief.disable_leak_warning()  # it would list its own types at exit, if they were not collected
    return lief


def whole_file(region: Region, cleared: Iterable[tuple[int, int]]) -> io.BytesIO:
    """Return a file for LIEF, with the header fields at some offsets and sizes set to zero.

    They point to tables that no loader reads, and that no option of LIEF's turns off.
    """
    file = io.BytesIO(region.head(region.size))
    for offset, size in cleared:
        file.seek(offset)
        file.write(bytes(size))
    return file


def text_of(item: Any, attribute: str = "name") -> str:
    """Return a string of a LIEF object. For text not in UTF-8, LIEF gives bytes or raises."""
    try:
        value = getattr(item, attribute)
    except UnicodeDecodeError as error:
        value = error.object
    return value if isinstance(value, str) else value.decode("utf-8", "surrogateescape")
