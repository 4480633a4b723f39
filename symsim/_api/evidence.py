"""``run`` and ``attach``: processes that really run."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from symsim._api.config import make_settings
from symsim._api.process import Process
from symsim._api.scan import Scan
from symsim._diagnose.driver import diagnose
from symsim._diagnose.recorded import History, RecordedSubject
from symsim._diagnose.subject import Subject
from symsim._evidence.command import places_named, record_command
from symsim._evidence.live import read_live
from symsim._fs.system import StrPath, System
from symsim._model.errors import SymsimError
from symsim._model.findings import About, Report, conclude
from symsim._model.paths import base_name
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

    It shares our standard streams. Ctrl-C ends the command, and what it had loaded is returned.

    Args:
        command: The program and its arguments. No shell reads them.
        env: Variables to lay over ours.
        cwd: Its working directory; by default ours.
    """
    if isinstance(command, str | bytes | os.PathLike) or not command:
        raise SymsimError("the command must be a list of words, the program first")
    words, system = [os.fspath(word) for word in command], System.host(env=env, cwd=cwd)
    recording = record_command(words, system)
    replayed = replay_recording(recording, system, places_named(system, words))
    title, processes = base_name(words[0]), list(map(_RealProcess, replayed.histories))

    def check(**options: Any) -> Report:
        settings = make_settings(**options)
        simulations = [process._simulation for process in processes]
        about = About(title=title, filters=settings.filters, processes=lambda: simulations)
        return conclude(diagnose(replayed.subjects(), settings), about)

    return Scan(processes, title, check)
