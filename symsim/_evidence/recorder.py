"""Runs a command once and records its loads. It is the only code that runs anything of the user's.

The command gets our streams, descriptors and variables, with those added that turn the record on.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import attrs

from symsim._evidence import python_audit
from symsim._evidence.glibc_trace import CATEGORIES, TraceReader, is_same_file_here
from symsim._evidence.processes import read_launch
from symsim._evidence.record import Launch, RecordedProcess, Recording
from symsim._fs import scratch
from symsim._model.errors import FileError

_TRACE = "trace"
_FIRST_LOOK, _SLOWEST_LOOK = 0.002, 0.1  # seconds between looks at /proc
_GRACE = 2  # seconds for a command to act on a signal
_STOPPING = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
_OURS = ("LD_DEBUG", "LD_DEBUG_OUTPUT")


def record(
    command: Sequence[str], env: Mapping[str, str], cwd: str, *, has_glibc: bool
) -> Recording:
    """Run it to its end, or to Ctrl-C. Without glibc, only Python programs can be recorded."""
    folder = scratch.make_folder()
    try:
        added = {"LD_DEBUG": CATEGORIES, "LD_DEBUG_OUTPUT": os.path.join(folder, _TRACE)}
        added |= {} if has_glibc else python_audit.prepare(folder, env)
        watcher = _Watcher(folder)
        with _holding_signals() as received:
            child = _start(command, {**env, **added}, cwd)
            _wait(child, watcher, received)
        traced, gaps = _read_traces(folder, watcher)
        audited = list(python_audit.read_events(folder, {process.pid for process in traced}))
    finally:
        scratch.remove_folder(folder)
    ending: Literal["success", "failure", "interrupt"] = (
        "failure" if child.returncode else "success"
    )
    if (received and child.returncode) or child.returncode == -signal.SIGINT:
        ending = "interrupt"
    return Recording(
        processes=(*traced, *audited), ending=ending, status=child.returncode, gaps=gaps
    )


def _start(command: Sequence[str], env: Mapping[str, str], cwd: str) -> subprocess.Popen[bytes]:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    try:
        return subprocess.Popen(command, env=env, cwd=cwd, close_fds=False)
    except OSError as error:
        raise FileError.from_os_error(command[0], error) from None
    except ValueError as error:
        raise FileError(command[0], f"the command cannot be run: {error}") from None


@contextlib.contextmanager
def _holding_signals() -> Iterator[list[int]]:
    """Note the signals that would raise here. Afterwards, all but Ctrl-C take their course."""
    received: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    ours = [number for number in _STOPPING if is_main and callable(signal.getsignal(number))]
    handlers = {n: signal.signal(n, lambda number, _frame: received.append(number)) for n in ours}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for number in set(received) - {signal.SIGINT}:
        signal.raise_signal(number)


def _wait(child: subprocess.Popen[bytes], watcher: _Watcher, received: Sequence[int]) -> None:
    """Wait for the command. A terminal gives it Ctrl-C too, and it may choose to go on."""
    left_to_it = {signal.SIGINT} if os.isatty(0) or os.name == "nt" else set()
    pause = _FIRST_LOOK
    try:
        while not (stops := set(received) - left_to_it):
            pause = _FIRST_LOOK if watcher.look() else min(pause * 1.5, _SLOWEST_LOOK)
            if _has_ended(child, pause):
                return
        if not _has_ended(child, _SLOWEST_LOOK):
            child.send_signal(max(stops))
            _has_ended(child, _GRACE)
    finally:
        child.kill()
        child.wait()


def _has_ended(child: subprocess.Popen[bytes], within: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(within)
    return child.returncode is not None


class _Watcher:
    """Notes what /proc shows of the traced processes, since the trace lacks their paths."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._ended: set[int] = set()
        self.launches: dict[int, list[Launch]] = {}

    def look(self) -> bool:
        """Tell whether anything has changed."""
        has_changed = False
        for pid in set(_traced_pids(self._folder)) - self._ended:
            try:
                launch = read_launch(pid)
            except OSError:
                self._ended.add(pid)
                has_changed = True
            else:
                if launch.env and launch not in (known := self.launches.setdefault(pid, [])):
                    known.append(launch)
                    has_changed = True
        return has_changed

    def complete(self, process: RecordedProcess, *, is_only: bool) -> None:
        """A process that runs its own program again, as java does, has several launches alike."""
        seen = self.launches.get(process.pid, [])
        process.folders += [launch.cwd for launch in seen]
        named = [launch for launch in seen if launch.name == process.name]
        if named and is_only:
            env = {name: text for name, text in named[0].env.items() if name not in _OURS}
            process.launch = attrs.evolve(named[0], env=env)
        process.folders += [os.path.dirname(launch.program) for launch in named]


def _traced_pids(folder: str) -> Iterator[int]:
    names = (name.partition(".") for name in os.listdir(folder))
    return (int(pid) for stem, _, pid in names if stem == _TRACE and pid.isdigit())


def _read_traces(folder: str, watcher: _Watcher) -> tuple[list[RecordedProcess], tuple[str, ...]]:
    processes, gaps = [], set[str]()
    paths = [os.path.join(folder, f"{_TRACE}.{pid}") for pid in _traced_pids(folder)]
    for path in sorted(paths, key=os.path.getmtime):
        reader = TraceReader(is_same_file_here)
        with open(path, "rb") as stream:
            for line in stream:
                reader.feed(os.fsdecode(line))
        found = reader.finish()
        for process in found:
            twins = [p for p in found if (p.pid, p.name) == (process.pid, process.name)]
            watcher.complete(process, is_only=len(twins) == 1)
        processes += found
        gaps.update(reader.gaps)
    return processes, tuple(gaps)
