"""Watches a command's processes in /proc, for those that the audit module does not record.

A memory map shows what has loaded, and no failure. A short-lived process is missed altogether.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from symsim._evidence.processes import read_children, read_launch, read_mapped_files, read_root
from symsim._evidence.record import Launch, RecordedOpen, RecordedProcess
from symsim._evidence.run.kept_files import KeptFiles
from symsim._model.library_names import is_shared_object

MAX_PROCESSES = 500


def seen_from_outside(
    launch: Launch, pid: int = 0, parent: RecordedProcess | None = None
) -> RecordedProcess:
    """Stand in for a program that left no record, so that at least its start is judged."""
    gap = f"nothing could be recorded inside {launch.name}, so a failed open there is not seen"
    return RecordedProcess(
        name=launch.name, pid=pid, launch=launch, parent=parent, has_started=None, gaps={gap}
    )


class Watcher:
    """``processes`` has what was seen, by process ID and program."""

    def __init__(self, pid: int, kept: KeptFiles, is_recorded: Callable[[int, str], bool]) -> None:
        self.processes: dict[tuple[int, str], RecordedProcess] = {}
        self._pid, self._kept, self._is_recorded = pid, kept, is_recorded

    def look(self) -> bool:
        """Tell whether anything new was seen."""
        has_changed = False
        pending: list[tuple[int, Launch | None, RecordedProcess | None]] = [(self._pid, None, None)]
        for pid, inherited, parent in pending:
            launch = None
            with contextlib.suppress(OSError):
                launch = read_launch(pid)
                is_fork = inherited and launch.program == inherited.program
                if not (is_fork or self._is_recorded(pid, launch.program) or read_root(pid)[0]):
                    has_changed |= self._note(pid, launch, parent)
            seen = self.processes.get((pid, launch.program), parent) if launch else parent
            pending += [(child, launch, seen) for child in read_children(pid)]
        return has_changed

    def _note(self, pid: int, launch: Launch, parent: RecordedProcess | None) -> bool:
        process = self.processes.get((pid, launch.program))
        is_new = process is None
        if process is None:
            if len(self.processes) >= MAX_PROCESSES or not launch.name:  # it is in mid-exec
                return False
            process = self.processes[pid, launch.program] = seen_from_outside(launch, pid, parent)
            self._kept.consider(launch.program)
        known = {call.name for call in process.opens} | {launch.program}
        for file in read_mapped_files(pid):
            if file.path not in known and is_shared_object(file.path):
                self._kept.consider(file.path)
                process.opens.append(RecordedOpen(name=file.path, outcome="opened", lazy=True))
                is_new = True
        return is_new
