"""The changes that a user can make without rebuilding anything, each as a recipe to try."""

from __future__ import annotations

import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence

import attrs

from symsim._formats.binaries import read_binary, read_like
from symsim._fs.disk import as_windows_spells
from symsim._fs.overlay import Overlay
from symsim._fs.system import vary
from symsim._loaders.simulation import Recipe, Simulation
from symsim._model.advice import Proposal
from symsim._model.errors import FileError
from symsim._model.hints import Hint
from symsim._model.library_names import is_windows_name
from symsim._model.linkmap import Dependency, Module
from symsim._model.paths import base_name, enclosing_sites, folder_of, join, relative_path
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.steps import AddDllDirectory, Open, Step

_SEARCH_USER_DIRS = 0x1400  # LOAD_LIBRARY_SEARCH_USER_DIRS, or LOAD_LIBRARY_SEARCH_DEFAULT_DIRS
_ALTERED_SEARCH_PATH = 0x8


class _SearchPath:
    """The variable that lists folders to search, such as LD_LIBRARY_PATH."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        env = simulation.system.env
        self.name = simulation.search_variable
        if simulation.is_windows:
            self.name = next((name for name in env if name.upper() == "PATH"), "PATH")
        value = env.get(self.name, "")
        is_windows_list = simulation.is_windows and re.search(r";|^[A-Za-z]:[\\/]", value)
        self._separator = ";" if is_windows_list or (simulation.is_windows and not value) else ":"
        self.entries = re.split(";" if is_windows_list else "[:;]", value) if value else []

    def without(self, *folders: str) -> list[str]:
        files, cwd = self._simulation.files, self._simulation.system.cwd
        origin = self._simulation.program.folder

        def leads_to(entry: str) -> str:
            entry = re.sub(r"\$ORIGIN|\$\{ORIGIN\}", lambda _: origin, entry)
            return files.real_path(files.join(cwd, entry))

        unwanted = set(map(files.real_path, folders))
        return [entry for entry in self.entries if leads_to(entry) not in unwanted]

    def recipe(self, entries: Sequence[str]) -> Recipe:
        return _with_variable(self._simulation, self.name, self._separator.join(entries))


def _with_variable(simulation: Simulation, name: str, value: str) -> Recipe:
    env = {**simulation.system.env, name: value}
    return attrs.evolve(simulation.recipe, system=vary(simulation.system, env=env))


def _with_steps(simulation: Simulation, steps: Sequence[Step]) -> Recipe:
    return attrs.evolve(simulation.recipe, steps=tuple(steps))


def _inserted(simulation: Simulation, step: Step, before: int) -> Recipe:
    steps = list(simulation.recipe.steps)
    steps.insert(before - 1, step)
    return _with_steps(simulation, steps)


def _propose(text: str, recipe: Recipe, *paths: str) -> Proposal:
    return Proposal(fix=Hint("fix", text, files=roles(other=paths)), change=recipe)


def _as_typed(simulation: Simulation, path: str) -> str:
    """A path that goes into code or a variable must be the one that the program knows."""
    return as_windows_spells(simulation.files, path) if simulation.is_windows else path


def _is_python(simulation: Simulation) -> bool:
    return simulation.program.name.startswith("python")


def _package_of(simulation: Simulation, opening: Open) -> str | None:
    """Return the package whose import a recorded Python process made an open for."""
    sites = enclosing_sites(opening.name)[-1:] if _is_python(simulation) else ()
    tops = (relative_path(opening.name, site).partition("/")[0] for site in sites)
    return next((top.partition(".")[0] for top in tops), None)


def _describe(simulation: Simulation, opening: Open) -> str:
    package = _package_of(simulation, opening)
    return opening.reason or (
        f"import {package}" if package else f"opening {base_name(opening.name)}"
    )


def drop_folder(simulation: Simulation, *folders: str) -> Iterator[Proposal]:
    """Take one or more folders off the search path."""
    path = _SearchPath(simulation)
    if all(path.without(folder) != path.entries for folder in folders):
        text = f"remove {listing(dict.fromkeys(folders), 8)} from {path.name}"
        yield _propose(text, path.recipe(path.without(*folders)), *folders)


def add_folder(simulation: Simulation, folder: str, step: int) -> Iterator[Proposal]:
    """Put a folder first on the search path, in the way that counts at this step."""
    opening, typed = simulation.opening(step), _as_typed(simulation, folder)
    if opening is not None and opening.flags & _SEARCH_USER_DIRS:
        call = f"os.add_dll_directory({typed!r})" if opening.module else f"AddDllDirectory({typed})"
        recipe = _inserted(simulation, AddDllDirectory(folder=folder), step)
        yield _propose(f"call {call} before {_describe(simulation, opening)}", recipe, folder)
        return
    path = _SearchPath(simulation)
    rest = path.without(folder)
    if rest != path.entries:
        text = f"move {typed} to the front of {path.name}"
    elif rest or simulation.is_windows:
        text = f"add {typed} to the front of {path.name}"
    else:
        text = f"set {path.name}={shlex.quote(folder)}"
    if simulation.files.is_folder(join(folder_of(folder), "conda-meta")):
        text += ", for this command only: the system's programs break on conda's libraries"
    yield _propose(text, path.recipe([folder, *rest]), folder)


def describe_adding(simulation: Simulation, *folders: str) -> Hint:
    """Return the advice to put folders on the search path, where that cannot be tried."""
    return Hint.guess(f"add {listing(folders, 8)} to {_SearchPath(simulation).name}")


def copy_dll(simulation: Simulation, path: str, request: Dependency) -> Iterator[Proposal]:
    """Copy a DLL to where Windows looks first: over the winner, or into the first folder tried."""
    if not simulation.is_windows:
        return
    if request.provider is not None and request.provider.folder == simulation.program.folder:
        if _is_needed_as_it_is(simulation, request.provider, path):
            return
        target = request.provider.path
        text = f"move {target} aside, and copy {path} to its place"
    else:
        own = (a for a in request.attempts if a.rule in ("program-folder", "dll-folder"))
        if (first := next(own, None)) is None or first.outcome != "absent":
            return
        target, text = first.path, f"copy {path} to {folder_of(first.path)}"
    files = Overlay(simulation.files).place(simulation.files, {target: path})
    system = vary(simulation.system, files=files)
    yield _propose(text, attrs.evolve(simulation.recipe, system=system), path, target)


def _is_needed_as_it_is(simulation: Simulation, dll: Module, other_copy: str) -> bool:
    """Tell whether a file beside a DLL imports a name from it that another copy lacks."""
    files = simulation.files
    other = read_like(files, other_copy, dll.binary)
    own = dll.binary.exports.names - other.exports.names if other else ()
    beside = filter(is_windows_name, files.list_folder(dll.folder) if own else ())
    for name in beside:
        with contextlib.suppress(FileError):
            if not read_binary(files, files.join(dll.folder, name)).imports.names.isdisjoint(own):
                return True
    return False


def preload(simulation: Simulation, path: str) -> Iterator[Proposal]:
    """Load a library before all others, at start-up.

    That does not do for a plug-in: its host would not set it up, and no other program could start.
    """
    if not (simulation.is_windows or _is_plug_in(simulation, path)):
        name = _preload_variable(simulation)
        value = ":".join(filter(None, (path, simulation.system.env.get(name))))
        recipe = _with_variable(simulation, name, value)
        yield _propose(f"preload it: {name}={shlex.quote(value)}", recipe, path)


def _preload_variable(simulation: Simulation) -> str:
    return "DYLD_INSERT_LIBRARIES" if simulation.is_macos else "LD_PRELOAD"


def _is_plug_in(simulation: Simulation, path: str) -> bool:
    """Tell a library that takes some of its symbols from the program itself."""
    program = simulation.program.binary
    binary = read_like(simulation.files, path, program)
    shared = binary.imports.names & program.exports.names if binary else ()
    imports = (symbol for name in shared if binary for symbol in binary.imports._named(name))
    return any(symbol.binding != "weak" and not symbol.library for symbol in imports)


def drop_preload(simulation: Simulation, module: Module) -> Iterator[Proposal]:
    """Stop preloading a library."""
    name, arrival = _preload_variable(simulation), simulation.arrival(module)
    entries = re.split("[: ]", simulation.system.env.get(name, ""))
    if arrival and arrival.name in entries:
        rest = ":".join(entry for entry in entries if entry != arrival.name)
        recipe = _with_variable(simulation, name, rest)
        yield _propose(f"remove {arrival.name} from {name}", recipe, module.path)


def add_tunable(simulation: Simulation, setting: str) -> Iterator[Proposal]:
    """Set one of glibc's tunables."""
    value = ":".join(filter(None, (simulation.system.env.get("GLIBC_TUNABLES"), setting)))
    recipe = _with_variable(simulation, "GLIBC_TUNABLES", value)
    yield _propose(f"set GLIBC_TUNABLES={shlex.quote(value)}", recipe)


