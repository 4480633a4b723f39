"""Holds Python's garbage collector back while symsim works."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator

_RARELY = 200_000  # new containers between two collections


@contextlib.contextmanager
def fewer_collections() -> Iterator[None]:
    """What is parsed is many long-lived containers, and next to no garbage."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _RARELY:  # it is off, or another call holds it back
        yield
        return
    gc.set_threshold(_RARELY, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
