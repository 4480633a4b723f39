"""Collects the advice on a fault: from its rule, its packages, its source and its evidence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._judge.changes import changed
from symsim._judge.groups import Group
from symsim._loaders.windows.toolsets import runtime_release
from symsim._model.advice import Advice, Proposal
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._plan.scenario import Scenario
from symsim._rules.catalogue import LOAD_RULES
from symsim._rules.rule import ProcessFault

_ADVISED_IN_A_GROUP = 4


def advise_on_group(group: Group) -> list[Advice]:
    """Return the advice on a group's first fault, and any other cause that the next few have."""
    advice = advise(group.scenario, group.faults)
    if group.scenario.simulation and group.scenario.simulation.is_windows:
        advice = [_without_downgrades(group.scenario, group.faults[0], each) for each in advice]
    given = (*group.fault.hints, *(hint for each in advice for hint in each.hints))
    topics = {hint.topic or hint for hint in given}
    if group.has_variety:
        for scenario, fault in group.members[1:_ADVISED_IN_A_GROUP]:
            for hint in (hint for each in advise(scenario, [fault]) for hint in each.hints):
                if hint.kind == "cause" and (hint.topic or hint) not in topics:
                    topics.add(hint.topic or hint)
                    advice.append(Advice(hints=(attrs.evolve(hint, details=()),)))
    return advice


def advise(scenario: Scenario, faults: Sequence[Fault]) -> list[Advice]:
    """Return the advice on the first of some faults that have one cause."""
    if top := scenario.shipped:
        from symsim._judge.shipping import as_shipped, without_neighbours

        near = without_neighbours(scenario, top, faults[0])
        return list(as_shipped(scenario, top, faults[0], _of_rule(near, faults[0])))
    advice = list(_of_rule(scenario, faults[0]))
    if scenario.imports:
        from symsim._rules.python.advice import advise_on_import

        advice = list(advise_on_import(scenario.imports, faults, advice))
    elif scenario.simulation:
        from symsim._rules.packages.advice import advise_on_packages
        from symsim._rules.packages.case import make_case

        case = make_case(scenario.simulation, faults, advice)
        if case and scenario.record and case.installation.python:
            from symsim._rules.python.wrong_python import explain_other_python

            if hints := explain_other_python(case.fault, case.installation):
                return [Advice(hints=tuple(hints))]
        advice += advise_on_packages(case) if case else ()
    if isinstance(faults[0], ProcessFault) and (scenario.record or scenario.evidence):
        from symsim._rules.evidence.foreign_plug_in_path import advise_on_foreign_path

        if foreign := advise_on_foreign_path(scenario.process, faults[0], advice):
            return [foreign]
        advice += _of_evidence(scenario, faults[0])
        evidence = scenario.evidence
        option = evidence and evidence.clues.message.own_path
        if evidence and option and evidence.shows(scenario.process, faults[0]):
            causes = (hint for each in advice for hint in each.hints if hint.kind == "cause")
            return [Advice(hints=(*causes, Hint.guess(f"add the library's folder to {option}")))]
    return advice


def _of_rule(scenario: Scenario, fault: Fault) -> Iterable[Advice]:
    check, link, build = scenario.checks[fault.origin], scenario.link, scenario.build
    if check.advise is None:
        return ()
    if link is None:
        return check.advise(
            next(f for f in scenario.all_facts if isinstance(f, check.facts)), fault
        )
    from symsim._rules.link.advice.nearby_files import NearbyFiles

    near = scenario.remember(NearbyFiles, lambda: NearbyFiles(link, build.targets if build else ()))
    return check.advise(near, fault)


def _of_evidence(scenario: Scenario, fault: ProcessFault) -> Iterator[Advice]:
    """A real process may have opened a library by name, or been given a variable by its parent."""
    from symsim._rules.advice.neighbourhood import nearby_libraries
    from symsim._rules.evidence.later_on_path import advise_on_namesake
    from symsim._rules.evidence.opened_by_name import advise_on_opened

    simulation, evidence, record = scenario.process, scenario.evidence, scenario.record
    if evidence and evidence.libraries and evidence.shows(simulation, fault):
        yield advise_on_opened(simulation, fault, evidence.libraries)
    elif record and fault.rule == "missing-library":
        yield advise_on_opened(simulation, fault, nearby_libraries(simulation, fault.module))
    if fault.step == 0 and fault.rule in LOAD_RULES and fault.effect == "broken":
        yield from advise_on_namesake(simulation)
    if record and (setter := record.setter_of("LD_LIBRARY_PATH")):
        involved = set(map(simulation.files.real_path, fault.paths))
        found = (r for r in simulation.link_map.dependencies if r.rule == "LD_LIBRARY_PATH")
        modules = (module for r in found for module in (r.requester, r.provider) if module)
        if any(module.real_path in involved for module in modules):
            child, parent = base_name(record.name), base_name(setter)
            cause = Hint.cause(f"{child} inherited LD_LIBRARY_PATH from {parent}, which set it")
            note = Hint.note(
                f"change it for {child} only, as {parent}'s other programs may need it"
            )
            yield Advice(hints=(cause, note))


def _without_downgrades(scenario: Scenario, fault: Fault, advice: Advice) -> Advice:
    """Leave out the proposals that work by loading an older Visual C++ runtime."""
    from symsim._rules.process.skew.old_runtime import is_downgrade
    from symsim._rules.process.skew.summary import read_dlls

    losers = read_dlls(scenario.process, (f.path for f in fault.files if f.role == "loser"))
    winner = fault.other if isinstance(fault, ProcessFault) else None
    release = runtime_release(winner.binary) if winner else None
    if release and any((runtime_release(loser) or release) < release for loser in losers):
        return Advice(hints=advice.hints)

    def is_sound(proposal: Proposal) -> bool:
        after = changed(scenario, proposal.change)
        return after is None or not is_downgrade(scenario.process, after.process)

    return attrs.evolve(advice, proposals=filter(is_sound, advice.proposals))
