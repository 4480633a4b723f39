"""Chooses how a command can be recorded, and says what could not be."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Sequence

import attrs

from symsim._evidence.record import Launch, RecordedProcess, Recording
from symsim._evidence.recorder import record
from symsim._formats.binaries import read_binary
from symsim._fs.system import System, files_of, programs_on_path, subject_path
from symsim._loaders.simulation import Recipe
from symsim._loaders.start import simulate
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.paths import base_name, folder_of, has_folder

_MAX_TOKENS = 500
_NOT_STARTED = 127  # the status with which the loader and the shell give up
_UNRECORDED = (
    "a program that is static or set-id, uses another C library, or is given a cleared environment "
    "is not recorded"
)


def record_command(words: Sequence[str], system: System) -> Recording:
    """Run a command on this machine, with the variables and working directory of ``system``."""
    program = _find_program(system, words[0])
    binary = _read_program(system, program)
    typical = binary or _read_program(system, "/bin/sh")  # a script runs the machine's programs
    has_glibc = bool(
        typical and typical.format == "elf" and "musl" not in (typical.interpreter or "")
    )
    try:
        recording = record(words, system.env, system.cwd, has_glibc=has_glibc)
    except FileError:
        if not (binary and binary.interpreter) or files_of(system).exists(binary.interpreter):
            raise
        recording = Recording(processes=(), ending="failure")  # its loader is what is missing
    if binary and binary.needed and not recording.processes:
        recording = attrs.evolve(recording, processes=(_unrecorded(system, program, recording),))
    elif recording.status == _NOT_STARTED:
        unseen = _unseen_failures(system, words, recording)
        recording = attrs.evolve(recording, processes=(*recording.processes, *unseen))
    else:  # the command may only have read such a file, so it is no more than a doubt
        doubts = tuple(
            f"{each.name} would not start, and left no record: if the command ran it, check it"
            for each in _unseen_failures(system, words, recording)
        )
        recording = attrs.evolve(recording, gaps=(*doubts, *recording.gaps))
    if not recording.processes:
        raise FileError(program, "it ran, and none of its loads could be recorded: " + _UNRECORDED)
    return attrs.evolve(recording, gaps=(*recording.gaps, _UNRECORDED))


def _find_program(system: System, name: str) -> str:
    found = None if has_folder(name) else next(programs_on_path(system, name), None)
    if found is None and not has_folder(name) and os.name != "nt":
        raise FileError(name, "no such program on PATH")
    return found or subject_path(system, name)


def _read_program(system: System, path: str) -> Binary | None:
    with contextlib.suppress(FileError):
        return read_binary(files_of(system), path)
    return None


def _unrecorded(system: System, program: str, recording: Recording) -> RecordedProcess:
    """Stand in for a program that left no record, so that at least its start is judged."""
    return RecordedProcess(
        name=program,
        launch=Launch(name=program, program=program, cwd=system.cwd, env=system.env),
        has_started=recording.ending != "failure" or not _fails_to_start(system, program),
        gaps={f"nothing could be recorded of {program}, so only its start is simulated"},
    )


def _fails_to_start(system: System, program: str) -> bool:
    return bool(simulate(Recipe(system=system, program=program)).link_map.failed_steps)


def places_named(system: System, words: Sequence[str]) -> list[str]:
    """Return the folders that a command names: a wrapper often changes to its own."""
    paths = [_find_program(system, words[0]), *_paths_named(system, words)]
    files = files_of(system)
    return [p if files.is_folder(p) else folder_of(p) for p in map(files.real_path, paths)]


def _paths_named(system: System, words: Sequence[str]) -> list[str]:
    """Return the files and folders among the words, also inside a line of shell or Python."""
    files = files_of(system)
    pieces = (piece for word in words for piece in (word, *re.split("[\"']", word)))
    tokens = (token for piece in pieces for token in (piece, *re.split(r"[\s;&|=]+", piece)))
    paths = (files.join(system.cwd, t.removeprefix("./")) for t in dict.fromkeys(tokens) if t)
    return list(filter(files.exists, itertools.islice(paths, _MAX_TOKENS)))


def _unseen_failures(
    system: System, words: Sequence[str], recording: Recording
) -> list[RecordedProcess]:
    """Return the programs in a command that left no record, and that cannot start."""
    seen = {base_name(process.name) for process in recording.processes}
    paths = (
        path for path in dict.fromkeys(_paths_named(system, words)) if base_name(path) not in seen
    )
    programs = (
        p for p in paths if (binary := _read_program(system, p)) and binary.kind == "program"
    )
    return [_unrecorded(system, p, recording) for p in programs if _fails_to_start(system, p)]
