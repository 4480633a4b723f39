"""``run`` and ``attach``: processes that really run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from symsim._api.config import make_settings
from symsim._api.process import Process
from symsim._api.queries import ModuleRef, matching_modules
from symsim._diagnose.driver import diagnose
from symsim._diagnose.recorded import History, RecordedSubject
from symsim._diagnose.subject import Subject
from symsim._evidence.command import places_named, record_command
from symsim._evidence.live import read_live
from symsim._fs.system import StrPath, System
from symsim._model.binary import Binary
from symsim._model.errors import SymsimError
from symsim._model.findings import About, Report, conclude
from symsim._model.linkmap import Binding
from symsim._model.paths import base_name
from symsim._model.phrases import count
from symsim._scan.recorded import Replayed, replay_recording


class _RealProcess(Process):
    """A process with a history, which weighs its faults."""

    def __init__(self, history: History, *facts: object) -> None:
        super().__init__(history.replay.simulation)
        self._history, self._facts = history, facts

    def _subject(self) -> Subject:
        return RecordedSubject(self._simulation, self._history, *self._facts)


class Scan:
    """Several processes, such as those of one command."""

    def __init__(self, replayed: Replayed, title: str, /) -> None:
        self._replayed, self._title = replayed, title
        self._processes = tuple(map(_RealProcess, replayed.histories))

    @property
    def processes(self) -> tuple[Process, ...]:
        """The processes. Several that loaded just the same count as one."""
        return self._processes

    @property
    def binaries(self) -> tuple[Binary, ...]:
        """Each file of the processes, once."""
        modules = (m for process in self._processes for m in process.modules if not m.assumed)
        return tuple({module.real_path: module.binary for module in modules}.values())

    def bindings(
        self,
        *,
        name: str | None = None,
        importer: ModuleRef | None = None,
        provider: ModuleRef | None = None,
    ) -> Iterator[Binding]:
        """Iterate as ``Process.bindings`` does, over each process that has those modules."""
        named = [each for each in (importer, provider) if each is not None]
        for process in self._processes:
            if all(matching_modules(process._simulation, each) for each in named):
                yield from process.bindings(name=name, importer=importer, provider=provider)

    def check(
        self,
        *,
        select: Iterable[str] = (),
        ignore: Iterable[str] = (),
        notes: bool = False,
        config: StrPath | None = None,
        try_releases: bool = False,
    ) -> Report:
        """Judge all the processes. The options are those of ``symsim.check``."""
        settings = make_settings(
            select=select, ignore=ignore, notes=notes, config=config, try_releases=try_releases
        )
        simulations = [process._simulation for process in self._processes]
        largest = sorted(simulations, key=lambda each: len(each.link_map.modules))[-1:]
        about = About(title=self._title, filters=settings.filters, processes=lambda: largest)
        return conclude(diagnose(self._replayed.subjects(), settings), about)

    def __repr__(self) -> str:
        return f"<Scan {self._title!r}: {count(len(self._processes), 'process', 'processes')}>"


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
    return Scan(
        replay_recording(recording, system, places_named(system, words)), base_name(words[0])
    )
