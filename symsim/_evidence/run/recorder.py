"""Runs a command once and records its loads. It is the only code that runs anything of the user's.

The command gets our terminal, descriptors and process group, and is never killed. It is observed
in the best way that it will not notice: by the audit module, or else by Python's audit events; and
always from outside, by its error output, its end and /proc.
"""

from __future__ import annotations

import contextlib
import errno
import io
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence

from symsim._evidence.record import Ending, RecordedProcess, Recording
from symsim._evidence.run.error_output import ErrorOutput
from symsim._evidence.run.events import read_processes
from symsim._evidence.run.kept_files import KeptFiles
from symsim._evidence.run.listener import Listener
from symsim._evidence.run.python_audit import PythonAudit
from symsim._evidence.run.rtld_audit import find_module, home_folder
from symsim._evidence.run.waiting import Waiter
from symsim._evidence.run.watcher import Watcher
from symsim._formats.text import read_blocks
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError

_STOPPING = {getattr(signal, n, None) for n in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")}
_FULL = "the command loads too much, and its later processes are not recorded"


def record(
    command: Sequence[str], env: Mapping[str, str], cwd: str, *, has_glibc: bool
) -> Recording:
    """Run a command to its end."""
    kept, waiter = KeptFiles(), Waiter()
    with contextlib.ExitStack() as stack:
        listener = _open_listener(env, kept) if has_glibc else None
        if listener:
            stack.enter_context(listener.listening())
            added = listener.variables
        else:
            python = stack.enter_context(PythonAudit())
            added = python.variables(env)
        stack.enter_context(waiter.catching_signals())
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        output = ErrorOutput(added.get("LD_AUDIT", ""))
        try:
            child = _start(command, {**env, **added}, cwd, output)
            is_recorded = listener.has_heard_from if listener else lambda _pid, _program: False
            watcher = Watcher(child.pid, kept, is_recorded)
            status = waiter.wait(child, watcher.look)
        finally:
            printed = output.finish()
        exact, gaps = ([], ()) if listener else python.read()
    if listener:
        exact = read_processes(listener.events, listener.endings.statuses)
        gaps = (_FULL,) if listener.is_full else ()
    processes = _combine(exact, watcher.processes)
    for process in processes:
        if process.pid == child.pid and not process.went_on:
            process.status = status
    return Recording(
        processes=tuple(processes),
        ending=_ending(status, waiter.received),
        status=status,
        gaps=gaps,
        error_output="".join(read_blocks(io.BytesIO(printed), "the error output")),
        files=kept.restored(),
    )


def _open_listener(env: Mapping[str, str], kept: KeptFiles) -> Listener | None:
    module = find_module()
    # The module would show in the user's own trace, and act on the user's own module.
    if module is None or "LD_DEBUG" in env or env.get("LD_AUDIT", module) != module:
        return None
    try:
        return Listener(module, home_folder(), kept)
    except OSError:  # the folder is read-only, or its path is too long for a socket
        return None


def _start(
    command: Sequence[str], env: Mapping[str, str], cwd: str, output: ErrorOutput
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            command, env=env, cwd=cwd, stdout=output.stdout, stderr=output.stderr, close_fds=False
        )
    except OSError as error:
        if error.errno == errno.ENOEXEC and os.name == "posix":
            # A script without "#!" is the shell's to run, which also finds it on PATH.
            return _start(["/bin/sh", "-c", 'exec "$@"', "sh", *command], env, cwd, output)
        if error.errno == errno.ENOENT and (line := _first_line(os.path.join(cwd, command[0]))):
            cause = f"its first line names {line!r} as its interpreter, which does not exist"
            raise FileError(command[0], cause, "missing") from None
        raise FileError.from_os_error(command[0], error) from None
    except ValueError as error:
        raise FileError(command[0], f"the command cannot be run: {error}") from None


def _first_line(path: str) -> str | None:
    """Return the interpreter of a script, with any carriage return that Windows has left."""
    with contextlib.suppress(FileError):
        match = re.match(rb"#![ \t]*([^ \t\n]+)", FileSystem().read_head(path, 256))
        return match and os.fsdecode(match[1])
    return None


def _combine(
    exact: Sequence[RecordedProcess], seen: Mapping[tuple[int, str], RecordedProcess]
) -> list[RecordedProcess]:
    """Return each process once. What was seen from outside counts if there is nothing better."""
    known = {
        (each.pid, os.path.realpath(each.launch.program))
        for each in exact
        if each.launch and each.has_started is not None
    }
    outside = {key: process for key, process in seen.items() if key not in known}
    return [
        *(e for e in exact if not (e.launch and (e.pid, e.launch.program) in outside)),
        *outside.values(),
    ]


def _ending(status: int, received: set[int]) -> Ending:
    if status == 0:
        return "success"
    return "interrupt" if status == -signal.SIGINT or received & _STOPPING else "failure"
