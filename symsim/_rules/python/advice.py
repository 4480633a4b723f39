"""Adds to the loader's advice what the packages and the source have to say."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from symsim._model.advice import Advice
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._python.imports import Imports
from symsim._rules.catalogue import LOAD_RULES
from symsim._rules.packages.advice import advise_on_packages
from symsim._rules.packages.case import Case, make_case
from symsim._rules.packages.installation import Installation
from symsim._rules.python.hidden_packages import Hidden, find_hidden
from symsim._rules.python.orders import advise_on_order
from symsim._rules.python.wrong_python import advise_rebuilding, explain_other_python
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
    installation = Installation.of(environment)
    own, other = sum(of_the_rule, Advice()), list[Hint]()
    if isinstance(fault, ProcessFault) and (other := explain_other_python(fault, installation)):
        own = Advice(hints=tuple(other))  # a better answer than the rule's guesses
    elif fault.rule == "wrong-python":
        own = Advice(hints=advise_rebuilding(installation, fault.paths[0]))
    if hidden := _hidden_behind(imports, fault):
        causes = (hint for hint in own.hints if hint.kind == "cause")
        yield Advice(hints=(Hint.cause(hidden.describe()), *causes))
        return
    yield own
    if case := make_case(imports.simulation, group, [own], environment):
        yield from () if other else advise_on_packages(case)
        yield from _advise_on_step(imports, case)


def _hidden_behind(imports: Imports, fault: Fault) -> Hidden | None:
    copies = find_hidden(imports) if fault.is_alarm else ()
    return next((hidden for hidden in copies if any(map(hidden.holds, fault.paths))), None)


def _advise_on_step(imports: Imports, case: Case) -> Iterator[Advice]:
    fault = case.fault
    verdict = imports.verdicts.get(fault.step)
    if verdict is not None and verdict.fate == "swallowed":
        text = f"the import swallows this failure, at {verdict.place}"
        yield Advice(hints=(Hint.note(text, topic="swallowed"),))
    if fault.is_alarm and fault.rule in _ORDER_MATTERS:
        yield advise_on_order(imports, fault, list(case.sides))
