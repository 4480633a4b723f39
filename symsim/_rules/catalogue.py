"""Finds the rules, and runs those that judge a process."""

from __future__ import annotations

import difflib
import functools
import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from types import ModuleType

import attrs

from symsim import _rules
from symsim._loaders.simulation import Simulation
from symsim._model.errors import SymsimError
from symsim._model.settings import Settings
from symsim._rules.rule import Fault, Rule

# The order in which the loader meets them. Other rules follow by name.
_FIRST = ("missing-library", "unloadable-library", "missing-version", "unresolved-symbol")
_NOT_ABOUT_PROCESSES = ("exports", "link")  # a check need not pay for importing these
LOAD_FAILURES = Settings(select=_FIRST)


def all_rules() -> Mapping[str, Rule]:
    """Return every rule by name."""
    return _find_rules(skipped=())


@functools.cache
def _find_rules(skipped: tuple[str, ...]) -> Mapping[str, Rule]:
    modules = _modules_below(_rules, skipped)
    rules = {module.RULE.name: module.RULE for module in modules if hasattr(module, "RULE")}
    return {name: rules[name] for name in (*_FIRST, *sorted(rules))}


def _modules_below(package: ModuleType, skipped: tuple[str, ...]) -> Iterator[ModuleType]:
    for found in pkgutil.iter_modules(package.__path__):
        if found.name not in skipped:
            module = importlib.import_module(f"{package.__name__}.{found.name}")
            yield module
            if found.ispkg:
                yield from _modules_below(module, ())


def find_rule(name: str) -> Rule:
    """Return a rule, or raise an error that suggests the nearest name."""
    rules = all_rules()
    if name in rules:
        return rules[name]
    near = difflib.get_close_matches(name, rules, n=1)
    advice = f"did you mean {near[0]}?" if near else f"the rules are {', '.join(rules)}"
    raise SymsimError(f"there is no rule named {name!r}; {advice}")


def find_faults(simulation: Simulation, settings: Settings) -> list[Fault]:
    """Judge a process. What goes wrong in an optional open that fails is only a note."""
    faults = [
        _soften(fault, simulation)
        for rule in _find_rules(skipped=_NOT_ABOUT_PROCESSES).values()
        if settings.wants(rule.name)
        for fault in rule.faults(simulation, settings)
    ]
    return sorted(faults, key=lambda fault: fault.step)


def _soften(fault: Fault, simulation: Simulation) -> Fault:
    opening = simulation.opening(fault.step)
    if opening and opening.optional and fault.step in simulation.link_map.failed_steps:
        return attrs.evolve(fault, finding=attrs.evolve(fault.finding, severity="note"))
    return fault
