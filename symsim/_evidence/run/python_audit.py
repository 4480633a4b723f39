"""Records Python programs by their audit events (PEP 578), where the audit module cannot be used.

The events show each extension module and each ctypes call before it is tried, and nothing that
native code opens. So the simulation decides how each one ends.
"""

from __future__ import annotations

import ast
import contextlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from symsim._evidence.record import Launch, RecordedOpen, RecordedProcess
from symsim._fs import scratch
from symsim._model.paths import is_windows_path, with_slashes

_HOOK = os.path.join(os.path.dirname(__file__), "python_hook")
_VARIABLE = "SYMSIM_PYTHON_RECORD"
_RTLD_LAZY, _RTLD_GLOBAL = 0x1, 0x100
_WINDOWS_IMPORT = 0x1100  # LOAD_LIBRARY_SEARCH_DEFAULT_DIRS and _DLL_LOAD_DIR, as CPython passes
_GAP = "only Python's own loads were recorded, and not what native code opens"


class PythonAudit(contextlib.AbstractContextManager["PythonAudit"]):
    """The file in which the Python processes of one run write their events."""

    def __init__(self) -> None:
        self._folder = scratch.make_folder()
        self._path = Path(self._folder, "events")
        with scratch.writing():
            self._path.touch()

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return the variables that make a Python run the hook."""
        path = os.pathsep.join(filter(None, (_HOOK, env.get("PYTHONPATH"))))
        return {"PYTHONPATH": path, _VARIABLE: str(self._path)}

    def read(self) -> tuple[list[RecordedProcess], tuple[str, ...]]:
        """Return the processes, and what the record is known to lack."""
        try:
            with self._path.open(encoding="ascii", errors="replace") as stream:
                return parse_events(stream), ()
        except OSError:
            return [], ("the command removed the record of its Python processes",)

    def __exit__(self, *_error: object) -> None:
        scratch.remove_folder(self._folder)


def parse_events(lines: Iterable[str]) -> list[RecordedProcess]:
    """Return the processes in a file of events. A line that a crash has cut short is left out."""
    processes: list[RecordedProcess] = []
    running: dict[str, tuple[RecordedProcess, list[str]]] = {}  # each with its DLL folders
    for line in lines:
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, LookupError):
            pid, kind, path, detail, *variables = map(str, ast.literal_eval(line))
            path = with_slashes(path) if is_windows_path(path) else path
            if kind == "start":
                processes.append(_started(int(pid), path, detail, variables))
                running[pid] = processes[-1], []
                continue
            process, folders = running[pid]
            if kind == "folder":
                folders.append(path)
            else:
                process.opens.append(_as_open(kind, path, int(detail), process))
                process.opens[-1].dll_folders = tuple(folders)
    return processes


def _started(pid: int, program: str, cwd: str, variables: list[str]) -> RecordedProcess:
    env = dict(entry.partition("=")[::2] for entry in variables)
    cwd = with_slashes(cwd) if is_windows_path(cwd) else cwd
    launch = Launch(name=program, program=program, cwd=cwd, env=env)
    return RecordedProcess(name=program, pid=pid, launch=launch, has_started=True, gaps={_GAP})


def _as_open(kind: str, path: str, mode: int, process: RecordedProcess) -> RecordedOpen:
    if is_windows_path(process.name):
        flags = _WINDOWS_IMPORT if kind == "import" else mode
        return RecordedOpen(name=path, outcome="unknown", flags=flags)
    return RecordedOpen(
        name=path,
        outcome="unknown",
        is_global=bool(mode & _RTLD_GLOBAL),
        lazy=kind == "import" and bool(mode & _RTLD_LAZY),
    )
