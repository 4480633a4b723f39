"""export-limit: a DLL or a static library is at or near a limit of its format."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._model.findings import CAUSE, GUESS, Finding
from symsim._model.linkmap import base_name
from symsim._model.pe import MAX_EXPORTS, PeBinary
from symsim._rules.rule import Rule

_EXPLANATION = """\
A DLL can have at most 65,535 exports, because an ordinal has 16 bits. `symsim exports` warns from
90% of that, since the link fails outright at the first export too many (LNK1189 with MSVC, "too
many exported symbols" with lld, "export ordinal too large" with GNU ld).

`symsim link` reports the like limits of a .lib file under this rule: 65,535 members, and 4 GiB.

To fix it, export only what is marked (turn off WINDOWS_EXPORT_ALL_SYMBOLS or
--export-all-symbols), or split the library.
"""
_WARN_FROM = MAX_EXPORTS * 9 // 10


def report_limit(dll: PeBinary) -> Iterator[Finding]:
    """Yield a warning if a DLL has nearly all the exports that it can have."""
    used = len(set(dll.directory.ordinals))
    if used >= _WARN_FROM:
        yield Finding(
            rule=RULE.name,
            severity="warning",
            message=f"{base_name(dll.path)} has {used:,} exports, and the limit is {MAX_EXPORTS:,}",
            paths=(dll.path,),
            hints=(
                f"{CAUSE}an ordinal has 16 bits, so the link fails once the limit is passed",
                f"{GUESS}export only what users need, or split the DLL",
            ),
        )


RULE = Rule(
    name="export-limit",
    summary="a DLL is near the limit of 65,535 exports",
    explanation=_EXPLANATION,
)
