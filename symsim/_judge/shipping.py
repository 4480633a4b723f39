"""Keeps the advice on a Windows folder to what will go with it to another machine."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import attrs

from symsim._fs.disk import is_below
from symsim._fs.overlay import Overlay
from symsim._fs.system import files_of, vary
from symsim._loaders.simulation import Recipe
from symsim._model.advice import Advice
from symsim._model.faults import Fault
from symsim._model.hints import HEADLINE, Hint
from symsim._model.paths import base_name, folder_of, normalize
from symsim._model.steps import AddDllDirectory
from symsim._plan.scenario import Scenario
from symsim._rules.advice.neighbourhood import walk_libraries
from symsim._rules.process import missing_library
from symsim._rules.process.skew import old_runtime
from symsim._rules.rule import ProcessFault

_MAX_DEPTH = 20


def without_neighbours(scenario: Scenario, top: str, fault: Fault) -> Scenario:
    """Return a scenario in which a search for other copies finds nothing beside the folder."""
    if fault.rule == old_runtime.RULE.name:  # any copy will do that is new enough
        return scenario
    process, top = scenario.process, normalize(top)
    files, parent = process.files, folder_of(top)
    beside = (files.join(parent, n) for n in files.list_folder(parent) if n != base_name(top))
    system = vary(process.system, files=Overlay(files).remove(beside if parent != top else ()))
    recipe = attrs.evolve(process.recipe, system=system)
    return attrs.evolve(scenario, simulation=attrs.evolve(process, recipe=recipe))


def as_shipped(
    scenario: Scenario, top: str, fault: Fault, advice: Iterable[Advice]
) -> Iterator[Advice]:
    """Say what the folder lacks, and leave out the changes that only this machine would have."""
    is_missing = fault.rule == missing_library.RULE.name
    for each in advice:
        proposals = list(each.proposals)
        kept = [proposal for proposal in proposals if _travels(scenario, top, proposal.change)]
        if len(kept) < len(proposals) and is_missing:
            guess = f"build {base_name(top)} again, with it" if scenario.is_packed else None
            each = attrs.evolve(each, otherwise=(Hint.guess(guess or "put it beside the program"),))
        yield attrs.evolve(each, proposals=kept)
    if is_missing and isinstance(fault, ProcessFault) and fault.dependency:
        name, files = base_name(fault.dependency.name), scenario.process.files
        if not any(walk_libraries(files, top, _MAX_DEPTH, lambda n: n.lower() == name.lower())):
            lack = Hint.cause(f"{name} is not in {base_name(normalize(top))}", topic=HEADLINE)
            yield Advice(hints=(lack,))


def _travels(scenario: Scenario, top: str, change: object) -> bool:
    """Tell whether a change can be made in the folder. Nothing can be copied into an archive."""
    if not isinstance(change, Recipe):
        return True
    recipe = scenario.process.recipe
    added = (s for s in change.steps if isinstance(s, AddDllDirectory) and s not in recipe.steps)
    is_outside = any(not is_below(step.folder, top) for step in added)
    is_copy = files_of(change.system) != files_of(recipe.system)
    is_possible = not (is_outside or (is_copy and scenario.is_packed))
    return is_possible and change.system.env == recipe.system.env
