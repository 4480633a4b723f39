"""Proposes the imports in other orders, and with another package imported first."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator, Sequence

import attrs

from symsim._model.advice import Advice, Proposal
from symsim._model.errors import FileError
from symsim._model.hints import Hint, HintKind
from symsim._model.phrases import count, listing
from symsim._packages.owners import Owner
from symsim._python.imports import Imports
from symsim._rules.rule import ProcessFault

MAX_ORDERS = 5  # each costs a whole simulated import; five is every other order of three modules
_MAX_EARLY_IMPORTS = 2


def advise_on_order(imports: Imports, fault: ProcessFault, sides: Sequence[Owner]) -> Advice:
    """Propose the orders that may cure a fault, and say so if none does."""
    script, modules = imports.script, imports.script.modules

    def propose(order: tuple[str, ...], text: str, kind: HintKind = "fix") -> Proposal:
        fix = Hint(kind, text, topic="order")
        return Proposal(fix=fix, change=attrs.evolve(script, modules=order))

    proposals = []
    position = min(bisect.bisect_left(imports.ends, fault.step), len(modules) - 1)
    orders = [] if script.is_fixed else _other_orders(modules, position)
    for order in orders:
        moved = next(new for new, old in zip(order, modules, strict=True) if new != old)
        passed = modules[order.index(moved) : modules.index(moved)]
        text = f"import {moved} first, before {listing(passed)}: the order {', '.join(order)} works"
        proposals.append(propose(order, text))
    for early in list(dict.fromkeys(_early_imports(imports, fault, sides)))[:_MAX_EARLY_IMPORTS]:
        text = f"import {early} first, before {listing(modules) or 'it'}"
        proposals.append(propose((early, *modules), text))
    outcome = "no import order works: every order was simulated"
    if len(modules) > 3:
        outcome = f"no import order that was tried cures this ({count(len(orders), 'other order')})"
    elif orders and len(sides) > 1:
        text = f"import {modules[position]} in a process of its own, where it loads"
        proposals.append(propose((modules[position],), text, "guess"))
    is_worth_saying = orders and fault.rule != "missing-library"
    otherwise = (Hint.note(outcome, topic="order"),) if is_worth_saying else ()
    return Advice(proposals=proposals, otherwise=otherwise, shown=1, leads=True)


def _other_orders(modules: tuple[str, ...], position: int) -> list[tuple[str, ...]]:
    """Return a few orders, first those that move the module at which the fault shows."""
    if len(modules) < 2:
        return []
    failing, rest = modules[position], modules[:position] + modules[position + 1 :]
    likely = [(failing, *rest), (*rest, failing), modules[::-1]]
    others = itertools.islice(itertools.permutations(modules), MAX_ORDERS + 1)
    return [order for order in dict.fromkeys((*likely, *others)) if order != modules][:MAX_ORDERS]


def _early_imports(imports: Imports, fault: ProcessFault, sides: Sequence[Owner]) -> Iterator[str]:
    """Yield the module that suffers, and the packages that hold what it lacks."""
    asked = {name.partition(".")[0] for name in imports.script.modules}
    opening = imports.simulation.opening(fault.step)
    is_preempted = fault.other is not None and 0 < fault.other.step < fault.step
    if (
        is_preempted
        and opening
        and opening.module
        and opening.module.partition(".")[0] not in asked
    ):
        yield opening.module
    for owner in sides:
        if owner.distribution is not None:
            names = (name for name in owner.distribution.packages() if name not in imports.found)
            yield from (name for name in names if not _is_empty(imports, name))


def _is_empty(imports: Imports, package: str) -> bool:
    """Tell whether a package's ``__init__.py`` is empty, so that importing it changes nothing."""
    finder = imports.script.environment.finder()
    spec = finder.find(package, finder.path)
    try:
        return bool(spec and spec.file and not finder.files.read_head(spec.file, 1))
    except FileError:
        return False