def open_first(
    simulation: Simulation, path: str, step: int, *, globally: bool = False
) -> Iterator[Proposal]:
    """Open a library by its path before one of the program's own opens."""
    opening = simulation.opening(step)
    if opening is None:
        return
    flags = _ALTERED_SEARCH_PATH if simulation.is_windows else 0
    extra = Open(name=path, scope="global" if globally else "local", flags=flags)
    if opening.module or _is_python(simulation):
        typed = _as_typed(simulation, path)
        action = f"call ctypes.CDLL({typed!r}{', ctypes.RTLD_GLOBAL' if globally else ''})"
    elif _is_plug_in(simulation, path):
        action = f"have {simulation.program.name} load its plug-in {path}"
        action += " (RTLD_GLOBAL)" if globally else ""
    else:
        action = f"open {path}{' with RTLD_GLOBAL' if globally else ''}"
    text = f"{action} before {_describe(simulation, opening)}"
    yield _propose(text, _inserted(simulation, extra, step), path)


def reopen(simulation: Simulation, module: Module, how: str) -> Iterator[Proposal]:
    """Change the open that brought a module to RTLD_GLOBAL, RTLD_LOCAL or RTLD_DEEPBIND."""
    opening = simulation.opening(module.step)
    if opening is None or simulation.is_windows or (simulation.is_macos and how == "RTLD_DEEPBIND"):
        return
    if how == "RTLD_GLOBAL" and (opening.module or _is_python(simulation)):
        yield from open_first(simulation, opening.name, module.step, globally=True)
        return
    if opening.module:
        return  # the flags of a Python import are its package's business
    if how == "RTLD_DEEPBIND":
        changed = attrs.evolve(opening, deepbind=True)
    else:
        changed = attrs.evolve(opening, scope="global" if how == "RTLD_GLOBAL" else "local")
    if changed != opening:
        steps = list(simulation.recipe.steps)
        steps[module.step - 1] = changed
        text = f"open {base_name(opening.name)} with {how}"
        yield _propose(text, _with_steps(simulation, steps))


def reorder(simulation: Simulation, earlier: int, later: int) -> Iterator[Proposal]:
    """Move one open in front of an earlier one. Python imports are reordered as imports."""
    first, second = simulation.opening(earlier), simulation.opening(later)
    if first is None or second is None or earlier >= later or first.module or second.module:
        return
    steps = list(simulation.recipe.steps)
    steps.insert(earlier - 1, steps.pop(later - 1))
    text = f"open {base_name(second.name)} before {base_name(first.name)}"
    ours, theirs = _package_of(simulation, second), _package_of(simulation, first)
    if ours and theirs and ours != theirs:
        text = f"import {ours} first, before {theirs}"
    yield _propose(text, _with_steps(simulation, steps))


def prefer_copy(simulation: Simulation, request: Dependency, path: str) -> tuple[Proposal, ...]:
    """Return the changes that might make another copy answer a request, the mildest first."""
    winner = request.provider
    assert winner is not None
    return (
        *drop_preload(simulation, winner),
        *drop_folder(simulation, winner.folder),
        *reorder(simulation, winner.step, request.step),
        *copy_dll(simulation, path, request),
        *add_folder(simulation, folder_of(path), winner.step),
        *preload(simulation, path),
        *open_first(simulation, path, winner.step),
    )
