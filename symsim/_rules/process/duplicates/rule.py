"""duplicate-definition: two definitions where the program needs one."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice
from symsim._model.settings import Settings
from symsim._rules.advice import changes
from symsim._rules.explanations import find_rule
from symsim._rules.process.duplicates.allocators import judge_allocators
from symsim._rules.process.duplicates.channels import find_channels
from symsim._rules.process.duplicates.context import Context, Packages
from symsim._rules.process.duplicates.copies import judge_copies
from symsim._rules.process.duplicates.exchange import judge_exchanges
from symsim._rules.process.duplicates.interposition import judge_interposition, retell_interposition
from symsim._rules.process.duplicates.split_state import judge_split_state
from symsim._rules.process.duplicates.table import all_entries
from symsim._rules.process.duplicates.wording import RULE_NAME
from symsim._rules.rule import ProcessFault, check

RULE = find_rule(RULE_NAME)


def _advise(simulation: Simulation, fault: ProcessFault) -> Iterator[Advice]:
    """Propose other orders and scopes, so that each library keeps its own definitions."""
    loser, winner = fault.module, fault.other
    if winner is not None and fault.kind not in ("split-state", "allocator"):
        yield Advice(
            proposals=(
                *changes.reorder(simulation, winner.step, loser.step),
                *changes.reopen(simulation, winner, "RTLD_LOCAL"),
                *changes.reopen(simulation, loser, "RTLD_DEEPBIND"),
            )
        )


@check(Simulation, RULE.name, advise=_advise, retell=retell_interposition)
def _judge(simulation: Simulation, settings: Settings) -> Iterator[ProcessFault]:
    context = Context(
        simulation=simulation,
        entries=all_entries(settings.runtimes),
        packages=Packages(simulation.files),
        notes=settings.wants_notes(RULE_NAME),
    )
    channels = list(find_channels(context))
    yield from judge_interposition(context)
    yield from judge_allocators(simulation)
    explained = set()
    for entry in context.entries:
        splits = list(judge_exchanges(context, channels, entry))
        explained |= {frozenset((fault.module, fault.other)) for fault in splits}
        yield from splits or judge_copies(context, entry)
    yield from judge_split_state(context, channels, explained)
