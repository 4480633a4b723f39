"""case-collision: two files are one file to Windows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._fs.disk import Disk
from symsim._loaders.simulation import Simulation
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name, folder_of
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.rule import ProcessFault, check, in_process, on_windows

RULE = find_rule("case-collision")


def report_collision(paths: Sequence[str]) -> Fault:
    """Return the finding for some paths that differ only in case."""
    names = list(dict.fromkeys(map(base_name, paths)))
    return Fault(
        rule=RULE.name,
        effect="risky",
        message=f"{listing(names if len(names) == len(paths) else paths)} differ only in case",
        files=roles(subject=paths),
        hints=(
            Hint.cause(
                "Windows ignores case in file names, so only one survives being copied there"
            ),
            Hint.guess("remove or rename one"),
        ),
    )


@check(Simulation, RULE.name, applies=on_windows)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    files, disk, seen = simulation.files, Disk(simulation.files), set()
    for request in simulation.link_map.dependencies:
        last = request.attempts[-1] if request.attempts else None
        if last is None or last.outcome not in ("chosen", "refused") or last.path in seen:
            continue
        folder = folder_of(last.path)
        names = disk.spellings(folder, base_name(last.path)) if folder else []
        namesakes = [files.join(folder, name) for name in names]
        if len(namesakes) > 1 and len(set(map(files.real_path, namesakes))) > 1:
            seen.update(namesakes)
            yield in_process(report_collision(namesakes), request.step, request.requester)
