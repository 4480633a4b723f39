"""The links that a recorded command ran, with the objects that a compiler made only for them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import attrs

from symsim._evidence.record import Launch, RecordedProcess, Recording
from symsim._fs.overlay import Overlay
from symsim._fs.system import System, files_of, vary
from symsim._link.job import Command
from symsim._link.line.shell import tool_of
from symsim._model.errors import SymsimError
from symsim._model.paths import folder_of, join

_MAX_LINKS = 4


def temporary_objects(linker: Launch) -> list[str]:
    """Return a linker's objects that lie in the temporary folder, or in a folder of that."""
    temporary = (linker.env.get("TMPDIR") or "/tmp").rstrip("/")
    objects = (word for word in linker.words if word.endswith(".o"))
    return [path for path in objects if temporary in (folder_of(path), folder_of(folder_of(path)))]


def last_links(recording: Recording, system: System, *, is_shown: bool) -> Iterator[Command]:
    """Yield the last few links that may have failed, as the build gave them to its compiler.

    Builds also link in order to probe. So unless the command's output ``is_shown`` to tell of a
    failed link, one counts only if no compiler ran after it.
    """
    tools = [each for each in recording.processes if each.launch and each.launch.words]
    linkers = [each for each in tools if _tool(each) == "ld"]
    wrappers = {each.parent for each in linkers}  # such as collect2
    linkers = [each for each in linkers if each not in wrappers and each.status != 0]
    for linker in linkers[-_MAX_LINKS:] if is_shown else set(linkers) & set(tools[-1:]):
        with contextlib.suppress(SymsimError):
            yield _read_link(linker, system)


def _tool(process: RecordedProcess | None) -> str | None:
    return tool_of(process.name) if process else None


def _read_link(linker: RecordedProcess, system: System) -> Command:
    from symsim._link.line.command import read_command
    from symsim._link.line.driver_options import read_driver_options

    caller = linker
    while caller.parent and _tool(caller) == "ld" and _tool(caller.parent):
        caller = caller.parent
    launch = caller.launch
    assert launch is not None
    assert linker.launch is not None
    command = read_command(launch.words, vary(system, env=launch.env, cwd=launch.cwd))
    sources = read_driver_options(command).sources if command.tool != "ld" else []
    objects = [path for path in temporary_objects(linker.launch) if path not in launch.words]
    if not sources or "-" in sources or len(sources) != len(objects):
        return command
    compiled = dict(zip((join(launch.cwd, name) for name in sources), objects, strict=True))
    files = Overlay(files_of(system)).place(files_of(system), compiled)
    return attrs.evolve(command, system=vary(command.system, files=files), is_compiled=True)
