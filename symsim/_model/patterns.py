"""Matches text against the shell wildcards of a table or a setting."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterable, Set
from fnmatch import translate


def matches_any(text: str, patterns: Iterable[str]) -> bool:
    """Tell whether a text fits any of some wildcards. Letter case matters."""
    return _compile(*patterns).match(text) is not None


def matching(texts: Set[str], patterns: Collection[str]) -> Set[str]:
    """Return the texts that fit any of some wildcards. Plain names cost no search."""
    if any(mark in pattern for pattern in patterns for mark in "*?["):
        return set(filter(_compile(*patterns).match, texts))
    return {name for name in patterns if name in texts}


@functools.lru_cache(maxsize=1024)
def _compile(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")
