"""Reads the names of missing symbols from a list, or from a linker's error messages."""

from __future__ import annotations

import re

_ERROR_PATTERNS = (
    # link.exe gives a C++ name in quotes, and its raw name after it in brackets.
    re.compile(r'unresolved external symbol (?:".*?" \((\S+)\)|(\S+))'),
    re.compile(r"undefined reference to (?:symbol )?[`'\u2018](.+?)['\u2019](?: follow)?\s*$"),
    re.compile(
        r"undefined reference to:? ([^`'\u2018].*?)(?: \[--no-allow-shlib-undefined\])?\s*$"
    ),
    re.compile(r"undefined (?:hidden |protected )?symbol: (.+?)(?:, version \S+|\t.*)?\s*$"),
)
_VERSION = re.compile(r"(?<=[\w)])@@?[A-Za-z][\w.]*$")
# MinGW's ld is recognised by its path. ld.lld links both formats, so its name tells nothing.
_FORMAT_PATTERNS = {
    "coff": re.compile(r"\bLNK\d{4}\b|\blld-link\b|mingw|cygwin|\bld(?:\.\w+)?\.exe\b", re.I),
    "elf": re.compile(r"\b(?:ld|ld\.bfd|ld\.gold|mold): "),
}


def format_of_log(text: str) -> str:
    """Return the object format of the linker that wrote a log; empty if it does not show."""
    return next((name for name, sign in _FORMAT_PATTERNS.items() if sign.search(text)), "")


def parse_symbol_list(text: str) -> list[str]:
    """Return the names in a log's error messages, or else each line that is not a comment."""
    lines = [line.strip() for line in text.split("\n")]
    names = list(filter(None, map(name_in_complaint, lines)))
    return list(dict.fromkeys(names or (line for line in lines if line[:1] not in ("", "#"))))


def name_in_complaint(line: str) -> str | None:
    """Return the name in one line from GNU ld, lld, mold, link.exe or the loader."""
    match = next(filter(None, (pattern.search(line[:20_000]) for pattern in _ERROR_PATTERNS)), None)
    if match is None:
        return None
    name = match[match.lastindex or 0].removeprefix("__declspec(dllimport) ")
    return name if "?" in name else _VERSION.sub("", name)
