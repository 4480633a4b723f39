"""shadowed-library: the wrong copy won."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._loaders.simulation import Simulation
from symsim._model.settings import Settings
from symsim._rules.process.shadowing.advice import advise_on_shadowing
from symsim._rules.process.shadowing.cures import find_curing_copies
from symsim._rules.process.shadowing.displaced import find_displaced_copies
from symsim._rules.process.shadowing.two_versions import find_two_versions
from symsim._rules.process.shadowing.wording import NAME
from symsim._rules.rule import ProcessFault, Rule, check

RULE = Rule(
    name=NAME,
    summary="the wrong copy of a library won",
    explanation="""\
Several copies of a library exist, and the loader takes the wrong one.

The loader takes the first file with the right name, and never looks at what it defines. If a
library of that name is in the process already, it does not search at all. So an old toolkit on
LD_LIBRARY_PATH or PATH, or a package that was imported earlier, can hide the copy that a file was
built for.

It is an error when a copy that lost has what the winner lacks, and the load fails for want of it.
It is a warning when the winner displaces a different copy that was shipped with its user, or when
two versions of one library are in the process and their symbols can mix. A copy from the same
build is not reported, nor is a library that was preloaded on purpose.

For a Python import, this rule also reports a checkout or an old build that hides an installed
package.

To fix it, reorder or shorten the search path, load the right copy first, or give the two copies
different SONAMEs.
""",
)


@check(Simulation, RULE.name, advise=advise_on_shadowing)
def _judge(simulation: Simulation, settings: Settings) -> Iterator[ProcessFault]:
    cured = list(find_curing_copies(simulation))
    yield from cured
    yield from find_displaced_copies(simulation, {fault.other for fault in cured})
    yield from find_two_versions(simulation, notes=settings.wants_notes(NAME))
