"""Reads startup.toml, and looks for the files that a runtime opens as soon as it starts."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from symsim._formats.memory import open_memory
from symsim._fs.disk import Disk
from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of
from symsim._loaders.simulation import Simulation
from symsim._model.library_names import fold_name
from symsim._model.linkmap import Module
from symsim._model.paths import folder_of, join, normalize
from symsim._model.patterns import matches_any, matching
from symsim._model.steps import Open
from symsim._packages.distributions import read_text

_SETTING = re.compile(r'(?m)^[ \t]*(\w+)[ \t]*=[ \t]*"?([^";\r\n]*)')


@attrs.frozen(kw_only=True, eq=False)
class Runtime:
    """startup.toml explains the fields."""

    name: str
    needs: str
    symptom: str
    cure: str
    libraries: Sequence[str]
    symbols: Sequence[str]
    files: Sequence[str]
    unless: Sequence[str] = ()
    folders: Sequence[str] = ()
    further: Sequence[str] = ()
    signs: Sequence[str] = ()
    whole: Sequence[str] = ()
    beside: Sequence[str] = ()
    settings: Sequence[str] = ()


@attrs.frozen(kw_only=True)
class Launcher:
    """startup.toml explains the fields."""

    name: str
    formats: Sequence[str]
    mark: str
    folders: Sequence[str]
    opens: Sequence[str] = ()


@attrs.frozen
class Start:
    """A ``user`` that starts a runtime, whose code is in ``library``."""

    runtime: Runtime
    user: Module
    library: Module


def launchers(format: str) -> list[Launcher]:
    """Return the launchers of ELF or of PE programs."""
    return [Launcher(**table) for table in _tables()["launcher"] if format in table["formats"]]


def find_starts(uses: Iterable[tuple[Module, Module | None]]) -> Iterator[Start]:
    """Yield those of some importers and their libraries that start a runtime."""
    for user, library in uses:
        if library is None or library.assumed or user.assumed:
            continue
        for runtime in _runtimes_named(fold_name(library.path)):
            table = user.binary.exports if user is library else user.binary.imports
            names = matching(table.names, runtime.symbols)
            # Code that is built with or without threads has a weak reference, as a mere test.
            is_used = any(s.binding != "weak" for name in names for s in table._named(name))
            if is_used and user.binary.imports.names.isdisjoint(runtime.unless):
                yield Start(runtime, user, library)


def find_runtime_files(simulation: Simulation) -> Iterator[tuple[Start, list[str]]]:
    """Yield each runtime that a program starts, once, with the files that it will find."""
    program, link_map = simulation.program, simulation.link_map
    uses = [(r.requester, r.provider) for r in link_map.dependencies if r.step == 0]
    starts = {start.runtime: start for start in find_starts([*reversed(uses), (program, program)])}
    for runtime, start in starts.items():
        loaded = (module for module in link_map.modules if module.loaded)
        if held := [m.path for m in loaded if matches_any(fold_name(m.path), runtime.files)]:
            yield start, held
        elif runtime.folders:
            yield start, search_folders(simulation.system, start)
        else:
            after = simulation.apply(Open(name=runtime.files[0], caller=start.library.path))
            added = after.link_map.modules[len(link_map.modules) :]
            yield start, [module.path for module in added if module.loaded]


def search_folders(system: System, start: Start) -> list[str]:
    """Return the runtime's files in the first of its folders that has any."""
    runtime, program, files = start.runtime, start.user, files_of(system)
    while program.parent and not program.parent.assumed:
        program = program.parent
    is_windows = program.binary.format == "pe"
    values = {
        **{name: text.split(";" if is_windows else ":") for name, text in system.env.items()},
        "program": [program.folder, folder_of(program.real_path)],
        "library": [start.library.folder, folder_of(start.library.real_path)],
    }
    for pattern in runtime.settings:
        for path in _expand(system, pattern, values, is_windows=is_windows):
            pairs = _SETTING.findall(read_text(files, path))
            values = {key.lower(): [value.strip()] for key, value in pairs} | values
    fold = str.lower if is_windows else str
    is_steered = any(_holds(files, each.path, runtime.signs) for each in {start.user, program})
    for pattern in (*runtime.folders, *(runtime.further if is_steered else ())):
        for folder in _expand(system, pattern, values, is_windows=is_windows):
            names = (n for n in files.list_folder(folder) if matches_any(fold(n), runtime.files))
            if found := list(filter(files.is_file, (join(folder, name) for name in names))):
                return found
    return []


def _holds(files: FileSystem, path: str, texts: Sequence[str]) -> bool:
    """Tell whether a file's data has a text, in narrow or in wide characters."""
    if not texts:
        return False
    spellings = [text.encode(codec) for text in texts for codec in ("ascii", "utf-16-le")]
    with open_memory(files, path) as memory:  # without the last zero, either byte order fits
        return any(memory.find(each.removesuffix(b"\0") for each in spellings))


def _expand(
    system: System, pattern: str, values: Mapping[str, Sequence[str]], *, is_windows: bool
) -> list[str]:
    """Return the paths that a pattern of the table stands for."""
    files, paths = files_of(system), [system.cwd]
    fold = str.lower if is_windows else str
    for part in pattern.split("/"):
        if part.startswith("{") or part == "..":
            steps = [part] if part == ".." else filter(None, values.get(part[1:-1], ()))
            found = (
                Disk(files).locate(step, path) if is_windows else normalize(join(path, step))
                for step in steps
                for path in paths
            )
        else:
            listed = ((path, name) for path in paths for name in files.list_folder(path))
            found = (join(p, name) for p, name in listed if matches_any(fold(name), [fold(part)]))
        paths = list(dict.fromkeys(found))
    return paths


@functools.lru_cache(maxsize=4096)
def _runtimes_named(name: str) -> list[Runtime]:
    return [runtime for runtime in _runtimes() if matches_any(name, runtime.libraries)]


@functools.cache
def _runtimes() -> list[Runtime]:
    return [Runtime(**table) for table in _tables()["runtime"]]


@functools.cache
def _tables() -> dict[str, Any]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name("startup.toml").read_text("utf-8"))
