"""Reads the undefined references that a linker's messages name, and the files that make them."""

from __future__ import annotations

import re

import attrs

_MAX_NAMES = 40
_UNDEFINED = re.compile(
    r"undefined reference to (?:symbol )?[`'\u2018](.{1,2000})['\u2019]"
    # lld, which words a shared library's undefined name differently in each release
    r"|(?:error: undefined symbol:|undefined reference(?: to|:| due to [\w-]+:)) "
    r"(?![`'\u2018]|symbol )(.{0,2000}?\S)(?: \[--no-allow-shlib-undefined\])?\s*$",
    re.M,
)
_REFERRER = re.compile(r"undefined reference|: [Ii]n function |>>> ")
_FILE = re.compile(
    r"(?<![^\s:])([^\s:()]+\.(?:a|o|obj|so[.\d]*))(?:\(([^\s()]+)\))?(?=:|$| \(disallowed)"
)
_SOURCE = re.compile(r"(?<![^\s:])([^\s:()]+\.(?:c|cc|cpp|cxx|f|f90)):")


@attrs.frozen
class Complaints:
    """``names`` are as printed, so demangled. ``files`` has each with its member, if any.

    Only the first few names are kept, of ``total``.
    """

    names: tuple[str, ...]
    files: tuple[tuple[str, str], ...]
    total: int
    source: str | None
    is_mingw: bool


def read_complaints(text: str) -> Complaints:
    """Return what GNU ld, lld or mold says is undefined."""
    names = dict.fromkeys(gnu or lld for gnu, lld in _UNDEFINED.findall(text))
    lines = "\n".join(line[:2000].rstrip() for line in text.splitlines() if _REFERRER.search(line))
    files = dict.fromkeys(file for line in lines.split("\n") for file in _FILE.findall(line))
    return Complaints(
        names=tuple(name.partition("@@")[0] for name in names)[:_MAX_NAMES],
        files=tuple(files)[:_MAX_NAMES],
        total=len(names),
        source=next(iter(_SOURCE.findall(lines)), None),
        is_mingw="mingw32" in text,
    )
