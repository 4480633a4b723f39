"""The finding for a copy that lost."""

from __future__ import annotations

from collections.abc import Sequence

from symsim._loaders.simulation import Simulation
from symsim._model.findings import CAUSE, Finding, Severity
from symsim._rules.rule import Fault
from symsim._rules.shadowing.losers import BESIDE, Loser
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
    severity: Severity,
    cause: str,
    ending: str,
    step: int,
    symbols: Sequence[str] = (),
) -> Fault:
    """Build the fault. ``ending`` finishes "the wrong NAME wins: it ..."."""
    request, winner = loser.request, loser.winner
    users = () if request.requester.assumed else (request.requester.path,)
    finding = Finding(
        rule=NAME,
        severity=severity,
        message=f"the wrong {request.name} wins: it {ending}",
        paths=tuple(dict.fromkeys((winner.path, loser.path, *users))),
        symbols=tuple(symbols),
        evidence=(f"won:  {winner.path}", f"lost: {loser.path}"),
        hints=(CAUSE + why_it_won(simulation, loser),),
    )
    return Fault(
        finding=finding,
        step=step,
        module=request.requester,
        other=winner,
        dependency=request,
        cause=cause,
        alternative=loser.path,
    )
