"""shadowed-library among installed packages: two that give one name to different libraries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._fs.files import FileSystem
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.phrases import count
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._python.conflicts import Conflict, find_conflicts
from symsim._rules.process.shadowing.wording import NAME
from symsim._rules.rule import check


@attrs.frozen
class Installed:
    """The native files of some site folders."""

    files: FileSystem
    paths: Sequence[str]


@check(Installed, NAME)
def _judge(installed: Installed, _settings: Settings) -> Iterator[Fault]:
    return map(_report_conflict, find_conflicts(installed.files, installed.paths))


def _report_conflict(conflict: Conflict) -> Fault:
    (one, other), (first, second) = conflict.copies, conflict.owners
    ours, theirs = one.exports.names, other.exports.names
    kind = "SONAME" if one.format == "elf" else "name"
    hints = [Hint.cause(f"both have that {kind}, so whichever loads first serves both packages")]
    if ours != theirs:
        hints.append(
            Hint.note(
                f"{count(len(ours - theirs), 'symbol')} only in the copy of {first.name}, "
                f"and {len(theirs - ours):,} only in that of {second.name}"
            )
        )
    return Fault(
        rule=NAME,
        effect="risky",
        message=f"{first} and {second} both ship {conflict.name}, with different contents",
        kind="same-name",
        files=roles(subject=[one.path, other.path]),
        names=(conflict.name,),
        hints=(
            *hints,
            Hint.guess(
                "if one program imports both, try symsim import on them, with --try-releases"
            ),
        ),
    )
