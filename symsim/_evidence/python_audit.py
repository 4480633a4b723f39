"""Records Python programs by their audit events (PEP 578), where the loader has no trace.

The events show each extension module and each ctypes call before it is tried, and nothing that
native code opens. So the simulation decides how each one ends.
"""

from __future__ import annotations

import ast
import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Set

from symsim._evidence import audit_hook
from symsim._evidence.record import Launch, RecordedOpen, RecordedProcess
from symsim._fs import scratch
from symsim._model.paths import is_windows_path, with_slashes

_RTLD_LAZY, _RTLD_GLOBAL = 0x1, 0x100
_WINDOWS_IMPORT = 0x1100  # LOAD_LIBRARY_SEARCH_DEFAULT_DIRS and _DLL_LOAD_DIR, as CPython passes
_GAP = "only Python's own loads were recorded, and not what native code opens"


def prepare(folder: str, env: Mapping[str, str]) -> dict[str, str]:
    """Put the hook in a folder, and return the variable that makes Python run it."""
    with scratch.writing():
        shutil.copyfile(audit_hook.__file__, os.path.join(folder, "sitecustomize.py"))
    return {"PYTHONPATH": os.pathsep.join(filter(None, (folder, env.get("PYTHONPATH"))))}


def read_events(folder: str, traced: Set[int]) -> Iterator[RecordedProcess]:
    """Yield the Python processes, apart from those that the loader has ``traced`` itself."""
    for name in sorted(os.listdir(folder)):
        stem, _, pid = name.partition(".")
        if stem == "audit" and pid.isdigit() and int(pid) not in traced:
            with open(os.path.join(folder, name), encoding="ascii", errors="replace") as stream:
                yield from parse_events(stream, int(pid))


def parse_events(lines: Iterable[str], pid: int) -> list[RecordedProcess]:
    """Return the processes in one file of events. A line that a crash has cut short is left out."""
    processes: list[RecordedProcess] = []
    folders: list[str] = []
    for line in lines:
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, IndexError):
            kind, path, detail, *variables = map(str, ast.literal_eval(line))
            path = with_slashes(path) if is_windows_path(path) else path
            if kind == "start":
                processes.append(_started(pid, path, detail, variables))
                folders = []
            elif kind == "folder":
                folders.append(path)
            else:
                call = _as_open(kind, path, int(detail), processes[-1])
                call.dll_folders = tuple(folders)
                processes[-1].opens.append(call)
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
