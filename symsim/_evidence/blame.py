"""Decides which of a command's failed opens it meant to survive, and which explain its failure.

Programs probe: for a GPU driver, a faster build, an older name. Nothing marks such an open, so it
is told by what followed it.
"""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._evidence.record import Recording
from symsim._evidence.replay import Call, Replay
from symsim._model.faults import Tolerance
from symsim._model.library_names import library_stem, release_numbers
from symsim._model.paths import base_name

_LOADS_TO_COMPLAIN = 3  # printing a traceback can load a few modules
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")


@attrs.frozen(kw_only=True)
class _Failure:
    """A failed open for which no other spelling of the library worked."""

    call: Call
    loads_after: int
    is_callers_last: bool  # its caller loaded nothing after it
    has_fallback: bool  # its caller's next open worked


def blame_opens(
    replays: Sequence[Replay], recording: Recording, *, is_explained: bool
) -> dict[Call, Tolerance]:
    """Return the failed opens that are alarms. The rest were probes.

    The command's failure ``is_explained`` if a program could not start, or died at a call.
    """
    failures = [
        failure
        for replay in replays
        for failure in _failures(replay.calls)
        if failure.call.was_found or not _is_wrapper(replay)
    ]
    broken = [each for each in failures if each.call.was_found]
    blamed: dict[Call, Tolerance] = {f.call: "partial" for f in broken if not f.has_fallback}
    if recording.ending == "success" or is_explained:
        return blamed
    absent = [each for each in failures if not each.call.was_found]
    culprits = (
        [each for each in broken if each.is_callers_last]
        or [each for each in absent if not each.loads_after][-1:]
        or broken[-1:]
    )
    # A log does not tell how the command ended, but a library that is there and fails is a fault.
    is_sure = recording.ending == "failure"
    for each in culprits:
        is_broken_at_end = (
            recording.ending == "unknown" and each.call.was_found and not each.loads_after
        )
        blamed[each.call] = "none" if is_sure or is_broken_at_end else "partial"
    if is_sure and not culprits:
        late = [f for f in absent if f.is_callers_last and f.loads_after <= _LOADS_TO_COMPLAIN]
        blamed |= {each.call: "partial" for each in late[-1:]}
    return blamed


def _failures(calls: Sequence[Call]) -> list[_Failure]:
    """Return one failure for each library, in order of time."""
    failures: dict[str, _Failure] = {}
    loaded: set[str] = set()
    loading_callers: list[str | None] = []
    next_worked: dict[str | None, bool] = {}
    for call in reversed(calls):
        library, caller = library_of(call), call.record.caller
        if not call.has_failed:
            loaded.add(library)
            if call.record.files or call.record.outcome == "unknown":
                loading_callers.append(caller)
                next_worked[caller] = True
            continue
        known = failures.get(library)
        if known and _rank(call) > _rank(known.call):
            failures[library] = attrs.evolve(known, call=call)
        elif not known and library not in loaded and (call.was_found or not _is_libc(caller)):
            failures[library] = _Failure(
                call=call,
                loads_after=len(loading_callers),
                is_callers_last=caller not in loading_callers,
                has_fallback=next_worked.get(caller, False),
            )
        next_worked[caller] = False
    return list(failures.values())[::-1]


def library_of(call: Call) -> str:
    """Return what all the names of one library share."""
    name = base_name(call.record.name)
    return library_stem(name) or name


def _rank(call: Call) -> tuple[bool, bool]:
    """Of the names that were tried, the one that was found tells most, and then the SONAME."""
    return call.was_found, len(release_numbers(base_name(call.record.name))) == 1


def _is_wrapper(replay: Replay) -> bool:
    """What such a process probes for, as pyenv's scripts do, is not why the command fails."""
    return replay.process.went_on or replay.simulation.program.name in _SHELLS


def _is_libc(caller: str | None) -> bool:
    """glibc probes for name services and character sets, in any program."""
    return library_stem(base_name(caller or "")) == "libc"
