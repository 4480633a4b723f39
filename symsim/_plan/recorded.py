"""Plans what really happened: the record of a command or a trace, and the failures in a text."""

from __future__ import annotations

import signal
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Literal

import attrs

from symsim._evidence.blame import blame_opens, library_of
from symsim._evidence.launches import find_start
from symsim._evidence.logs import Failure
from symsim._evidence.record import LOADER_GAVE_UP, RecordedProcess, Recording
from symsim._evidence.replay import Call, Replay, replay
from symsim._evidence.signs import known_signs
from symsim._evidence.wine import is_from_wine, wine_system
from symsim._fs.system import System, vary
from symsim._model.errors import FileError
from symsim._model.faults import Tolerance
from symsim._model.findings import Skipped
from symsim._model.paths import base_name, enclosing_sites
from symsim._model.phrases import count, listing
from symsim._model.settings import Settings
from symsim._model.steps import Open
from symsim._plan.crashes import with_suspects
from symsim._plan.pasted.inquiry import explain_failures
from symsim._plan.plan import Plan
from symsim._plan.request import Request
from symsim._plan.scenario import Allowance, Scenario, of_process
from symsim._rules.catalogue import load_faults
from symsim._rules.evidence.crossed_plug_in import find_crossed
from symsim._rules.evidence.mismatched_build import find_old_builds
from symsim._rules.evidence.unexplained_failure import RULE as UNEXPLAINED
from symsim._rules.evidence.unexplained_failure import Unexplained

MAX_REPLAYS = 200  # of processes that differ
_CRASHES = (
    signal.SIGSEGV,
    signal.SIGABRT,
    signal.SIGILL,
    signal.SIGFPE,
    getattr(signal, "SIGBUS", None),
)
_PASTE = "if its output names a library or a symbol, give that to: symsim check -"
_STEERING = ("LD_LIBRARY_PATH", "LD_PRELOAD")


_FAIL_AT_A_CALL = ("unresolved-symbol", "shadowed-library")


def plan_evidence(
    request: Request, recording: Recording, failures: Sequence[Failure], *, is_live: bool = False
) -> Plan:
    """Plan the recorded processes. A command that fails for no known reason is not a pass."""
    plan = _plan_best_evidence(request, recording, failures, is_live=is_live)
    if recording.status and plan.scenarios and not _find_errors(plan.scenarios):
        plan.skipped.append(Skipped("the command", "why it failed is not known", incomplete=True))
    return plan


def _plan_best_evidence(
    request: Request, recording: Recording, failures: Sequence[Failure], *, is_live: bool
) -> Plan:
    """The ``failures`` are used if the record explains nothing."""
    request = attrs.evolve(request, system=vary(request.system, files=recording.files))
    if not recording.processes and is_from_wine(request.system, recording.error_output, failures):
        request = attrs.evolve(request, system=wine_system(request.system) or request.system)
    if recording.status is not None:  # the record shows a crash better than its message does
        failures = [each for each in failures if each.message.asks != "crash"]
    is_link = any(each.message.asks == "link" for each in failures)
    may_have_linked = any(each.launch and each.launch.words for each in recording.processes)
    if recording.ending != "success" and (is_link or (may_have_linked and not failures)):
        from symsim._plan.failed_links import plan_failed_links

        if links := plan_failed_links(recording, request.system, is_shown=is_link):
            return links
    plan = _plan_recording(recording, request.system, failures) if recording.processes else Plan()
    may_have_failed = recording.ending == "failure" or not recording.processes
    if not (failures and may_have_failed) or "explained" in (state := _find_errors(plan.scenarios)):
        return plan
    loaded = None
    if recording.status is not None:
        loaded = [path for each in plan.scenarios for path in each.covers.values()]
    launches = (each.launch for each in reversed(recording.processes) if each.launch)
    paths = ((each.as_given(request.files), each.program) for each in launches)
    ran = list(dict.fromkeys(path for both in paths for path in both))
    of_text = explain_failures(request, failures, is_live=is_live, loaded=loaded, ran=ran)
    is_better = "explained" in _find_errors(of_text) if state else bool(of_text)
    return Plan(of_text) if is_better else plan


def _find_errors(scenarios: Sequence[Scenario]) -> set[Literal["explained", "unexplained"]]:
    faults = (fault for each in scenarios for fault in each.faults(Settings()))
    errors = (fault for fault in faults if fault.severity == "error")
    return {"unexplained" if each.rule == UNEXPLAINED.name else "explained" for each in errors}


