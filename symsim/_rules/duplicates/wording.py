"""What the three kinds of duplicate share in their findings."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal

from symsim._loaders.simulation import Simulation
from symsim._model.findings import CAUSE, GUESS, Finding, Severity
from symsim._model.linkmap import Module
from symsim._model.phrases import show_symbol, symbol_lines
from symsim._rules.duplicates.evidence import Sign
from symsim._rules.duplicates.table import Entry
from symsim._rules.rule import Fault
from symsim._rules.wording import chain_line, real_paths

RULE_NAME = "duplicate-definition"


def make_fault(
    simulation: Simulation,
    interposed: Module,
    other: Module,
    *,
    cause: Literal["interposition", "split-state", "runtime"],
    severity: Severity,
    message: str,
    symbols: Iterable[str],
    evidence: Iterable[str],
    hints: Iterable[str],
    also: Iterable[Module] = (),
) -> Fault:
    """Build the fault between two modules, adding who brought each. ``also`` are further files."""
    arrivals = [line for module in (interposed, other) for line in chain_line(simulation, module)]
    finding = Finding(
        rule=RULE_NAME,
        severity=severity,
        message=message,
        paths=real_paths([interposed, other, *also]),
        symbols=tuple(dict.fromkeys(symbols)),
        evidence=(*evidence, *arrivals),
        hints=tuple(hints),
    )
    step = max(interposed.step, other.step)
    return Fault(finding=finding, step=step, module=interposed, other=other, cause=cause)


def distinct_names(first: Module, second: Module) -> tuple[str, str]:
    """Return two modules' file names, or their paths if the names are the same."""
    return (first.path, second.path) if first.name == second.name else (first.name, second.name)


def describe_sign(module: Module, sign: Sign) -> str:
    """Return the line that says why a module is taken to hold a copy."""
    return " ".join((module.name, sign.words, *(show_symbol(n, 100) for n in sign.symbols[:1])))


def crossing_lines(importer: str, provider: str, names: Sequence[str]) -> list[str]:
    """Return a few of the names that one module takes from another."""
    return [f"{importer} takes from {provider}:", *(f"  {line}" for line in symbol_lines(names, 4))]


def symptom_hints(entry: Entry) -> list[str]:
    """Return what two copies of a runtime lead to, and the cure."""
    return [f"{CAUSE}{entry.name} must be single: {entry.symptom}", f"{GUESS}{entry.cure}"]
