"""Lists the files and links that some processes need, so that a copy of them runs by itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from symsim._fs.files import FileSystem
from symsim._loaders.simulation import Simulation
from symsim._loaders.startup import find_runtime_files
from symsim._model.library_names import is_library_name
from symsim._model.paths import (
    ancestors,
    base_name,
    below,
    enclosing_sites,
    folder_of,
    is_windows_path,
    join,
    normalize,
)
from symsim._model.patterns import matches_any
from symsim._model.steps import Open


def list_needed_files(
    files: FileSystem, targets: Iterable[str], processes: Iterable[Simulation]
) -> tuple[str, ...]:
    """Return each link on the way, and each file by its real path. A folder is taken whole."""
    paths = [path for target in targets for path in _contents(files, target)]
    paths += (path for process in processes for path in _opened_by(process))
    # A member of an archive, or a stub, is no file of the machine.
    found = {step for path in set(paths) if files.exists(path) for step in _way_to(files, path)}
    return tuple(sorted(found - {folder for path in found for folder in ancestors(path)}))


def _contents(files: FileSystem, top: str) -> Iterator[str]:
    yield top
    for folder, names, inner in files.descend(top):
        paths = [join(folder, name) for name in names]
        inner += filter(files.is_folder, paths)
        yield from paths


def _opened_by(process: Simulation) -> Iterator[str]:
    files = process.files
    for start, found in list(find_runtime_files(process)):
        if matches_any(base_name(found[0]) if found else "", start.runtime.whole):
            top = folder_of(found[0])
            found = [p for p in _contents(files, top) if not enclosing_sites(f"/{below(p, top)}")]
            others = (join(folder_of(top), name) for name in start.runtime.beside)
            found += (p for each in filter(files.is_folder, others) for p in _contents(files, each))
        yield from found
        for library in filter(is_library_name, found):
            process = process.apply(Open(name=library))
    is_own = (m for m in process.link_map.modules if not (process.is_windows and m.system))
    modules = {module for module in is_own if module.loaded and not module.assumed}
    yield from (module.path for module in modules)
    for request in process.link_map.dependencies:
        if request.provider in modules:  # a second name may lead to a file that is loaded
            yield from (attempt.path for attempt in request.attempts if attempt.outcome == "chosen")
    yield from _read_by_loader(process)


def _read_by_loader(process: Simulation) -> Iterator[str]:
    """Yield the files that tell an ELF loader where to look."""
    if any(request.rule == "ld.so.cache" for request in process.link_map.dependencies):
        yield "/etc/ld.so.cache"
    loader = base_name(process.program.binary.interpreter or "")
    if loader.startswith("ld-musl-"):
        yield f"/etc/{loader.partition('.')[0]}.path"


def _way_to(files: FileSystem, path: str) -> Iterator[str]:
    """Yield the links that the kernel follows, the folders that it climbs out of, and the file."""
    if is_windows_path(path):
        yield normalize(path)
        return
    here, pending = "/", path.split("/")[::-1]
    while pending:
        name = pending.pop()
        if name == "..":
            yield here
        step = normalize(join(here, name))
        if files.is_link(step):
            yield step
            target = files.read_link(step)
            here = "/" if target.startswith("/") else here
            pending += target.split("/")[::-1]
        else:
            here = step
    yield here
