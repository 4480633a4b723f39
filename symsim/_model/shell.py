"""Spells a command so that a shell gives back exactly its words."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

_PLAIN_ON_WINDOWS = re.compile(r"[\w\\/:.=+-]+")
_EXPANDS_ON_WINDOWS = re.compile(r"[\"%$`!\u201c-\u201e]|\\$")


def quote_command(words: Sequence[str], *, is_windows: bool = False) -> str:
    """Quote for a POSIX shell, or else for both cmd.exe and PowerShell.

    Those two share no way to keep some characters from expanding. Such a word gets PowerShell's.
    """
    return " ".join(map(_quote_on_windows, words)) if is_windows else shlex.join(words)


def _quote_on_windows(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    if _EXPANDS_ON_WINDOWS.search(word):
        return "'" + re.sub("(['\u2018-\u201b])", r"\1\1", word) + "'"
    return f'"{word}"'
