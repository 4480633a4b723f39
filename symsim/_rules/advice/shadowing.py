"""Advice where the wrong copy or the wrong definition wins."""

from __future__ import annotations

from symsim._loaders.simulation import Simulation
from symsim._model.findings import CAUSE
from symsim._model.linkmap import Dependency, folder_of
from symsim._rules.advice import changes
from symsim._rules.advice.advice import Advice, Proposal
from symsim._rules.rule import Fault
from symsim._rules.shadowing.cures import find_cures


def prefer_copy(simulation: Simulation, request: Dependency, path: str) -> tuple[Proposal, ...]:
    """Return the changes that might make another copy answer a request, the mildest first."""
    winner = request.provider
    assert winner is not None
    return (
        *changes.drop_folder(simulation, winner.folder),
        *changes.reorder(simulation, winner.step, request.step),
        *changes.copy_dll(simulation, path, request),
        *changes.add_folder(simulation, folder_of(path), winner.step),
        *changes.preload(simulation, path),
        *changes.open_first(simulation, path, winner.step),
    )


def advise_on_shadowing(simulation: Simulation, fault: Fault) -> Advice:
    """Propose ways to let the loser win."""
    request, winner = fault.dependency, fault.other
    if request is None or winner is None or fault.alternative is None:
        return Advice()
    guess = f"update or remove {winner.path}, or give the two copies different names"
    return Advice(proposals=prefer_copy(simulation, request, fault.alternative), guesses=(guess,))


def advise_on_losing_copy(simulation: Simulation, fault: Fault) -> Advice:
    """Join a missing version, or a fault within a library, to the copy that lacks that fault."""
    for cure in find_cures(simulation):
        is_told_elsewhere = cure.symbols and fault.finding.rule == "unresolved-symbol"
        if cure.explains(fault) and not is_told_elsewhere:
            loser = cure.loser
            hint = f"{CAUSE}{loser.path} would do, but {loser.winner.path} is loaded instead"
            return Advice(
                hints=(hint,), proposals=prefer_copy(simulation, loser.request, loser.path)
            )
    return Advice()


def advise_on_missing_version(_simulation: Simulation, fault: Fault) -> Advice:
    """Say what to install or rebuild."""
    user = fault.module.name
    if fault.other is None:
        return Advice(guesses=(f"relink {user}, or restore the DT_NEEDED entry that it has lost",))
    name = fault.other.name
    guess = f"use a newer {name}, or a build of {user} that was made against this one"
    return Advice(guesses=(guess,))


def advise_on_duplicates(simulation: Simulation, fault: Fault) -> Advice:
    """Propose other orders and scopes, so that each library keeps its own definitions."""
    victim, taker = fault.module, fault.other
    if taker is None or fault.cause == "split-state":
        return Advice()
    return Advice(
        proposals=(
            *changes.reorder(simulation, taker.step, victim.step),
            *changes.reopen(simulation, taker, "RTLD_LOCAL"),
            *changes.reopen(simulation, victim, "RTLD_DEEPBIND"),
        )
    )
