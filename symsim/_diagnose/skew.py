"""What the driver does about version skew on Windows."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._loaders.windows.toolsets import runtime_release
from symsim._model.advice import Advice, Proposal
from symsim._model.faults import Fault
from symsim._model.settings import Settings
from symsim._rules.process.skew.old_runtime import is_downgrade
from symsim._rules.process.skew.summary import Summary, read_dlls, unresolved_among
from symsim._rules.rule import ProcessFault


def trace_skew(faults: Sequence[Fault], settings: Settings) -> list[Fault]:
    """Leave out the faults that a summary tells, and give one cause to all that one DLL lacks."""
    summaries = (f for f in faults if isinstance(f, Summary) and settings.keeps(f))
    told = {(f.origin, f.identity) for summary in summaries for f in summary.consequences}
    return [_blame_dll(fault) for fault in faults if (fault.origin, fault.identity) not in told]


def _blame_dll(fault: Fault) -> Fault:
    for unresolved in unresolved_among([fault]):
        if (dll := unresolved.other) and dll.binary.format == "pe":
            return attrs.evolve(fault, causes=(*fault.causes, dll.real_path))
    return fault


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