def of_replay(
    replayed: Replay,
    opens: Mapping[Open, Tolerance],
    start: Tolerance,
    uncalled: Tolerance,
    lack: Tolerance,
) -> Scenario:
    """Return the scenario of a real process, in which what happened outranks what could happen.

    The arguments are its tolerance of each open's failure, of a start that fails only in the
    replay, of a missing function that it did not call, and of a runtime's missing file.
    """
    simulation, process = replayed.simulation, replayed.process
    failed = simulation.link_map.failed_steps
    allowances = []
    for step in sorted(failed):
        opening = simulation.opening(step)
        tolerance = opens.get(opening, "none") if opening else start
        allowances.append(Allowance(tolerance, steps=[step], effects=["broken"]))
    if process.unbound or process.status != LOADER_GAVE_UP:
        recorded = range(len(simulation.recipe.steps) + 1)
        allowances.append(
            Allowance(
                uncalled,
                steps=recorded,
                rules=_FAIL_AT_A_CALL,
                effects=["broken"],
                used=process.unbound,
            )
        )
    allowances.append(Allowance(lack, rules=["missing-runtime-file"]))
    return of_process(
        simulation,
        rules=("process", "evidence"),
        record=process,
        allowances=allowances,
        skipped=replayed.skipped,
        guesses=replayed.disagreements,
        caveats=sorted(process.gaps),
    )


def _plan_recording(recording: Recording, system: System, failures: Sequence[Failure]) -> Plan:
    """Replay each process once."""
    places = list(dict.fromkeys(folder for each in recording.processes for folder in each.folders))
    replays: list[Replay] = []
    lost: list[RecordedProcess] = []
    distinct = _distinct(recording.processes)
    for process in distinct[:MAX_REPLAYS]:
        try:
            start = find_start(process, system, places)
            process.folders += places
            replays += [replay(process, start)] if start else []
        except FileError:
            start = None
        lost += [] if start else [process]
    for each in replays:
        if each.process.has_started is None:
            would_start = 0 not in each.simulation.link_map.failed_steps
            each.process.has_started = would_start or recording.ending != "failure"
            if each.process.has_started and not would_start:
                program = each.simulation.recipe.program
                each.process.gaps.add(
                    f"{program} would not start, and the command went on: check it"
                )
    is_explained = any(map(_has_died, replays))
    blamed = blame_opens(replays, recording, is_explained=is_explained)
    skipped = [Skipped(each.name, "it ran, and its file cannot be found") for each in lost]
    skipped += [Skipped(each.name, "too many processes ran") for each in distinct[MAX_REPLAYS:]]
    facts: list[object] = [*_unexplained(recording, replays, lost, blamed)]
    is_open = recording.ending == "failure" and not (is_explained or "none" in blamed.values())
    facts += _mismatches(replays, has_failed=is_open)
    said = [*recording.gaps, *_state_survived(replays, blamed)]
    if skipped:
        said.insert(0, f"not replayed: {listing(dict.fromkeys(each.path for each in skipped))}")
    scenarios = [
        of_replay(
            each,
            opens={call.step: blamed.get(call, "full") for call in each.calls if call.step},
            start="full" if each.process.has_started else "none",
            uncalled="partial" if recording.ending == "failure" else "full",
            lack=_tolerance_of_lack(recording, failures),
        )
        for each in replays
    ]
    if is_open and recording.status and not facts:
        scenarios = [_with_suspects(each, recording) for each in scenarios]
        if not any(each.suspects for each in scenarios):
            facts.append(_failed_otherwise(recording, recording.status))
    return Plan([*scenarios, Scenario(("evidence",), tuple(facts), skipped=skipped, caveats=said)])


def _tolerance_of_lack(recording: Recording, failures: Sequence[Failure]) -> Tolerance:
    """A runtime that lacks a file of its own says so, unless its output has been sent elsewhere."""
    if any(each.message.lacking for each in failures):
        return "none"
    return "partial" if recording.ending == "failure" and not recording.error_output else "full"


def _with_suspects(scenario: Scenario, recording: Recording) -> Scenario:
    status = scenario.record.status if scenario.record else None
    if not status:
        return scenario
    return with_suspects(scenario, recording.error_output, has_crashed=-status in _CRASHES)


