"""``os.path``, ``pathlib`` and ``glob``, over the simulated machine's files.

The program is given simulated paths, so each operation follows the syntax of its operands: that of
Windows if one starts with a drive, and otherwise that of POSIX, whatever the target is.
"""

from __future__ import annotations

import fnmatch
import functools
import ntpath
import os
import posixpath
from collections.abc import Callable, Iterable
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING

from symsim._model.library_names import is_library_name
from symsim._model.paths import (
    ancestors,
    base_name,
    below,
    folder_of,
    is_windows_path,
    join,
    normalize,
)
from symsim._packages.distributions import read_text
from symsim._python.follow.registry import FUNCTIONS, models
from symsim._python.follow.values import UNKNOWN, Native, RaisedError, Record, Value, compute

if TYPE_CHECKING:
    from symsim._python.follow.state import State

MAX_LISTED = 5_000
_MAX_WILDCARDS = 8
_MAX_READ = 20_000

_PURE_FIELDS = frozenset(["anchor", "name", "parent", "parts", "stem", "suffix", "suffixes"])
_PURE_METHODS = frozenset(
    [
        "as_posix",
        "is_absolute",
        "is_relative_to",
        "joinpath",
        "relative_to",
        "with_name",
        "with_stem",
        "with_suffix",
    ]
)
_NO_SUCH_FILE = ("FileNotFoundError", "OSError")
# These hold what the running process would see, which no file here can tell.
_LIVE_FOLDERS = ("/proc/", "/sys/", "/dev/")
UNKNOWN_FOLDER = "/proc/self/cwd"  # the working folder, after a change that cannot be followed


def attribute(state: State, path: PurePath, name: str) -> Value:
    """Return a field or a method of a ``pathlib`` path."""
    if name in _PURE_FIELDS:
        return getattr(path, name)
    if name == "parents":
        return list(path.parents)
    if name in _PURE_METHODS:
        return Native(functools.partial(compute, getattr(path, name)))
    if name in _METHODS:
        return Native(functools.partial(_METHODS[name], state, path))
    return UNKNOWN


def _on_path(action: Callable[..., Value]) -> Callable[..., Value]:
    """Wrap a function of the state and an absolute path, for an argument that may be unknown."""

    def run(state: State, value: Value = ".", /, *args: Value, **options: Value) -> Value:
        path = state.as_path(value)
        if path is None or path.startswith(_LIVE_FOLDERS):
            return UNKNOWN
        return action(state, path, *args, **options)

    return run


def _probe(state: State, path: str, *, is_there: bool) -> bool:
    if not is_there and is_library_name(path):
        state.note_unfound(path)
    return is_there


_exists = _on_path(lambda state, path, *_: _probe(state, path, is_there=state.files.exists(path)))
_is_file = _on_path(lambda state, path: _probe(state, path, is_there=state.files.is_file(path)))
_is_folder = _on_path(lambda state, path: state.files.is_folder(path))
_is_link = _on_path(lambda state, path: state.files.is_link(path))
_real_path = _on_path(lambda state, path, **_strict: state.files.real_path(path))
_absolute = _on_path(lambda _state, path: normalize(path))


@_on_path
def _list(state: State, folder: str) -> Value:
    if not state.files.is_folder(folder):
        raise RaisedError(_NO_SUCH_FILE)
    return _at_most(state, state.files.list_folder(folder))


def _at_most(state: State, entries: list[str]) -> list[str]:
    kept = entries[:MAX_LISTED]
    if len(kept) < len(entries):
        state.forget_items(kept)
    return kept


@_on_path
def _read(state: State, path: str, *_args: Value, **_options: Value) -> Value:
    if not state.files.is_file(path):
        raise RaisedError(_NO_SUCH_FILE)
    return read_text(state.files, path) if state.files.stat(path).st_size < _MAX_READ else UNKNOWN


@models("builtins.open", "io.open")
def _open(state: State, path: Value, mode: Value = "r", **_options: Value) -> Value:
    text = _read(state, path) if mode in ("r", "rt") else UNKNOWN
    if not isinstance(text, str):
        return UNKNOWN
    lines = Native(lambda: text.splitlines(keepends=True))
    return Record("file", {"read": Native(lambda: text), "readlines": lines})


@models("glob.glob", "glob.iglob")
def _glob(state: State, pattern: Value, *, recursive: Value = False) -> Value:
    whole = state.as_path(pattern)
    if whole is None or whole.count("*") > _MAX_WILDCARDS or whole.startswith(_LIVE_FOLDERS):
        return UNKNOWN
    root = [whole, *ancestors(whole)][-1]
    files, found = state.files, [root]
    for part in filter(None, (below(whole, root) or "").split("/")):
        if part == "**" and recursive is True:
            found = [inner for folder in found for inner in _folders_below(state, folder)]
        elif any(sign in part for sign in "*?["):
            state.spend(len(found))
            found = [
                files.join(folder, name)
                for folder in found
                for name in files.list_folder(folder)
                if fnmatch.fnmatchcase(name, part) and (name[0] != "." or part[0] == ".")
            ]
        else:
            found = [files.join(folder, part) for folder in found]
    return _at_most(state, list(filter(files.exists, found[: 2 * MAX_LISTED])))


