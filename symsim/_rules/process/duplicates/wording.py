"""What the kinds of duplicate share in their findings."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Literal

from symsim._loaders.simulation import Simulation
from symsim._model.faults import Effect
from symsim._model.hints import Hint
from symsim._model.linkmap import Module
from symsim._model.phrases import show_symbol, symbol_lines
from symsim._model.roles import roles
from symsim._rules.process.duplicates.evidence import Sign
from symsim._rules.process.duplicates.table import Entry
from symsim._rules.rule import ProcessFault
from symsim._rules.wording import chain_line

RULE_NAME = "duplicate-definition"


def make_fault(
    simulation: Simulation,
    loser: Module,
    other: Module,
    *,
    kind: Literal["interposition", "split-state", "runtime", "allocator"],
    effect: Effect,
    message: str,
    symbols: Iterable[str],
    evidence: Iterable[str],
    hints: Iterable[Hint],
    also: Iterable[Module] = (),
    causes: tuple[Hashable, ...] = (),
) -> ProcessFault:
    """Build the fault between two modules, adding who brought each. ``also`` are further files."""
    arrivals = [line for module in (loser, other) for line in chain_line(simulation, module)]

    step = max(loser.step, other.step)
    return ProcessFault(
        rule=RULE_NAME,
        effect=effect,
        message=message,
        files=roles(loser=loser, winner=other, other=also),
        causes=causes,
        symbols=tuple(dict.fromkeys(symbols)),
        evidence=(*evidence, *arrivals),
        hints=tuple(hints),
        step=step,
        module=loser,
        other=other,
        kind=kind,
    )


def distinct_names(first: Module, second: Module) -> tuple[str, str]:
    """Return two modules' file names, or their paths if the names are the same."""
    return (first.path, second.path) if first.name == second.name else (first.name, second.name)


def describe_sign(module: Module, sign: Sign) -> str:
    """Return the line that says why a module is taken to hold a copy."""
    return " ".join((module.name, sign.words, *(show_symbol(n, 100) for n in sign.symbols[:1])))


def crossing_lines(importer: str, provider: str, names: Sequence[str]) -> list[str]:
    """Return a few of the names that one module takes from another."""
    return [f"{importer} takes from {provider}:", *(f"  {line}" for line in symbol_lines(names, 4))]


def symptom_hints(entry: Entry) -> list[Hint]:
    """Return what two copies of a runtime lead to, and the cure."""
    return [Hint.cause(f"{entry.name} must be single: {entry.symptom}"), Hint.guess(entry.cure)]
