"""Finds the rules' checks, and runs them.

Nothing registers them: every ``Check`` at the top level of a module is found. Only the folders that
a subject names are imported, so a process does not pay for the rules of a link.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import TypeVar

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.faults import Fault
from symsim._model.settings import Settings
from symsim._rules.rule import Check, ProcessFault

# The failures of a load, in the order in which the loader meets them. They are always judged,
# because other faults are told in their light.
LOAD_RULES = ("missing-library", "unloadable-library", "missing-version", "unresolved-symbol")
LOAD_FAILURES = Settings(select=LOAD_RULES)
_T = TypeVar("_T")


@functools.cache
def find_checks(*folders: str) -> Mapping[str, Check]:
    """Return the checks in some folders of this package by name, the late ones last."""
    found = (check for folder in folders for check in _find(Check, f"{__package__}.{folder}"))
    return {check.name: check for check in sorted(found, key=lambda check: check.is_late)}


def import_rules(*folders: str) -> Iterator[ModuleType]:
    """Import the modules in some folders of this package, one at a time."""
    for folder in folders:
        yield from _modules_below(f"{__package__}.{folder}")


def run_checks(checks: Iterable[Check], facts: Sequence[object], settings: Settings) -> list[Fault]:
    """Run each wanted check on the facts of its type."""
    faults: list[Fault] = []
    for check in checks:
        is_wanted = any(rule in LOAD_RULES or settings.wants(rule) for rule in check.rules)
        if is_wanted or not check.rules:
            for each in facts:
                faults += _run(check, each, settings, faults) if is_for(check, each) else ()
    return sorted(faults, key=_by_time)


def is_for(check: Check, facts: object) -> bool:
    """Tell whether a check has anything to say about some facts."""
    return isinstance(facts, check.facts) and check.applies(facts)


def load_faults(simulation: Simulation) -> list[ProcessFault]:
    """Return the ways in which a process fails to load."""
    faults = run_checks(find_checks("process").values(), [simulation], LOAD_FAILURES)
    return [fault for fault in faults if isinstance(fault, ProcessFault) and fault.is_alarm]


def _run(check: Check, facts: object, settings: Settings, so_far: list[Fault]) -> list[Fault]:
    def judge() -> list[Fault]:
        faults = check.judge(facts, sorted(so_far, key=_by_time) if check.is_late else settings)
        return [attrs.evolve(fault, origin=check.name) for fault in faults]

    if not isinstance(facts, Simulation):
        return judge()
    notes = any(settings.wants_notes(rule) for rule in check.rules if rule not in LOAD_RULES)
    is_named = any(rule in settings.select for rule in check.rules if rule not in LOAD_RULES)
    return facts.remember((check.name, notes, is_named, settings.runtimes), judge)


def _rank(rule: str) -> int:
    return LOAD_RULES.index(rule) if rule in LOAD_RULES else len(LOAD_RULES)


def _by_time(fault: Fault) -> tuple[float, int]:
    return fault.step if isinstance(fault, ProcessFault) else float("inf"), _rank(fault.rule)


@functools.cache
def _find(kind: type[_T], package: str) -> tuple[_T, ...]:
    items = (item for module in _modules_below(package) for item in list(vars(module).items()))
    found = (value for key, value in items if isinstance(value, kind) and not key.startswith("__"))
    return tuple({id(value): value for value in found}.values())


def _modules_below(name: str) -> Iterator[ModuleType]:
    yield (module := importlib.import_module(name))
    for found in pkgutil.iter_modules(getattr(module, "__path__", ())):
        yield from _modules_below(f"{name}.{found.name}")
