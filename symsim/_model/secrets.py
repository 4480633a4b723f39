"""Takes passwords and tokens out of the text that a report quotes. Reports get shared."""

from __future__ import annotations

import re

_NAME = r"(?:pass(?:word|wd|phrase)|secret|token|credentials?|signature|(?:api|access)[_-]?key)"
# What is kept is in the first group, and the secret follows it.
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # The user and password of an address. The password may hold any character, even "/" or "@".
        r"(://)(?:[^\s/:@]{1,200}:(?!\d{1,5}/)\S{0,500}|[^\s/:@]{1,500})(?=@)",
        r"((?<![^\s=\"'])[\w.-]{1,100}:)[^\s:/\\@?][^\s@]{0,200}(?=@[\w.-]{1,253}:\d)",
        r"(/t/)[\w-]{20,100}(?=/)",  # conda's tokens
        rf"({_NAME}(?:_\w{{1,30}})?=(?!=)\\?[\"']?|[?&](?:key|sig|auth)=)[^\s&\"'\\]+",
        rf"({_NAME}[\"']: ?[\"']|--(?:\w{{1,30}}-)?{_NAME} )[^\s\"']+",
        r"(authorization: \w{1,20} |\bbearer )[\w.~+/=-]{8,}",
        r"(\b(?:gh[pousr]_|github_pat_|glpat-|pypi-|xox[a-z]-))[\w-]{20,}",
    )
]


def redact(text: str) -> str:
    """Return a text with ``***`` in place of whatever has the shape of a secret."""
    for pattern in _SECRETS:
        text = pattern.sub(r"\1***", text)
    return text
