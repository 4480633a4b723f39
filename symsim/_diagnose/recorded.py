"""A process that really ran, as a subject: what happened to it outranks what could happen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

import attrs

from symsim._diagnose.process import ProcessSubject
from symsim._evidence.replay import Replay
from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice, Hint
from symsim._model.faults import Fault, Tolerance, covers
from symsim._model.paths import base_name
from symsim._model.phrases import count
from symsim._model.steps import Open
from symsim._rules.advice.neighbourhood import nearby_libraries
from symsim._rules.evidence.opened_by_name import advise_on_opened
from symsim._rules.rule import ProcessFault

_FAIL_AT_A_CALL = ("unresolved-symbol", "shadowed-library")


@attrs.frozen(kw_only=True)
class History:
    """How a real process fared.

    Attributes:
        opens: Its tolerance of each recorded open's failure.
        start: The same for its start, which the replay may fail where the real one did not.
        uncalled: The same for a missing function that it did not call.
        steps: How many steps were recorded. Later ones are the user's, and are judged as usual.
    """

    replay: Replay
    opens: Mapping[Open, Tolerance]
    start: Tolerance
    uncalled: Tolerance
    steps: int


class RecordedSubject(ProcessSubject):
    """The process of a ``History``, or one that a further open makes of it."""

    folders = ("process", "evidence")

    def __init__(self, simulation: Simulation, history: History, *facts: object) -> None:
        super().__init__(simulation, *facts)
        self._history = history
        self._weighed: list[Fault] = []
        self.skipped += history.replay.skipped

    def weigh(self, fault: Fault) -> Fault:
        self._weighed.append(self._as_it_fared(fault))
        return self._weighed[-1]

    def _as_it_fared(self, fault: Fault) -> Fault:
        if not isinstance(fault, ProcessFault) or fault.effect != "broken":
            return fault
        history, opening = self._history, self.simulation.opening(fault.step)
        if fault.step > history.steps:
            return fault
        if fault.step in self.simulation.link_map.failed_steps:
            tolerance = history.opens.get(opening, "none") if opening else history.start
            return attrs.evolve(fault, tolerance=tolerance)
        was_called = history.replay.process.died_calling(fault.symbols)
        if fault.rule in _FAIL_AT_A_CALL and not was_called:
            return attrs.evolve(fault, tolerance=history.uncalled)
        return fault

    def advise(self, group: Sequence[Fault]) -> Iterable[Advice]:
        yield from super().advise(group)
        if isinstance(fault := group[0], ProcessFault) and fault.rule == "missing-library":
            nearby = nearby_libraries(self.simulation, fault.module)
            yield advise_on_opened(self.simulation, fault, nearby)
        yield Advice(hints=tuple(self._name_setters(group[0])))

    def _name_setters(self, fault: Fault) -> Iterator[Hint]:
        """Say which program set a variable through which one of a fault's files was found."""
        process, real_path = self._history.replay.process, self.simulation.files.real_path
        involved = set(map(real_path, fault.paths))
        requests = self.simulation.link_map.dependencies
        rules = {
            request.rule
            for request in requests
            if request.provider
            if involved & {request.requester.real_path, request.provider.real_path}
        }
        if "LD_LIBRARY_PATH" in rules and (setter := process.setter_of("LD_LIBRARY_PATH")):
            names = base_name(process.name), base_name(setter)
            yield Hint.cause("{} inherited LD_LIBRARY_PATH from {}, which set it".format(*names))

    def assumptions(self, faults: Sequence[Fault]) -> Iterable[str]:
        replay, failed = self._history.replay, self.simulation.link_map.failed_steps
        quiet = (f for f in faults if isinstance(f, ProcessFault) and not f.is_alarm)
        calls = (f for f in quiet if f.rule == "unresolved-symbol" and f.step not in failed)
        for fault in calls:
            what = count(len(fault.symbols), "missing function")
            yield f"{fault.module.name} never calls {what}, as it did not in this run (see --notes)"
        yield from (
            *replay.disagreements,
            *sorted(replay.process.gaps),
            *super().assumptions(faults),
        )

    def _after(self, simulation: Simulation) -> ProcessSubject:
        return _Changed(simulation, self._weighed)


class _Changed(ProcessSubject):
    """The process after a fix. The record vouches only for the faults that it had ``before``."""

    def __init__(self, simulation: Simulation, before: Sequence[Fault]) -> None:
        super().__init__(simulation)
        self._before = before

    def weigh(self, fault: Fault) -> Fault:
        old = next((old for old in self._before if covers(old, fault)), None)
        return attrs.evolve(fault, tolerance=old.tolerance) if old else fault

    def _after(self, simulation: Simulation) -> ProcessSubject:
        return _Changed(simulation, self._before)
