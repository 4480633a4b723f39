"""Tries the imports in other orders, and with another package imported first."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator, Sequence

import attrs

from symsim._model.findings import FIX, GUESS, NOTE
from symsim._model.phrases import count, listing
from symsim._model.settings import Settings
from symsim._packages.owners import Owner
from symsim._python.imports import Imports, follow_imports
from symsim._rules.advice.trials import is_cure
from symsim._rules.rule import Fault

MAX_ORDERS = 5  # each costs a whole simulated import; five is every other order of three modules
_MAX_EARLY_IMPORTS = 2

Order = tuple[str, ...]


class Reordering:
    """The trials of one script. Its faults share them."""

    def __init__(self, imports: Imports, settings: Settings) -> None:
        self._imports = imports
        self._settings = settings
        self._trials: dict[Order, Imports] = {}

    def advise(self, fault: Fault, sides: Sequence[Owner]) -> list[str]:
        """Return the order that cures a fault, or else say that none does."""
        modules = self._imports.script.modules
        orders = list(itertools.islice(self._orders(fault), MAX_ORDERS + 1))
        for order in orders[:MAX_ORDERS]:
            if self._works(fault, order):
                moved = next(new for new, old in zip(order, modules, strict=True) if new != old)
                passed = modules[order.index(moved) : modules.index(moved)]
                lead = f"import {moved} first, before {listing(passed)}"
                return [f"{FIX}{lead}: the order {', '.join(order)} works"]
        for early in list(dict.fromkeys(self._early_imports(fault, sides)))[:_MAX_EARLY_IMPORTS]:
            if self._works(fault, (early, *modules)):
                return [f"{FIX}import {early} first, before {listing(modules) or 'it'}"]
        if not orders:
            return []
        if len(modules) > 3:
            tried = count(len(orders[:MAX_ORDERS]), "other order")
            return [f"{NOTE}no import order that was tried cures this ({tried})"]
        hints = [f"{NOTE}no import order works: every order was simulated"]
        culprit = modules[self._position(fault)]
        if len(sides) > 1 and self._works(fault, (culprit,)):
            hints.append(f"{GUESS}import {culprit} in a process of its own, where it loads")
        return hints

    def _position(self, fault: Fault) -> int:
        ends = self._imports.ends
        return min(bisect.bisect_left(ends, fault.step), len(ends) - 1)

    def _orders(self, fault: Fault) -> Iterator[Order]:
        modules = self._imports.script.modules
        if len(modules) < 2 or self._imports.script.is_fixed:
            return
        position = self._position(fault)
        culprit, rest = modules[position], modules[:position] + modules[position + 1 :]
        seen = {modules}
        likely = [(culprit, *rest), (*rest, culprit), modules[::-1]]
        for order in itertools.chain(likely, itertools.permutations(modules)):
            if order not in seen:
                seen.add(order)
                yield order

    def _early_imports(self, fault: Fault, sides: Sequence[Owner]) -> Iterator[str]:
        """Yield the module that suffers, and the packages that hold what it lacks."""
        script = self._imports.script
        asked = {name.partition(".")[0] for name in script.modules}
        opening = self._imports.simulation.opening(fault.step)
        victim = ((opening and opening.reason) or "").removeprefix("import ")
        if victim and fault.other is not None and 0 < fault.other.step < fault.step:
            yield from [victim] if victim.partition(".")[0] not in asked else []
        for owner in sides:
            if owner.distribution is not None:
                names = owner.distribution.packages()
                yield from (name for name in names if name not in self._imports.found)

    def _works(self, fault: Fault, order: Order) -> bool:
        if order not in self._trials:
            self._trials[order] = follow_imports(attrs.evolve(self._imports.script, modules=order))
        trial = self._trials[order].simulation
        return is_cure(self._imports.simulation, fault, trial, self._settings)
