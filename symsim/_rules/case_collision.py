"""case-collision: two files are one file to Windows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.disk import Disk
from symsim._model.findings import CAUSE, GUESS, Finding
from symsim._model.linkmap import base_name, folder_of
from symsim._model.phrases import listing
from symsim._model.settings import Settings
from symsim._rules.rule import Fault, Rule

_EXPLANATION = """\
Two files of a Windows build have paths that differ only in case, as can happen when it is put
together on Linux. Windows ignores case, so unpacking it there leaves only one of them, and which
one depends on the tool.

The other findings suppose that the file spelled exactly as the import is the one that loads, or
else the first in sorted order.

To fix it, remove or rename one.
"""


def report_collision(paths: Sequence[str]) -> Finding:
    """Return the finding for some paths that differ only in case."""
    names = list(dict.fromkeys(map(base_name, paths)))
    return Finding(
        rule=RULE.name,
        severity="warning",
        message=f"{listing(names if len(names) == len(paths) else paths)} differ only in case",
        paths=tuple(paths),
        hints=(
            f"{CAUSE}Windows ignores case in file names, so only one survives being copied there",
            f"{GUESS}remove or rename one",
        ),
    )


def _judge(simulation: Simulation, _settings: Settings) -> Iterator[Fault]:
    if not simulation.is_windows:
        return
    files, disk, seen = simulation.files, Disk(simulation.files), set()
    for request in simulation.link_map.dependencies:
        last = request.attempts[-1] if request.attempts else None
        if last is None or last.outcome not in ("chosen", "refused") or last.path in seen:
            continue
        folder = folder_of(last.path)
        names = disk.spellings(folder, base_name(last.path)) if folder else []
        twins = [files.join(folder, name) for name in names]
        if len(twins) > 1 and len(set(map(files.real_path, twins))) > 1:
            seen.update(twins)
            yield Fault(
                finding=report_collision(twins), step=request.step, module=request.requester
            )


RULE = Rule(
    name="case-collision",
    summary="two files of a Windows build differ only in case",
    explanation=_EXPLANATION,
    judge=_judge,
)
