"""The calls that load a library: ctypes, cffi, kernel32, and wrappers around native loaders."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Sequence, Set
from typing import TYPE_CHECKING

import attrs

from symsim._formats.mentions import Mentions
from symsim._model.library_names import is_library_name
from symsim._model.paths import base_name, below, folder_of, has_folder, join
from symsim._model.steps import (
    AddDllDirectory,
    Open,
    SetDefaultDllDirectories,
    SetDllDirectory,
    SourceLine,
)
from symsim._packages.distributions import read_text
from symsim._packages.owners import find_distribution
from symsim._python.follow import loads
from symsim._python.follow.path_models import UNKNOWN_FOLDER
from symsim._python.follow.registry import CONSTANTS, FUNCTIONS, models
from symsim._python.follow.values import (
    UNKNOWN,
    External,
    Method,
    PyModule,
    RaisedError,
    Record,
    Value,
    is_unknown,
)
from symsim._python.packages import is_extension, native_files

if TYPE_CHECKING:
    from symsim._python.follow.state import State

# LOAD_LIBRARY_SEARCH_DEFAULT_DIRS and _DLL_LOAD_DIR. CPython loads an extension with both.
DEFAULT_DIRS, DLL_LOAD_DIR = 0x1000, 0x100

_WRAPPER = re.compile(
    r"(?i)dlopen|load\w{0,24}(?:lib|dll|plugin|shared|native|extension|_ops?\b|_so\b)"
)
_CTYPES_ERROR = ("OSError",)
_NOT_FOUND = ("FileNotFoundError", "OSError")


def _importing(state: State) -> str:
    frame = state.frame
    while frame.caller is not None:
        frame = frame.caller
    return frame.module.name


def _open(state: State, name: Value, flags: Value, winmode: Value = None) -> Value:
    """Open a library as ctypes does, and return its handle."""
    handle = Record("library", {"_name": name})
    if name is None or (isinstance(name, str) and not name):
        for search in state.loads.searches_of(state.frame.module.top)[-1:]:
            place, lacking = state.frame.place(), search.call.name
            state.loads.assume(f"{place} can do without {lacking}, which is not found")
        return handle
    path = state.as_path(name)
    is_path = path is not None and has_folder(str(name))
    if path is None or (is_path and path.startswith(UNKNOWN_FOLDER)):
        state.loads.cannot_read(state.frame.place())
        return UNKNOWN
    target, doubt = state.copies.get(path, path) if is_path else str(name), state.doubt
    if not state.python.is_windows:
        if not isinstance(flags, int):
            state.loads.assume(f"{state.frame.place()} opens {name} with RTLD_GLOBAL")
            flags = loads.RTLD_GLOBAL | loads.RTLD_NOW
        opener = state.modules.get("_ctypes")  # a bare name is sought along the caller's RPATH
        caller = opener.file if isinstance(opener, PyModule) and not is_path else None
        call = loads.open_with_flags(target, flags, _importing(state), caller)
    else:
        if not isinstance(winmode, int):
            winmode = DEFAULT_DIRS | (DLL_LOAD_DIR if is_path else 0)
        elif winmode < DLL_LOAD_DIR and state.has_moved():
            doubt += 1  # the search depends on a PATH or a folder that the program has changed
            target = _on_changed_path(state, target)
        call = Open(name=target, flags=winmode, module=_importing(state))
    call = attrs.evolve(call, source=state.frame.place())
    kinds = _NOT_FOUND if state.python.is_windows else _CTYPES_ERROR
    state.loads.open(call, kinds, doubt, call.source)
    return handle


def _on_changed_path(state: State, name: str) -> str:
    listed = state.environ["PATH"]
    folders = [state.cwd, *(listed.split(";") if isinstance(listed, str) else ())]
    paths = (state.as_path(join(folder, name)) for folder in folders if folder)
    return next((path for path in paths if path and state.files.is_file(path)), name)


def _ctypes_library(
    state: State, name: Value, mode: Value = 0, handle: Value = None, *more: Value, **options: Value
) -> Value:
    if isinstance(name, str) and name.lower().removesuffix(".dll") == "kernel32":
        return External("kernel32")
    if handle is not None:
        return UNKNOWN
    flags = mode | loads.RTLD_NOW if isinstance(mode, int) else mode
    return _open(state, name, flags, more[2] if more[2:] else options.get("winmode"))


for _loader in ("CDLL", "PyDLL", "WinDLL", "OleDLL"):
    FUNCTIONS[f"ctypes.{_loader}"] = _ctypes_library
    FUNCTIONS[f"ctypes.{_loader.lower()}.LoadLibrary"] = _ctypes_library
CONSTANTS["ctypes.windll.kernel32"] = lambda _state: External("kernel32")
FUNCTIONS["ctypes.get_last_error"] = lambda state: state.loads.last_error


@models("ctypes.util.find_library")
def _find_library(state: State, name: Value) -> Value:
    if not isinstance(name, str) or state.python.is_windows:
        return UNKNOWN
    found = state.loads.native.find_library(name)
    if found is None and name:
        state.note_unfound(f"lib{name}.{'so' if state.python.format == 'elf' else 'dylib'}")
    return found


@models("sys.setdlopenflags")
def _set_flags(state: State, flags: Value) -> None:
    state.loads.attempts += 1
    if not isinstance(flags, int):
        state.loads.assume(f"{state.frame.place()} leaves the flags of dlopen as they are")
        return
    if state.branches and flags & ~state.loads.flags & loads.RTLD_GLOBAL:
        state.loads.assume(f"{state.frame.place()} is reached, and sets RTLD_GLOBAL")
    state.loads.flags = flags


FUNCTIONS["sys.getdlopenflags"] = lambda state: state.loads.flags


@models("os.add_dll_directory", "kernel32.AddDllDirectory")
def _add_folder(state: State, folder: Value) -> Value:
    path = state.as_path(folder)
    if path is None:
        state.loads.cannot_read(state.frame.place())
    elif not state.files.is_folder(path):
        raise RaisedError(_NOT_FOUND)
    elif state.python.is_windows:
        state.loads.change(AddDllDirectory(folder=path))
    return Record("folder")


@models("kernel32.SetDllDirectoryW", "kernel32.SetDllDirectoryA")
def _set_folder(state: State, folder: Value) -> Value:
    if state.python.is_windows and (folder is None or state.as_path(folder)):
        state.loads.change(SetDllDirectory(folder=state.as_path(folder)))
    return 1


@models("kernel32.SetDefaultDllDirectories")
def _set_default_folders(state: State, flags: Value) -> Value:
    if state.python.is_windows and isinstance(flags, int) and flags and not flags & ~0x1E00:
        state.loads.change(SetDefaultDllDirectories(flags=flags))
    return 1


@models(*(f"kernel32.LoadLibrary{ending}" for ending in ("A", "W", "ExA", "ExW")))
def _load_library(state: State, name: Value, _file: Value = None, flags: Value = 0) -> Value:
    try:
        return _open(state, name, loads.RTLD_NOW, flags)
    except RaisedError as error:  # it fails by returning nothing
        state.loads.swallow(error, state.frame, None, state.loads.mark())
        return None


def follow_wrapper(
    state: State, node: ast.Call, callee: Value, args: Sequence[Value], unread: int
) -> None:
    """Guess the load behind a call that is named like a loader, but loaded nothing when followed.

    Its work is done by native code, or by Python that is beyond us. The library is its first
    argument, or else a literal name in the call that the caller's distribution has a file for.
    ``unread`` counts the places that were unreadable before the call.
    """
    name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    if (
        not _WRAPPER.search(name)
        or state.frame.module.is_standard
        or getattr(callee, "name", "") in FUNCTIONS
    ):
        return
    is_opaque, first = is_unknown(callee), args[0] if args else None
    path = state.as_path(first)
    got_lost = isinstance(callee, Method) or len(state.loads.unread) > unread  # as in FFI.dlopen
    if name == "dlopen" and got_lost and path and "." in base_name(path):
        state.loads.unread = dict.fromkeys(list(state.loads.unread)[:unread])
        is_opaque = True
    if name == "dlopen" and is_opaque and args:  # cffi, or _ctypes itself
        flags = args[1] if args[1:] else loads.RTLD_NOW
        if path is None or "." in base_name(path):  # cffi completes a name without an ending
            _open(state, first, flags)
    elif is_opaque and path and is_library_name(path) and state.files.is_file(path):
        _open(state, path, loads.RTLD_NOW, 0x8)
    elif is_opaque or any(map(is_unknown, args)):
        literals = (n.value for n in ast.walk(node) if isinstance(n, ast.Constant))
        names = [text for text in literals if isinstance(text, str) and is_library_name(text)]
        if found := next(filter(None, map(functools.partial(_own_file, state), names)), None):
            state.loads.unread = dict.fromkeys(list(state.loads.unread)[:unread])
            _open(state, found, loads.RTLD_NOW, 0x8)
        elif is_opaque and args and re.search("(?i)library|dll", name):
            state.loads.cannot_read(state.frame.place())


def _own_file(state: State, name: str) -> str | None:
    """Return the file of this name beside the calling module, or in its distribution."""
    caller = state.frame.snippet.path
    if state.files.is_file(beside := join(folder_of(caller), name)):
        return beside
    distribution = find_distribution(state.files, caller)
    ending = rf"(?:^|/){re.escape(base_name(name))}$"
    return next(iter(distribution.members(ending)), None) if distribution else None


def guess_unread_preloads(state: State, module: PyModule, error: RaisedError) -> bool:
    """Open what an extension lacks, if that is installed and its package has an unreadable load."""
    top = state.modules.get(module.top)
    if not isinstance(top, PyModule) or top.kind != "source" or not error.steps:
        return False
    home = folder_of(top.file or "")
    place = next((p for p in state.loads.unread if below(p.path, home)), None)
    if place is None:
        return False
    failed = state.loads.failed_opens[error.steps[0]]
    if failed.missing:
        paths = _installed_copies(state, home, set(map(base_name, failed.missing)))
    else:
        paths = _global_definers(state, home, place, failed.unbound)
    if paths:
        state.loads.failures[error.steps[0]].fate = "replaced"
    for path in paths:
        state.loads.assume(f"{place} loads {path}")
        _open(state, path, loads.RTLD_NOW | loads.RTLD_GLOBAL)
    return bool(paths)


def _installed_copies(state: State, home: str, names: Set[str]) -> list[str]:
    """Return a file for each of some libraries; none unless all are installed."""
    listed = (p for d in state.finder.distributions() for p in d.members(r"\.so|\.dll|\.dylib"))
    paths = (path for path in (*listed, *state.files.walk(home)) if base_name(path) in names)
    held = {base_name(path): path for path in filter(state.files.is_file, paths)}
    return [held[name] for name in sorted(names)] if names <= held.keys() else []


def _global_definers(state: State, home: str, place: SourceLine, symbols: Set[str]) -> list[str]:
    """Return a package's own libraries with some symbols, if its load may make them global."""
    files = state.files
    if state.python.is_windows or "RTLD_GLOBAL" not in read_text(files, place.path):
        return []
    own = (path for path in native_files(files, home) if not is_extension(files, path))
    # One that is seen to be opened has the scope that it was given there.
    mentioning = Mentions(files).among((p for p in own if not state.loads.has_opened(p)), symbols)
    return [path for path in mentioning if not state.loads.native.would_fail(Open(name=path))]
