"""Libraries that lie near a process, but that its loader does not reach."""

from __future__ import annotations

import functools
import itertools
import re
import stat
from collections.abc import Callable, Iterable, Iterator

from symsim._formats.binaries import read_like
from symsim._formats.ld_conf import configured_folders
from symsim._fs.cache import cache_by_folder
from symsim._fs.disk import Disk
from symsim._fs.files import FileSystem
from symsim._loaders.simulation import Simulation
from symsim._model.library_names import is_library_name
from symsim._model.linkmap import Module
from symsim._model.paths import ancestors, base_name, enclosing_sites, folder_of, is_windows_path
from symsim._packages.owners import site_folders

MAX_ENTRIES = 30_000  # for each place that is walked
_MAX_DEPTH = 5
_COPIES_TRIED = 3
_TOO_WIDE = ("/", "/usr", "/home", "/var", "/mnt", "/opt", "/usr/local", "/proc", "/sys", "/dev")
_USUAL_PLACES = (("/usr/local/lib", 1), ("/usr/local/lib64", 1), ("/usr/lib", 2), ("/usr/lib64", 1))
_OF_MACOS_PACKAGES = ("/opt/homebrew/lib", "/usr/local/lib", "/opt/local/lib")
_SKIPPED = ("__pycache__", "node_modules", "include", "share", "man", "doc")
# The system's libraries that a link most often lacks.
_OFTEN_LEFT_OUT = re.compile(r"/lib(?:m|stdc\+\+|pthread|dl|rt|atomic|gomp|gfortran|z)\.[^/]*$")
# Import libraries of Windows that repeat the names of many others, for special editions of it.
_UMBRELLAS = re.compile(r"(?i)/(?:lib)?(?:mincore|onecore|windowsapp|nanosrv)[^/]*$")
# Runtimes that define other libraries' functions only to intercept them.
_INTERCEPTORS = re.compile(r"/lib(?:(?:[altm]|ub|hwa)san|clang_rt|c_malloc_debug|mcheck)[^/]*$")


def likeliest_first(paths: Iterable[str]) -> list[str]:
    """Order the libraries that may have been left out of a link, and drop those that are not."""
    real = itertools.filterfalse(_INTERCEPTORS.search, paths)
    return sorted(real, key=lambda p: (not _OFTEN_LEFT_OUT.search(p), bool(_UMBRELLAS.search(p))))


def nearby_libraries(simulation: Simulation, module: Module) -> list[str]:
    """Return the libraries around a module, its program and the working folder, nearest first."""
    places: list[tuple[str, int]] = []
    for near in (module, simulation.program):
        if not near.assumed:
            places += [(top, _MAX_DEPTH) for top in homes(simulation.files, near.folder)]
    places += [(top, _MAX_DEPTH) for top in _package_around(simulation.files, module)]
    for site in enclosing_sites(module.path)[-1:]:  # lib and lib64 may each have one
        prefix = folder_of(folder_of(folder_of(site)))
        places += [(each, _MAX_DEPTH) for each in site_folders(simulation.files, prefix)]
    places += [(top, _MAX_DEPTH) for top in homes(simulation.files, simulation.system.cwd)][:1]
    if simulation.is_macos:
        places += [(folder, 0) for folder in _OF_MACOS_PACKAGES]
    elif simulation.is_windows:
        places += [(folder, 0) for folder in folders_on_path(simulation)]
    else:
        places += [(folder, 0) for folder in configured_folders(simulation.files)]
        places += _USUAL_PLACES
        prefixes = (simulation.system.env.get(n) for n in ("CONDA_PREFIX", "CUDA_HOME"))
        places += [(prefix, 2) for prefix in prefixes if prefix]
        places += [(f"/opt/{name}", 2) for name in simulation.files.list_folder("/opt")[:20]]
    found = (path for place in dict.fromkeys(places) for path in libraries_in(simulation, *place))
    return _without_other_environments(simulation, module, list(dict.fromkeys(found)))


def _without_other_environments(
    simulation: Simulation, module: Module, paths: list[str]
) -> list[str]:
    """Environments often lie side by side, and one is not to borrow from the next."""
    files = simulation.files

    @functools.cache
    def prefix_of(folder: str) -> str | None:
        if any(files.exists(files.join(folder, mark)) for mark in ("conda-meta", "pyvenv.cfg")):
            return folder
        return prefix_of(folder_of(folder)) if folder_of(folder) != folder else None

    if own := prefix_of(folder_of(module.real_path)):
        return [path for path in paths if prefix_of(folder_of(path)) in (own, None)]
    active = (None, *map(simulation.system.env.get, ("CONDA_PREFIX", "VIRTUAL_ENV")))
    return sorted(paths, key=lambda path: prefix_of(folder_of(path)) not in active)


