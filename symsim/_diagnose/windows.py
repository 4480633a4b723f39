"""What the driver does for Windows: it traces faults to one DLL, and offers no older runtime."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.toolsets import runtime_release
from symsim._model.advice import Advice, Proposal
from symsim._model.faults import Fault
from symsim._model.paths import base_name
from symsim._model.settings import Settings
from symsim._rules.advice.neighbourhood import nearby_libraries
from symsim._rules.process.skew.old_runtime import is_downgrade
from symsim._rules.process.skew.summary import Summary, read_dlls, unresolved_among
from symsim._rules.rule import ProcessFault


def trace_to_dlls(subject: Subject, faults: Sequence[Fault], settings: Settings) -> list[Fault]:
    """Leave out the faults that a summary tells, and give one cause to all that one DLL lacks."""
    if not (isinstance(subject, ProcessSubject) and subject.simulation.is_windows):
        return list(faults)
    faults = _without_dependents(subject.simulation, faults)
    summaries = (f for f in faults if isinstance(f, Summary) and settings.keeps(f))
    told = {(f.origin, f.identity) for summary in summaries for f in summary.consequences}
    return [_blame_dll(fault) for fault in faults if (fault.origin, fault.identity) not in told]


def _blame_dll(fault: Fault) -> Fault:
    for unresolved in unresolved_among([fault]):
        if dll := unresolved.other:
            return attrs.evolve(fault, causes=(*fault.causes, dll.real_path))
    return fault


def _without_dependents(simulation: Simulation, faults: Sequence[Fault]) -> Sequence[Fault]:
    """Leave out the DLLs that an import does not find, if they need one that is gone altogether.

    A package may find its folder of DLLs by looking for the main one, and so loses all with that.
    """
    missing = [
        fault
        for fault in faults
        if isinstance(fault, ProcessFault) and fault.rule == "missing-library" and fault.is_alarm
        if (opening := simulation.opening(fault.step)) and opening.module
    ]
    if len(missing) < 2:
        return faults
    near = {
        base_name(path).lower(): path for path in nearby_libraries(simulation, missing[0].module)
    }
    gone = {fault.names[0].lower() for fault in missing} - near.keys()

    def needs_one_that_is_gone(fault: Fault) -> bool:
        copies = read_dlls(simulation, filter(None, [near.get(fault.names[0].lower())]))
        return any(name.lower() in gone for copy in copies for name in copy.needed)

    dependents = {id(fault) for fault in missing if needs_one_that_is_gone(fault)}
    return [fault for fault in faults if id(fault) not in dependents]


def without_downgrades(subject: Subject, fault: Fault, advice: Advice) -> Advice:
    """Leave out the proposals that work by loading an older Visual C++ runtime."""
    if not (isinstance(subject, ProcessSubject) and subject.simulation.is_windows):
        return advice
    losers = read_dlls(subject.simulation, (f.path for f in fault.files if f.role == "loser"))
    winner = fault.other if isinstance(fault, ProcessFault) else None
    release = runtime_release(winner.binary) if winner else None
    if release and any((runtime_release(loser) or release) < release for loser in losers):
        return Advice(hints=advice.hints)

    def is_sound(proposal: Proposal) -> bool:
        after = subject.changed(proposal.change)
        return not isinstance(after, ProcessSubject) or not is_downgrade(
            subject.simulation, after.simulation
        )

    return attrs.evolve(advice, proposals=filter(is_sound, advice.proposals))
