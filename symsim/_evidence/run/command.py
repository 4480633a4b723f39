"""Records a command, and makes up for the programs in it that left no record."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Sequence

import attrs

from symsim._evidence.record import LOADER_GAVE_UP, Launch, RecordedProcess, Recording
from symsim._evidence.run.recorder import record
from symsim._evidence.run.watcher import seen_from_outside
from symsim._formats.binaries import read_binary
from symsim._fs.system import System, files_of, programs_on_path, subject_path
from symsim._loaders.simulation import Recipe
from symsim._loaders.start import simulate
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.paths import base_name, has_folder

_MAX_TOKENS = 500
_SIGNALLED = range(129, 160)  # a shell's status for a child that a signal has ended
_CALLED = re.compile(r"symbol lookup error: .*?: undefined symbol: ([^\s,]+)")
UNRECORDED = (
    "a program that is static or set-id, uses another C library, or is given a cleared environment "
    "is not recorded"
)


def record_command(words: Sequence[str], system: System) -> Recording:
    """Run a command on this machine, with the variables and working directory of ``system``."""
    program = _find_program(system, words[0])
    env = {**os.environ, **system.env}  # in the order that the command would have had
    try:
        recording = record(words, env, system.cwd, has_glibc=_may_use_glibc(system, program))
    except FileError:
        binary = _read_program(system, program)
        if not (binary and binary.interpreter) or files_of(system).exists(binary.interpreter):
            raise
        # It is the program's loader that is missing.
        recording = Recording(processes=(), ending="failure", status=LOADER_GAVE_UP)
    processes, gaps = list(recording.processes), [*recording.gaps, UNRECORDED]
    _infer_ending(recording)
    if not processes and (binary := _read_program(system, program)) and binary.needed:
        processes.append(_unrecorded(system, program))
    elif recording.status == LOADER_GAVE_UP:
        processes += (_unrecorded(system, p) for p in _unseen_failures(system, words, recording))
    else:  # the command may only have read such a file, so it is no more than a doubt
        gaps[:0] = (
            f"{path} would not start, and left no record: if the command ran it, check it"
            for path in _unseen_failures(system, words, recording)
        )
    return attrs.evolve(recording, processes=tuple(processes), gaps=tuple(gaps))


def _infer_ending(recording: Recording) -> None:
    """Tell from the command's own end how its last process ended, if the kernel did not say."""
    for last in recording.processes[-1:]:
        if last.status is None and recording.status in (LOADER_GAVE_UP, *_SIGNALLED):
            status = recording.status or 0
            last.status = 128 - status if status in _SIGNALLED else status
    called = _CALLED.findall(recording.error_output)
    for process in recording.processes:
        if process.status in (LOADER_GAVE_UP, None):
            process.unbound += called


def _find_program(system: System, name: str) -> str:
    found = None if has_folder(name) else next(programs_on_path(system, name), None)
    if found is None and not has_folder(name) and os.name != "nt":
        raise FileError(name, "no such program on PATH")
    return found or subject_path(system, name)


def _may_use_glibc(system: System, program: str) -> bool:
    """musl has no audit interface. The name of a program's loader is among its first bytes."""
    with contextlib.suppress(FileError):
        return b"/ld-musl-" not in files_of(system).read_head(program, 1024)
    return True


def _read_program(system: System, path: str) -> Binary | None:
    with contextlib.suppress(FileError):
        return read_binary(files_of(system), path)
    return None


def _unrecorded(system: System, program: str) -> RecordedProcess:
    return seen_from_outside(Launch(name=program, program=program, cwd=system.cwd, env=system.env))


def _paths_named(system: System, words: Sequence[str]) -> list[str]:
    """Return the files among the words, also inside a line of shell or Python."""
    files = files_of(system)
    pieces = (piece for word in words for piece in (word, *re.split("[\"']", word)))
    tokens = (token for piece in pieces for token in (piece, *re.split(r"[\s;&|=]+", piece)))
    paths = (files.join(system.cwd, t.removeprefix("./")) for t in dict.fromkeys(tokens) if t)
    return list(dict.fromkeys(filter(files.is_file, itertools.islice(paths, _MAX_TOKENS))))


def _unseen_failures(system: System, words: Sequence[str], recording: Recording) -> list[str]:
    """Return the programs in a command that left no record, and that cannot start."""
    seen = {base_name(process.name) for process in recording.processes}
    return [
        path
        for path in _paths_named(system, words)
        if base_name(path) not in seen
        if (binary := _read_program(system, path)) and binary.kind == "program"
        if simulate(Recipe(system=system, program=path)).link_map.failed_steps
    ]
