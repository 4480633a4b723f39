"""Works out the program, variables and working directory of a recorded process.

A saved trace has only argv[0]. So the likely files are tried, and one is taken only if it needs
what the trace shows.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from symsim._evidence.record import RecordedProcess
from symsim._formats.binaries import read_binary
from symsim._fs.system import System, files_of, programs_on_path, vary
from symsim._loaders.simulation import Recipe
from symsim._model.errors import FileError
from symsim._model.paths import base_name, folder_of, has_folder, join


def find_start(process: RecordedProcess, system: System, places: Sequence[str]) -> Recipe | None:
    """Return the recipe of its start. ``places`` are folders that the trace has shown."""
    if launch := process.launch:
        return Recipe(system=vary(system, env=launch.env, cwd=launch.cwd), program=launch.program)
    for cwd, program in _candidates(process, system, places):
        with contextlib.suppress(FileError):
            binary = read_binary(files_of(system), program)
            preloads = [name for name in process.needed if name not in binary.needed]
            is_it = process.files is None or len(preloads) < len(process.needed)
            mapped = (path for path in process.files or () if has_folder(path) and path[0] != "/")
            is_it &= all(files_of(system).is_file(join(cwd, path)) for path in mapped)
            if binary.kind == "program" and is_it and _could_be_preloads(process, preloads):
                env = _variables(process, vary(system, cwd=cwd), preloads)
                return Recipe(system=vary(system, env=env, cwd=cwd), program=program)
    return None


def _could_be_preloads(process: RecordedProcess, names: list[str]) -> bool:
    return process.needed[: len(names)] == names


def _candidates(
    process: RecordedProcess, system: System, places: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Yield each working directory with the program that the name would mean there."""
    files, name = files_of(system), process.name
    searched = [f for f in (*process.folders, *(process.library_path or ())) if f.startswith("/")]
    # $ORIGIN/../lib is traced with the program's folder in front of the dots.
    homes = [folder.partition("/../")[0].removesuffix("/.") for folder in searched]
    near = [*homes, *map(folder_of, homes), *(files.join(folder_of(f), "bin") for f in homes)]
    folders = list(dict.fromkeys((system.cwd, *places, *near, *map(folder_of, places))))
    if has_folder(name):
        for folder in folders:
            yield folder, files_of(system).tidy(files.join(folder, name))
    else:
        on_path = list(programs_on_path(system, name.lstrip("-")))
        yield from ((folder, path) for folder in folders for path in on_path)
    yield from ((system.cwd, files.join(folder, base_name(name))) for folder in folders)


def _variables(process: RecordedProcess, system: System, preloads: list[str]) -> dict[str, str]:
    """Return our variables, with those of the loader as the trace shows them."""
    env = dict(system.env)
    if process.files is None:
        return env
    env["LD_PRELOAD"] = ":".join(preloads)
    ours = [folder.rstrip("/") for folder in env.get("LD_LIBRARY_PATH", "").split(":")]
    if process.library_path is not None and process.library_path != list(dict.fromkeys(ours)):
        env["LD_LIBRARY_PATH"] = ":".join(folder or "." for folder in process.library_path)
    return {name: text for name, text in env.items() if text or not name.startswith("LD_")}
