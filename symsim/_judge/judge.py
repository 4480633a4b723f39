"""Judges scenarios of any kind: a process, an import, a link, a build or a library's exports."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._formats.bundles import as_unread, is_one_file, is_opaque
from symsim._fs.display_names import WHEELS, is_staged
from symsim._fs.files import FileSystem
from symsim._judge.advice import advise_on_group
from symsim._judge.assumptions import list_assumptions
from symsim._judge.detach import detach
from symsim._judge.echoes import without_echoes
from symsim._judge.first_of_a_cause import is_first
from symsim._judge.groups import Group, group_by_cause
from symsim._judge.outcome import Outcome
from symsim._judge.trials import try_all
from symsim._model.acceptance import find_acceptances
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._model.settings import Settings
from symsim._plan.plan import Place
from symsim._plan.scenario import Scenario
from symsim._rules.files import unreadable_file

# How many faults of one scenario get advice, which reads many files and simulates each fix.
MAX_ADVISED, MAX_ADVISED_IN_A_LINK = 50, 12


def judge_scenarios(
    scenarios: Sequence[Scenario], settings: Settings, files: FileSystem, place: Place | None
) -> Outcome:
    """Return the faults of some scenarios, one for each cause, with their advice."""
    found = {each: without_echoes(each, each.faults(settings), settings) for each in scenarios}
    groups = group_by_cause(found)
    wanted = [group for group in groups if settings.keeps(group.fault)]
    firsts = {group: is_first(group.fault, place) for group in wanted}
    worthy = _worth_advice(list(filter(firsts.get, wanted)), settings)
    tried = try_all({group: advise_on_group(group) for group in worthy}, settings)
    tried |= {g: attrs.evolve(g.fault, lacks_advice=True) for g in wanted if not firsts[g]}
    detached = (detach(each.scenario, tried.get(each, each.fault), files) for each in wanted)
    outcome = Outcome(faults=list(filter(None, detached)))
    led: dict[Scenario, list[Group]] = {each: [] for each in scenarios}
    for group in groups:
        led[group.scenario].append(group)
    for scenario, own in led.items():
        outcome.add(_account_for(scenario, own, settings))
    return outcome


def _worth_advice(groups: Sequence[Group], settings: Settings) -> Iterable[Group]:
    advised = Counter[Scenario]()
    for group in sorted(groups, key=lambda group: not group.fault.is_alarm):
        if not find_acceptances(settings.accepted, group.fault):
            advised[group.scenario] += 1
            limit = MAX_ADVISED_IN_A_LINK if group.scenario.link else MAX_ADVISED
            if advised[group.scenario] <= limit:
                yield group


def _account_for(scenario: Scenario, groups: Sequence[Group], settings: Settings) -> Outcome:
    """Return what a scenario has and has not checked."""
    caveats = list_assumptions(scenario, [group.fault for group in groups], settings)
    is_at_fault = any(settings.keeps(group.fault) for group in groups)
    outcome = Outcome(
        covered=dict(scenario.covers),
        skipped=list(scenario.skipped),
        assumptions=[*scenario.guesses, *scenario.caveats, *caveats],
        guesses=list(scenario.guesses) if is_at_fault or not scenario.covers else [],
        rules=set(filter(settings.wants, scenario.judged_rules)),
    )
    if scenario.imports and not scenario.evidence:
        from symsim._judge.unjudged import find_unjudged

        outcome.skipped += find_unjudged(scenario.imports, [group.fault for group in groups])
    if scenario.summarise:
        outcome.comparisons += scenario.summarise([group.fault for group in groups], settings)
    outcome.skipped += _find_bundled(scenario)
    if outcome.rules or unreadable_file.RULE.name in settings.select:
        outcome.checked += scenario.covers.values()
    else:
        reason = f"no rule that applies to it is chosen ({settings.filters})"
        outcome.skipped += [Skipped(path, reason) for path in scenario.covers.values()]
    return outcome


def _find_bundled(scenario: Scenario) -> Iterator[Skipped]:
    """Name the libraries inside a program, unless a record or a message shows what they did.

    A one-file program is opened by the planner, except in a wheel or a Windows conda package.
    """
    simulation = scenario.simulation
    if simulation and not (scenario.record or scenario.evidence or simulation.program.assumed):
        files, path = simulation.files, simulation.program.path
        is_closed = path.startswith(WHEELS) or (simulation.is_windows and is_staged(path))
        with contextlib.suppress(FileError):  # it has gone since it was simulated
            binary = simulation.program.binary
            if is_opaque(files, binary) or (is_closed and is_one_file(files, path)):
                yield as_unread(path)
