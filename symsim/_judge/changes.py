"""Simulates a proposed change: another recipe, another Python script or another link command."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, cast

import attrs

from symsim._fs.files import FileSystem
from symsim._fs.system import files_of, vary
from symsim._loaders.simulation import Recipe
from symsim._loaders.start import simulate
from symsim._model.advice import Proposal
from symsim._model.errors import SymsimError
from symsim._model.faults import Fault, faults_left
from symsim._model.paths import is_absolute
from symsim._model.settings import Settings
from symsim._plan.scenario import Scenario, of_imports, of_process
from symsim._python.script import Script, Target
from symsim._rules.catalogue import LOAD_FAILURES
from symsim._rules.rule import ProcessFault

if TYPE_CHECKING:
    from symsim._link.job import Command

MAX_TRIALS = 24  # of recipes, for one process; each costs a simulation


def changed(scenario: Scenario, change: object) -> Scenario | None:
    """Return a scenario after a change; None if that cannot be simulated."""
    trials, key = _trials_of(scenario), _identify(change)
    if key not in trials:
        result = None
        with contextlib.suppress(SymsimError):
            result = _simulate(scenario, change)
        trials[key] = result
    return trials[key]


def alarms_left(
    before: Scenario, after: Scenario, targets: Sequence[Fault], settings: Settings
) -> list[Fault]:
    """Return the targets that a change has not cured, and the alarms that it has added."""
    # The cheap rules come first. The user's choice of rules must not let a bad fix pass.
    for rules in (LOAD_FAILURES, Settings(runtimes=settings.runtimes)):
        if left := faults_left(targets, before.faults(rules), after.faults(rules)):
            return left
    return []


def combine(scenario: Scenario, first: Proposal, second: Proposal) -> Proposal:
    """Return one proposal for a change and a further one that was made on top of it."""
    text, files = f"{first.fix.text}, and {second.fix.text}", first.fix.files + second.fix.files
    fix = attrs.evolve(second.fix, text=text, files=files)
    if link := scenario.link:
        from symsim._rules.link.advice import edits

        words, kept = cast("Command", second.change).words, len(link.command.words)
        if words[:kept] == link.command.words:  # two additions at the end are told as one
            fix = edits.add(link.command, *words[kept:], at_end=not link.job.is_msvc).fix
    return attrs.evolve(first, fix=fix, change=second.change)


def with_files(scenario: Scenario, files: FileSystem, fault: Fault) -> Recipe | Script:
    """Return the change to other files, in which what led to a fault is done again."""
    simulation = scenario.process
    if not (scenario.imports and _is_scripted(scenario)):
        return attrs.evolve(simulation.recipe, system=vary(simulation.system, files=files))
    script = scenario.imports.script
    opening = simulation.opening(fault.step) if isinstance(fault, ProcessFault) else None
    if opening and is_absolute(opening.name):  # the new source may hide how that file is reached
        target = Target(
            name=opening.module or "", path=opening.name, is_extension=bool(opening.module)
        )
        script = attrs.evolve(script, targets=tuple(dict.fromkeys((*script.targets, target))))
    return script.with_files(files)


def _simulate(scenario: Scenario, change: object) -> Scenario | None:
    kept = {name: getattr(scenario, name) for name in ("omitted", "evidence", "suspects")}
    if isinstance(change, Recipe):
        if scenario.simulation is None or len(_trials_of(scenario)) >= MAX_TRIALS:
            return None
        return of_process(simulate(change), before=scenario, **kept)
    if isinstance(change, Script):
        from symsim._python.imports import follow_in_stages

        if not _is_scripted(scenario):
            return None
        *earlier, whole = (of_imports(each, **kept) for each in follow_in_stages(change))
        for each in earlier:  # "import it alone" is often tried after "import it first"
            _trials_of(scenario).setdefault(_identify(each.imports and each.imports.script), each)
        return whole
    from symsim._link.simulate import simulate_link

    assert scenario.link is not None
    link = simulate_link(cast("Command", change), scenario.link.cache)
    return Scenario(scenario.rules, (link,), link=link)


def _is_scripted(scenario: Scenario) -> bool:
    """Tell whether a script makes all of a process's opens. Another script would lack others."""
    imports = scenario.imports
    return imports is not None and imports.steps == len(scenario.process.recipe.steps)


def _trials_of(scenario: Scenario) -> dict[Hashable, Scenario | None]:
    return scenario.remember(changed, dict)


def _identify(change: object) -> Hashable:
    """Two systems count as equal even if a file is replaced in one."""
    if isinstance(change, Script):
        return change, change.environment.files
    return (change, files_of(change.system)) if isinstance(change, Recipe) else change
