"""Keeps one copy of equal sets of names: a scan binds one library alike in many processes."""

from __future__ import annotations

import weakref

_SMALL = 4  # a set holds this many in its own object
_in_use: weakref.WeakValueDictionary[int, frozenset[str]] = weakref.WeakValueDictionary()


def shared_set(names: frozenset[str]) -> frozenset[str]:
    """Return an equal set that is already in use, or else this one."""
    known = _in_use.setdefault(hash(names), names) if len(names) > _SMALL else names
    return known if known == names else names
