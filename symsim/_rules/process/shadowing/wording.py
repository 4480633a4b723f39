"""The finding for a copy that lost."""

from __future__ import annotations

from collections.abc import Sequence

from symsim._loaders.simulation import Simulation
from symsim._model.faults import Effect
from symsim._model.hints import Hint
from symsim._model.roles import roles
from symsim._rules.process.shadowing.losers import BESIDE, Loser
from symsim._rules.rule import ProcessFault
from symsim._rules.wording import describe_rule

NAME = "shadowed-library"


def why_it_won(simulation: Simulation, loser: Loser) -> str:
    """Say which rule chose the winner, and who supplied it."""
    request, winner = loser.request, loser.winner
    arrival = simulation.arrival(winner)
    if arrival is None or not arrival.attempts:
        return f"{winner.name} is in the process from the start"
    how = describe_rule(arrival.attempts[-1])
    if request.rule == "loaded":
        opening = simulation.opening(arrival.step)
        who = f"for {arrival.requester.name}"
        if arrival.kind == "preload":
            who = "as a preload"
        elif opening and opening.reason:
            who = f"by {opening.reason}"
        elif arrival.kind == "open":
            who = "by an earlier open"
        return (
            f"{request.name} was already loaded {who} (through {how}), and the loader reuses a "
            f"loaded name, so {request.requester.name} gets that copy with no search"
        )
    if loser.attempt.rule == BESIDE:
        return (
            f"the winner was found through {how}; {request.requester.name}'s folder is not searched"
        )
    if loser.attempt.rule == arrival.attempts[-1].rule:
        return f"the winner comes first in {how}"
    return f"{how} is searched before {describe_rule(loser.attempt)}"


def shadowing_fault(
    simulation: Simulation,
    loser: Loser,
    *,
    effect: Effect,
    kind: str,
    ending: str,
    step: int,
    symbols: Sequence[str] = (),
) -> ProcessFault:
    """Build the fault. ``ending`` finishes "the wrong NAME wins: it ..."."""
    request, winner = loser.request, loser.winner

    return ProcessFault(
        rule=NAME,
        effect=effect,
        message=f"the wrong {request.name} wins: it {ending}",
        files=roles(winner=winner.path, loser=loser.path, importer=request.requester),
        names=(request.name,),
        causes=((kind, winner.real_path),),
        symbols=tuple(symbols),
        evidence=(f"won:  {winner.path}", f"lost: {loser.path}"),
        hints=(Hint.cause(why_it_won(simulation, loser)),),
        step=step,
        module=request.requester,
        other=winner,
        dependency=request,
        kind=kind,
    )
