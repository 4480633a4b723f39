"""Advice where the wrong copy of a library wins."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice, guessing
from symsim._model.hints import Hint
from symsim._model.library_names import is_system_path
from symsim._model.roles import roles
from symsim._rules.advice import changes
from symsim._rules.process.shadowing.cures import find_cures
from symsim._rules.rule import ProcessFault


def advise_on_shadowing(simulation: Simulation, fault: ProcessFault) -> Iterator[Advice]:
    """Propose ways to let the loser win."""
    request, winner = fault.dependency, fault.other
    if request is not None and winner is not None:
        loser = next(file.path for file in fault.files if file.role == "loser")
        guess = f"update or remove {winner.path}, or give the two copies different names"
        if is_system_path(winner.path):  # other programs depend on it
            guess = f"use a build of {request.requester.name} for the system's {winner.name}"
        yield Advice(proposals=changes.prefer_copy(simulation, request, loser)) + guessing(guess)


def advise_on_losing_copy(simulation: Simulation, fault: ProcessFault) -> Advice:
    """Join a missing version, or a fault within a library, to the copy that lacks that fault."""
    for cure in find_cures(simulation):
        is_told_elsewhere = cure.symbols and fault.rule == "unresolved-symbol"
        if cure.explains(fault) and not is_told_elsewhere:
            loser = cure.loser
            text = f"{loser.path} would do, but {loser.winner.path} is loaded instead"
            return Advice(
                hints=(Hint.cause(text, roles(loser=loser.path, winner=loser.winner)),),
                proposals=changes.prefer_copy(simulation, loser.request, loser.path),
            )
    return Advice()
