"""Chooses how a command can be recorded, and says what could not be."""

from __future__ import annotations

import contextlib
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
from symsim._model.paths import folder_of, has_folder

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
    elif not recording.processes:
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
    files = files_of(system)
    tokens = (token for word in words for token in re.split(r"""[\s;&|'"=]+""", word)[:100])
    paths = [files.real_path(files.join(system.cwd, token)) for token in tokens if token]
    paths.insert(0, files.real_path(_find_program(system, words[0])))
    return [p if files.is_folder(p) else folder_of(p) for p in paths[:100] if files.exists(p)]