def folders_on_path(simulation: Simulation) -> list[str]:
    """Return the folders of a Windows process's PATH, which some loads do not search."""
    system, disk = simulation.system, Disk(simulation.files)
    listed = next((text for name, text in system.env.items() if name.upper() == "PATH"), "")
    return [disk.locate(each, system.cwd) for each in listed.split(";") if is_windows_path(each)]


def libraries_in(simulation: Simulation, folder: str, depth: int = 0) -> list[str]:
    """Return the files named like libraries in a folder, and down to ``depth`` levels below."""
    return simulation.remember(
        (libraries_in, folder, depth), lambda: list(walk_libraries(simulation.files, folder, depth))
    )


def homes(files: FileSystem, folder: str) -> Iterator[str]:
    """Yield a folder, then the tree that it is part of: its parent, or its site-packages."""
    folder = files.real_path(folder)
    tops = [folder] if _is_a_tree_of_its_own(files, folder) else [folder, folder_of(folder)]
    for top in (*tops, *enclosing_sites(folder)[-1:]):
        if top not in _TOO_WIDE and not top.startswith(("/usr/bin", "/usr/sbin")):
            shared = files.is_folder(top) and files.stat(top).st_mode & stat.S_ISVTX  # like /tmp
            if not shared and top != folder_of(top):
                yield top


def _package_around(files: FileSystem, module: Module) -> Iterator[str]:
    """Yield the top of the checkout, gem or npm package that a module lies deep in."""
    for folder in list(ancestors(module.real_path))[1:_MAX_DEPTH]:
        is_package = base_name(folder_of(folder)) in ("gems", "node_modules")
        if not module.assumed and (is_package or files.exists(files.join(folder, ".git"))):
            yield folder
            return


def _is_a_tree_of_its_own(files: FileSystem, folder: str) -> bool:
    """Tell a checkout or a numbered folder (app-1.2, run3), whose siblings are other trees."""
    name = base_name(folder)
    is_numbered = name[-1:].isdigit() and not re.fullmatch(r"\w{0,7}(32|64|86)", name)
    if files.is_file(files.join(folder, f"{name}.so")):  # it is named for a module, such as Gtk2
        return False
    return is_numbered or files.exists(files.join(folder, ".git"))


def walk_libraries(
    files: FileSystem, top: str, depth: int, is_wanted: Callable[[str], bool] = is_library_name
) -> Iterator[str]:
    """Yield the files whose names are wanted, the shallowest first, up to a bound."""
    pending, seen = [(top, 0)], 0
    for folder, level in pending:
        size, wanted, inner = _sort_entries(files, folder, is_wanted, level < depth)
        yield from wanted
        if (seen := seen + size) >= MAX_ENTRIES:
            return
        pending += [(each, level + 1) for each in inner]


@cache_by_folder(4096)  # each fault of a check looks through the same folders of the system
def _sort_entries(
    files: FileSystem, folder: str, is_wanted: Callable[[str], bool], goes_deeper: bool
) -> tuple[int, list[str], list[str]]:
    """Return the number of a folder's entries, the wanted ones, and the folders to enter."""
    names = files.list_folder(folder)
    wanted = [files.join(folder, name) for name in names if is_wanted(name)]
    likely = (n for n in names if goes_deeper and _may_hold_libraries(n) and not is_wanted(n))
    inner = filter(files.is_folder, (files.join(folder, name) for name in likely))
    return len(names), wanted, [path for path in inner if not files.is_link(path)]


def _may_hold_libraries(name: str) -> bool:
    """Going by the name spares a look at each source file."""
    ending = name.rpartition(".")[2] if "." in name else ""
    return name not in _SKIPPED and (not ending.isalpha() or ending in ("libs", "data", "dir"))


def usable_copies(simulation: Simulation, paths: Iterable[str]) -> list[str]:
    """Return the first few that are distinct libraries for the process's machine."""
    files, program = simulation.files, simulation.program.binary
    found: dict[str, str] = {}
    for path in dict.fromkeys(paths):
        # A toolkit's stubs, such as CUDA's for the driver, load and then do nothing.
        if base_name(folder_of(path)) != "stubs" and read_like(files, path, program):
            found.setdefault(files.real_path(path), path)
        if len(found) == _COPIES_TRIED:
            break
    return list(found.values())
