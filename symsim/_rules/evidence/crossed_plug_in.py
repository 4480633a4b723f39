"""mismatched-build, for a recorded open of a plug-in that links with another copy of its opener."""

from __future__ import annotations

from collections.abc import Iterator

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.linkmap import Module
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.process.shadowing.two_versions import stem_of_module
from symsim._rules.rule import check


@attrs.frozen(kw_only=True)
class CrossedPlugIn:
    """``opener`` opens a plug-in whose ``own`` copy of it is another file."""

    plug_in: Module
    opener: Module
    own: Module
    has_failed: bool  # the command


def find_crossed(simulation: Simulation, *, has_failed: bool) -> Iterator[CrossedPlugIn]:
    """Yield each such open of a process."""
    for call in simulation.link_map.dependencies:
        opener, plug_in = call.requester, call.provider
        if call.kind == "open" and plug_in and plug_in.loaded and stem_of_module(opener):
            for own in filter(None, (each.provider for each in simulation.requests_of(plug_in))):
                if own != opener and stem_of_module(own) == stem_of_module(opener):
                    yield CrossedPlugIn(
                        plug_in=plug_in, opener=opener, own=own, has_failed=has_failed
                    )


@check(CrossedPlugIn, "mismatched-build")
def _judge(found: CrossedPlugIn, _settings: Settings) -> Iterator[Fault]:
    plug_in, opener = found.plug_in, found.opener
    yield Fault(
        rule="mismatched-build",
        kind="framework",
        effect="broken" if found.has_failed else "risky",
        message=f"{opener.name} opens {plug_in.name}, a plug-in for another copy: {found.own.name}",
        files=roles(subject=plug_in, loser=found.own, winner=opener),
        hints=(
            Hint.cause("each copy has its own state, and the plug-in talks to the other one"),
            Hint.guess(
                f"keep {plug_in.folder} off the path on which {opener.name} looks for plug-ins, "
                "or install only one of the two copies"
            ),
        ),
    )
