"""Adds to the loader's advice what the packages and the source have to say."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._model.advice import Advice, Hint
from symsim._model.faults import Fault
from symsim._packages.owners import Owner
from symsim._python.imports import Imports
from symsim._rules.catalogue import LOAD_RULES
from symsim._rules.python import packages
from symsim._rules.python.hidden_packages import Hidden, find_hidden
from symsim._rules.python.orders import advise_on_order
from symsim._rules.python.wrong_python import explain_other_python
from symsim._rules.rule import ProcessFault

_ORDER_MATTERS = (*LOAD_RULES, "shadowed-library", "duplicate-definition", "old-runtime")


def advise_on_import(
    imports: Imports, group: Sequence[Fault], of_the_rule: Iterable[Advice]
) -> Iterator[Advice]:
    """Yield the advice on some faults of an import that have one cause."""
    fault, environment = group[0], imports.script.environment
    if fault.kind == "hidden-package":
        yield from of_the_rule
        return
    own = _specialise(imports, group, of_the_rule)
    sides = packages.find_sides(imports.simulation, group, (*own.hints, *own.otherwise))
    # The load failure that a better copy would cure has named the owners already.
    owners = Advice(hints=() if fault.kind == "cure" else tuple(packages.describe_sides(sides)))
    if hidden := _hidden_behind(imports, fault):
        causes = (hint for hint in own.hints if hint.kind == "cause")
        yield Advice(hints=(Hint.cause(hidden.describe()), *causes)) + owners
    else:
        yield own + owners
        if isinstance(fault, ProcessFault):
            yield from _advise_on_step(imports, fault, list(sides))
        declared = packages.describe_requirements(environment, list(sides), fault.rule)
        yield Advice(hints=tuple(declared), leads=True)


def _specialise(imports: Imports, group: Sequence[Fault], of_the_rule: Iterable[Advice]) -> Advice:
    """A build for another Python, or for a GPU, is a better answer than the rule's guesses."""
    faults = [fault for fault in group if isinstance(fault, ProcessFault)]
    if not faults:
        return Advice()
    if hints := explain_other_python(faults[0], imports.script.environment.python):
        return Advice(hints=tuple(hints))
    advice = sum(of_the_rule, Advice())
    if gpu := tuple(packages.describe_gpu_build(imports.simulation, faults)):
        proposals = [attrs.evolve(proposal, hints=advice.hints) for proposal in advice.proposals]
        return Advice(proposals=proposals, otherwise=gpu)
    return advice


def _hidden_behind(imports: Imports, fault: Fault) -> Hidden | None:
    copies = find_hidden(imports) if fault.is_alarm else ()
    return next((hidden for hidden in copies if any(map(hidden.holds, fault.paths))), None)


def _advise_on_step(imports: Imports, fault: ProcessFault, sides: list[Owner]) -> Iterator[Advice]:
    verdict = imports.verdicts.get(fault.step)
    if verdict is not None and verdict.fate == "swallowed":
        text = f"the import swallows this failure, at {verdict.place}"
        yield Advice(hints=(Hint.note(text, topic="swallowed"),))
    if fault.is_alarm and fault.rule in _ORDER_MATTERS:
        yield advise_on_order(imports, fault, sides)
