"""Matches text against the shell wildcards of a table or a setting."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from fnmatch import translate


def matches_any(text: str, patterns: Iterable[str]) -> bool:
    """Tell whether a text fits any of some wildcards. Letter case matters."""
    return _compile(*patterns).match(text) is not None


@functools.lru_cache(maxsize=1024)
def _compile(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")
