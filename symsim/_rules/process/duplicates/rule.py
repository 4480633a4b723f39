"""duplicate-definition: two definitions where the program needs one."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice
from symsim._model.settings import Settings
from symsim._rules.advice import changes
from symsim._rules.process.duplicates.channels import find_channels
from symsim._rules.process.duplicates.context import Context, Packages
from symsim._rules.process.duplicates.copies import judge_copies
from symsim._rules.process.duplicates.exchange import judge_exchanges
from symsim._rules.process.duplicates.interposition import judge_interposition, retell_interposition
from symsim._rules.process.duplicates.split_state import judge_split_state
from symsim._rules.process.duplicates.table import all_entries
from symsim._rules.process.duplicates.wording import RULE_NAME
from symsim._rules.rule import ProcessFault, Rule, check

RULE = Rule(
    name=RULE_NAME,
    summary="two definitions where the program needs one",
    explanation="""\
The process holds two definitions of something that it needs once. That goes wrong in three ways.

Interposition (Linux). The loader gives each name to the first file that defines it, even for a
library's references to its own functions and variables. The library then runs a stranger's code,
or shares a variable with it. Hide the names, rename them, or keep the files in separate scopes.

Split state. Two files pass C++ objects to each other, but each keeps a private copy of a variable
that the code takes to be one: a registry, a singleton, or protobuf's empty string. What one file
stores, the other does not see. Put that code in one shared library.

Single runtimes. Some libraries, such as OpenMP, protobuf and LLVM, abort or corrupt data when a
process has two of them. Add your own under [[tool.symsim.runtime]] in pyproject.toml.

Inline functions, templates, copy relocations, replaced allocators, preloads, identical code and
the files of one package are not alarms. The doubtful cases are notes.

In `symsim link` it is a multiple definition, an object that is linked twice, a definition that
silently hides a different one in an archive, or a static library with variables that goes into
both the output and a library that it uses.
""",
)


def _advise(simulation: Simulation, fault: ProcessFault) -> Iterator[Advice]:
    """Propose other orders and scopes, so that each library keeps its own definitions."""
    loser, winner = fault.module, fault.other
    if winner is not None and fault.kind != "split-state":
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
    explained = set()
    for entry in context.entries:
        splits = list(judge_exchanges(context, channels, entry))
        explained |= {frozenset((fault.module, fault.other)) for fault in splits}
        yield from splits or judge_copies(context, entry)
    yield from judge_split_state(context, channels, explained)
