"""export-limit: a DLL or a static library is at or near a limit of its format."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._fs.display_names import is_staged
from symsim._loaders.simulation import Simulation
from symsim._model.binary import Binary
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name, enclosing_sites
from symsim._model.pe import MAX_EXPORTS, PeBinary
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.rule import ProcessFault, check, in_process, on_windows

RULE = find_rule("export-limit")
_WARN_FROM = MAX_EXPORTS * 9 // 10


@check(Simulation, RULE.name, applies=on_windows)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    """It matters only to whoever links the DLL, so installed packages are left alone."""
    for module in simulation.link_map.modules:
        if not module.system and (is_staged(module.path) or not enclosing_sites(module.path)):
            yield from (in_process(f, module.step, module) for f in report_crowded(module.binary))


def report_crowded(dll: Binary) -> Iterator[Fault]:
    """Yield a warning if a DLL has nearly all the exports that it can have."""
    used = len(set(dll.directory.ordinals)) if isinstance(dll, PeBinary) else 0
    if used >= _WARN_FROM:
        yield Fault(
            rule=RULE.name,
            effect="risky",
            message=f"{base_name(dll.path)} has {used:,} exports, and the limit is {MAX_EXPORTS:,}",
            files=roles(subject=dll.path),
            hints=(
                Hint.cause("an ordinal has 16 bits, so the link fails once the limit is passed"),
                Hint.guess("export only what users need, or split the DLL"),
            ),
        )
