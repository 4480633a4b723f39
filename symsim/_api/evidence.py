"""``run`` and ``attach``: processes that really run."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from symsim._api.config import make_settings
from symsim._api.process import Process
from symsim._api.scan import Scan
from symsim._diagnose.driver import diagnose
from symsim._diagnose.recorded import History, RecordedSubject
from symsim._diagnose.subject import Subject
from symsim._evidence.live import read_live
from symsim._evidence.logs import read_failures
from symsim._evidence.run.command import UNRECORDED, record_command
from symsim._fs.system import StrPath, System, vary
from symsim._model.errors import FileError, SymsimError
from symsim._model.findings import About, Report, conclude
from symsim._model.paths import base_name
from symsim._scan.jobs import Request
from symsim._scan.pasted.job import FailuresJob
from symsim._scan.recorded import replay_recording


class _RealProcess(Process):
    """A process with a history, which weighs its faults."""

    def __init__(self, history: History, *facts: object) -> None:
        super().__init__(history.replay.simulation)
        self._history, self._facts = history, facts

    def _subject(self) -> Subject:
        return RecordedSubject(self._simulation, self._history, *self._facts)


def attach(pid: int | None = None, /) -> Process:
    """Return a running process as it is now, without stopping it. None means this very process.

    Its ``open`` then asks whether a library would load there. Another process needs Linux.
    """
    live = read_live(pid)
    steps = len(live.replay.simulation.recipe.steps)
    history = History(
        replay=live.replay, opens={}, start="partial", uncalled="partial", steps=steps
    )
    return _RealProcess(history, live)


def run(
    command: Sequence[StrPath],
    /,
    *,
    env: Mapping[str, StrPath] | None = None,
    cwd: StrPath | None = None,
) -> Scan:
    """Run a command once, for real, and return its processes as the loader was asked to build them.

    It shares our standard streams and terminal, and gets Ctrl-C. ``Scan.returncode`` is its status.

    Args:
        command: The program and its arguments. No shell reads them.
        env: Variables to lay over ours.
        cwd: Its working directory; by default ours.
    """
    if isinstance(command, str | bytes | os.PathLike) or not command:
        raise SymsimError("the command must be a list of words, the program first")
    words, system = [os.fspath(word) for word in command], System.host(env=env, cwd=cwd)
    recording = record_command(words, system)
    title = base_name(words[0])
    replay = functools.cache(lambda: replay_recording(recording, system))

    def processes() -> Iterator[Process]:
        yield from map(_RealProcess, replay().histories)

    def check(**options: Any) -> Report:
        settings = make_settings(**options)
        simulations = [each.replay.simulation for each in replay().histories]
        about = About(title=title, filters=settings.filters, processes=lambda: simulations)
        subjects = replay().subjects()
        faults = (each.weigh(fault) for each in subjects for fault in each.judge(settings))
        if recording.ending == "failure" and not any(f.severity == "error" for f in faults):
            request = Request(system=vary(system, files=recording.files), settings=settings)
            failures = tuple(read_failures([recording.error_output]))
            job = FailuresJob(path=title, settings=settings, request=request, failures=failures)
            with contextlib.suppress(FileError):
                subjects = list(job.subjects())
        if not recording.processes and not subjects[0].judged:
            raise FileError(
                words[0], "it ran, and none of its loads could be recorded: " + UNRECORDED
            )
        return conclude(diagnose(subjects, settings), about)

    return Scan(processes(), title, check, recording.status)
