"""Tells which build of CPython a program is, from its runtime.

The runtime is libpython or pythonXY.dll, or the program itself if that is linked statically. File
names say little: ``python3.14`` may be a free-threaded build, and ``python`` anything.
"""

from __future__ import annotations

import re

import attrs

from symsim._formats.probe import read_outline
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.paths import base_name, folder_of

OLDEST = (3, 8)

_NAME = re.compile(r"(?i)(?:lib)?python(\d)\.?(\d{1,2})(?!\d)(t?)(_?d(?![a-z]))?")
_ENTRY_POINTS = ("Py_BytesMain", "Py_Main", "Py_Initialize", "Py_RunMain")
# Py_DECREF calls these, each in only one kind of build.
_FREE_THREADED_MARK = "_Py_DecRefShared"
_DEBUG_MARK = "_Py_NegativeRefcount"


@attrs.frozen(kw_only=True)
class Build:
    """``library`` names the shared runtime. ``built_in`` is None if the runtime does not tell."""

    version: tuple[int, int]
    is_free_threaded: bool
    is_debug: bool
    library: str | None
    built_in: frozenset[str] | None

    @property
    def flags(self) -> str:
        """What ``sys.abiflags`` says."""
        return "t" * self.is_free_threaded + "d" * self.is_debug


def linked_runtime(program: Binary) -> str | None:
    """Return the name of the libpython that a program needs. Some builds need it by a path."""
    return next(filter(_NAME.match, map(base_name, program.needed)), None)


def identify_build(files: FileSystem, program: Binary, stated_version: str) -> Build:
    """Return a program's build, or raise ``FileError``. pyvenv.cfg may have stated a version."""
    library = linked_runtime(program)
    is_python = library or any(
        name in program.exports.names or name in program.imports.names for name in _ENTRY_POINTS
    )
    if program.kind != "program" or not is_python:
        raise FileError(program.path, "is not a CPython interpreter")
    real = files.real_path(program.path)
    prefix = folder_of(folder_of(real))
    names = (library or "", base_name(real), "python" + stated_version, *_stdlibs(files, prefix))
    name = next(filter(None, map(_NAME.match, names)), None)
    if name is None:
        raise FileError(program.path, "is a Python whose version cannot be told from its files")
    version = (int(name[1]), int(name[2]))
    if version < OLDEST:
        raise FileError(program.path, "is Python {}.{}; 3.8 is the oldest".format(*version))
    is_static = "Py_Initialize" in program.exports.names
    runtime = program if is_static else _read_runtime(files, prefix, library)
    exports = runtime.exports.names if runtime else ()
    built_in = frozenset(n.removeprefix("PyInit_") for n in exports if n.startswith("PyInit_"))
    return Build(
        version=version,
        is_free_threaded=_FREE_THREADED_MARK in exports if is_static else bool(name[3]),
        is_debug=_DEBUG_MARK in exports if is_static else bool(name[4]),
        library=library,
        # Every build has posix compiled in, so its absence means that these symbols are hidden.
        built_in=built_in if "posix" in built_in else None,
    )


def _stdlibs(files: FileSystem, prefix: str) -> list[str]:
    """Return the names of the standard libraries in a prefix. conda adds a link, python3.1."""
    lib = files.join(prefix, "lib")
    folders = (files.join(lib, name) for name in files.list_folder(lib) if _NAME.match(name))
    real = (folder for folder in folders if not files.is_link(folder))
    return [base_name(folder) for folder in real if files.is_file(files.join(folder, "os.py"))]


def _read_runtime(files: FileSystem, prefix: str, library: str | None) -> Binary | None:
    """Return libpython, if it is in a usual place. A DLL's exports tell nothing that we need."""
    if library and ".so" in library:
        for folder in ("lib", "lib64"):
            try:
                return read_outline(files, files.join(prefix, folder, library or ""))
            except FileError:
                continue
    return None