def _folders_below(state: State, top: str) -> list[str]:
    files, folders = state.files, [top]
    for folder in folders:
        inner = [files.join(folder, name) for name in files.list_folder(folder)]
        state.spend(3 + len(inner))
        folders += [path for path in inner if files.is_folder(path) and not files.is_link(path)]
    return folders


@models("os.walk")
@_on_path
def _walk(state: State, top: str, **_options: Value) -> Value:
    rounds = []
    if state.files.is_folder(top):
        for folder in _folders_below(state, top):
            names = state.files.list_folder(folder)
            inner = [name for name in names if state.files.is_folder(join(folder, name))]
            rounds.append((folder, inner, [name for name in names if name not in inner]))
    return rounds


@models("pathlib.Path", "pathlib.PurePath", "pathlib.PosixPath", "pathlib.WindowsPath")
def as_pathlib(_state: State, *parts: Value) -> Value:
    """Return ``Path(*parts)``."""
    return compute(PureWindowsPath if _is_windows(parts) else PurePosixPath, *parts)


def _is_windows(operands: Iterable[Value]) -> bool:
    return any(isinstance(o, str | PurePath) and is_windows_path(str(o)) for o in operands)


def _giving_paths(action: Callable[..., Value]) -> Callable[..., Value]:
    def run(state: State, /, *args: Value, **options: Value) -> Value:
        found = action(state, *args, **options)
        if isinstance(found, list):
            return [as_pathlib(state, path) for path in found]
        return as_pathlib(state, found)

    return run


def _expand_user(state: State, path: Value) -> Value:
    text = compute(os.fspath, path)
    if not isinstance(text, str) or not text.startswith("~"):
        return text
    return compute(lambda home: home + text[1:], state.environ.get("HOME", UNKNOWN))


_METHODS: dict[str, Callable[..., Value]] = {
    "__enter__": lambda _state, path: path,  # importlib.resources.as_file gives the path itself
    "exists": _exists,
    "is_file": _is_file,
    "is_dir": _is_folder,
    "is_symlink": _is_link,
    "read_text": _read,
    "resolve": _giving_paths(_real_path),
    "absolute": _giving_paths(_absolute),
    "expanduser": _giving_paths(_expand_user),
    "iterdir": _giving_paths(lambda state, path: [path / name for name in _list(state, path)]),
    "glob": _giving_paths(
        lambda state, path, pattern: _glob(state, path / pattern, recursive=True)
    ),
    "rglob": _giving_paths(
        lambda state, path, pattern: _glob(state, path / "**" / pattern, recursive=True)
    ),
}


def _textual(name: str) -> Callable[..., Value]:
    """Return the model of a function of ``os.path`` that reads no file."""

    def run(_state: State, /, *args: Value) -> Value:
        return compute(getattr(ntpath if _is_windows(args) else posixpath, name), *args)

    return run


FUNCTIONS.update(
    {
        f"os.path.{name}": _textual(name)
        for name in [
            "basename",
            "dirname",
            "isabs",
            "join",
            "normcase",
            "normpath",
            "split",
            "splitext",
        ]
    }
)
FUNCTIONS.update(
    {
        "os.path.abspath": _absolute,
        "os.path.realpath": _real_path,
        "os.path.exists": _exists,
        "os.path.lexists": _exists,
        "os.access": _exists,
        "os.path.isfile": _is_file,
        "os.path.isdir": _is_folder,
        "os.path.islink": _is_link,
        "os.path.expanduser": _expand_user,
        "os.listdir": _list,
        "os.fspath": _textual("join"),
        "os.fsdecode": _textual("join"),
        "os.getcwd": lambda state: state.cwd,
        "pathlib.Path.cwd": lambda state: as_pathlib(state, state.cwd),
    }
)


@models("os.chdir")
def _change_folder(state: State, folder: Value) -> None:
    state.cwd = state.as_path(folder) or UNKNOWN_FOLDER


@models("contextlib.chdir")
def _visit_folder(state: State, _folder: Value) -> Value:
    """The end of its block is not followed, so from here on the folder is not known."""
    state.cwd = UNKNOWN_FOLDER
    return UNKNOWN


@models("os.symlink", "os.link", "shutil.copy", "shutil.copy2", "shutil.copyfile")
def _copy_file(state: State, source: Value, target: Value, **_options: Value) -> Value:
    original, copy = state.as_path(source), state.as_path(target)
    if original and copy and state.files.is_folder(copy):
        copy = join(copy, base_name(original))
    if original and copy and not state.files.exists(copy):
        # A symbolic link's relative target starts from the link's own folder.
        beside = join(folder_of(copy), str(source))
        state.copies[copy] = original if state.files.exists(original) else beside
    return UNKNOWN