def _distinct(processes: Sequence[RecordedProcess]) -> list[RecordedProcess]:
    """Return one of each set of like processes. If there are too many, those in trouble lead."""
    found: dict[Hashable, RecordedProcess] = {}
    for each in processes:
        opens = tuple((call.name, call.outcome, call.is_global) for call in each.opens)
        start = (each.name, each.has_started, tuple(each.files or ()))
        variables = each.launch and [each.launch.env.get(name) for name in _STEERING]
        key = (start, opens, tuple(each.unbound), each.status, str(variables))
        found.pop(key, None)  # the order is that of time, so the last of them counts
        found[key] = each
    if len(found) <= MAX_REPLAYS:
        return list(found.values())
    return sorted(found.values(), key=lambda each: not _is_in_trouble(each))


def _is_in_trouble(process: RecordedProcess) -> bool:
    is_broken = any(call.outcome == "failed" and call.files for call in process.opens)
    return is_broken or process.has_started is False


def _has_died(replayed: Replay) -> bool:
    """Tell whether the loader ended the real process, and the simulation shows why."""
    process, simulation = replayed.process, replayed.simulation
    if not process.has_started:
        return 0 in simulation.link_map.failed_steps
    faults = load_faults(simulation) if process.unbound or process.status else []
    calls = (f for f in faults if f.step not in simulation.link_map.failed_steps)
    return any(fault.symbols and process.died_calling(fault.symbols) for fault in calls)


def _unexplained(
    recording: Recording,
    replays: Sequence[Replay],
    lost: Sequence[RecordedProcess],
    blamed: Mapping[Call, Tolerance],
) -> Iterator[Unexplained]:
    changed = ("a file may have changed or gone since, or the working directory was another",)
    for call in (call for call in blamed if call.step is None):
        yield Unexplained(
            what=f"opening {call.record.name} failed, and the replay does not show why",
            said=call.record.error,
            effect="broken" if blamed[call] == "none" else "risky",
            names=(call.record.name,),
            differences=changed,
        )
    if recording.ending == "success":
        return
    for each in replays:
        if not each.process.has_started and not _has_died(each) and recording.ending == "failure":
            program = each.simulation.recipe.program
            what = f"{base_name(program)} did not start, and does start in the replay"
            yield Unexplained(what=what, paths=(program,), differences=changed)
    for process in filter(_is_in_trouble, lost):
        yield Unexplained(
            what=f"a load failed in {process.name}, whose file cannot be found",
            names=(process.name,),
            differences=("the record has only that name; start the program by its full path",),
        )


def _mismatches(replays: Sequence[Replay], *, has_failed: bool) -> Iterator[object]:
    """Yield the plug-ins that loaded, and were built for something else than they met."""
    for simulation in (each.simulation for each in replays):
        yield from find_crossed(simulation, has_failed=has_failed)
        paths = [module.path for module in simulation.link_map.modules if module.step]
        sites = list(dict.fromkeys(site for path in paths for site in enclosing_sites(path)))
        if has_failed:
            for interface in known_signs().interfaces:
                yield from find_old_builds(simulation.files, interface, sites, paths, ())


def _failed_otherwise(recording: Recording, status: int) -> Unexplained:
    who, how = "the command", f"exited with status {status}"
    crashed = [each for each in recording.processes if -(each.status or 0) in _CRASHES]
    if crashed:
        who, status = base_name(crashed[-1].name), crashed[-1].status or status
    if status < 0:
        how = f"was ended by {signal.strsignal(-status) or 'a signal'} (signal {-status})"
    sought = [each.unbound[-1] for each in recording.processes if each.unbound][-1:]
    return Unexplained(
        what=f"{who} {how}, and no recorded load is sure to be the cause",
        effect="risky",
        differences=(
            *(f"the last symbol that dlsym did not find is {name}" for name in sought),
            *([] if recording.error_output else [_PASTE]),
        ),
    )


def _state_survived(replays: Sequence[Replay], blamed: Mapping[Call, Tolerance]) -> Iterator[str]:
    calls = [call for each in replays for call in each.calls]
    settled = {library_of(call) for call in calls if call in blamed or not call.has_failed}
    left = (call for call in calls if library_of(call) not in settled)
    ranked = sorted(left, key=lambda call: not call.was_found)
    if names := dict.fromkeys(base_name(call.record.name) for call in ranked):
        yield (
            f"{count(len(names), 'library', 'libraries')} that did not open can be done without "
            f"(see --notes): {listing(names)}"
        )
