"""Rebuilds a running process in the simulator, from the files that it has mapped.

A memory map shows what is loaded, but not who asked for it. So each library that nothing before it
needs is taken to have been opened by its path.
"""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence

import attrs

from symsim._evidence import processes
from symsim._evidence.processes import MappedFile
from symsim._evidence.record import RecordedOpen, RecordedProcess
from symsim._evidence.replay import Replay, replay
from symsim._formats.binaries import read_binary
from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from symsim._fs.system import System, files_of, vary
from symsim._loaders.simulation import Recipe, Simulation
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError, SymsimError
from symsim._model.findings import Skipped
from symsim._model.paths import base_name, below

_DEBUG = "_r_debug"  # glibc's loader keeps the head of its list there, for debuggers
_MAX_PROBED_NAMES = 20
_SCOPES = "a library is taken to be RTLD_GLOBAL only if another one needs it to be"
_ORDER = "the process's memory cannot be read, so the order of loading is guessed from addresses"


@attrs.frozen(kw_only=True)
class Live:
    """A running process. It goes on with the old contents of the files that have changed."""

    replay: Replay
    replaced: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()


def own_recipe() -> Recipe:
    """Return this very process, with an open for each library that it has loaded."""
    return read_live(None).replay.simulation.recipe


def read_live(pid: int | None) -> Live:
    """Return a process as it is now. None means this one."""
    if sys.platform == "win32" and pid in (None, os.getpid()):
        from symsim._evidence.live_windows import replay_own_process

        return Live(replay=replay_own_process())
    if not os.path.isdir("/proc/self"):
        raise SymsimError("attaching needs Linux with /proc, or else symsim's own Windows process")
    pid = os.getpid() if pid is None else pid
    try:
        return _read_linux(pid)
    except OSError as error:
        raise processes.unreadable(pid, error) from None


def _read_linux(pid: int) -> Live:
    launch, (root, prefix) = processes.read_launch(pid), processes.read_root(pid)
    system = System(root=root, env=launch.env, cwd="/")
    files, program = files_of(system), launch.program.removeprefix(prefix)
    is_on_disk = files.is_file
    if not is_on_disk(program):  # the kernel still has it
        files = Overlay(files).place(files_of(System()), {program: f"/proc/{pid}/exe"})
        system = vary(system, files=files)
    cwd = launch.cwd.removeprefix(prefix) or "/"
    start = Recipe(system=vary(system, cwd=cwd if files.is_folder(cwd) else "/"), program=program)
    # Both may load a library into this process, so they come before its map is read.
    read_binary(files, program)
    import ctypes  # noqa: F401

    mapped = [
        attrs.evolve(file, path=file.path.removeprefix(prefix))
        for file in processes.read_mapped_files(pid)
    ]
    libraries, skipped = _read_libraries(files, mapped, program)
    ordered = _in_load_order(pid, mapped, libraries)
    libraries = {f.path: libraries[f.path] for f in ordered or mapped if f.path in libraries}
    process = RecordedProcess(name=launch.name, pid=pid, has_started=True)
    process.gaps.update([_ORDER] if ordered is None else [])
    process.files, process.opens = _sort_into_opens(start, libraries)
    if pid == os.getpid():
        _mark_own_globals(process.opens, libraries, mapped)
    result = replay(process, start)
    if pid != os.getpid() and process.opens:
        process.gaps.add(_SCOPES)
        if _mark_needed_globals(process.opens, libraries, result.simulation):
            result = replay(process, start)
    result.skipped += skipped
    stale = dict.fromkeys(f.path for f in mapped if f.is_deleted and not _is_temporary(f.path))
    return Live(
        replay=result,
        replaced=tuple(path for path in stale if is_on_disk(path)),
        deleted=tuple(path for path in stale if not is_on_disk(path)),
    )


def _read_libraries(
    files: FileSystem, mapped: Sequence[MappedFile], program: str
) -> tuple[dict[str, Binary], list[Skipped]]:
    libraries, skipped = {}, []
    for file in mapped:
        try:
            binary = read_binary(files, file.path)
        except FileError as error:
            reason = "it is mapped, and no longer on disk" if file.is_deleted else error.cause
            skipped.append(Skipped(file.path, reason))
        else:
            if binary.format == "elf" and file.path != program:
                libraries[file.path] = binary
    return libraries, skipped


def _is_temporary(path: str) -> bool:
    """Tell a file that was unpacked only to be loaded, as JNA does, or that never had a name."""
    is_unpacked = any(os.path.dirname(path) == top for top in ("/tmp", tempfile.gettempdir()))
    return is_unpacked or path.startswith(("/memfd:", "/SYSV")) or bool(below(path, "/dev"))


def _in_load_order(
    pid: int, mapped: Sequence[MappedFile], libraries: dict[str, Binary]
) -> list[MappedFile] | None:
    for file in mapped:
        loader = libraries.get(file.path)
        if isinstance(loader, ElfBinary) and loader.exports._named(_DEBUG) and not file.is_deleted:
            offset = loader.symbols.values[next(iter(loader.symbols.index.rows(_DEBUG)))]
            return processes.in_load_order(pid, mapped, file.start + offset, loader.bits)
    return None


def _sort_into_opens(
    start: Recipe, libraries: dict[str, Binary]
) -> tuple[list[str], list[RecordedOpen]]:
    """Return the files that came at start-up, and an open for each tree of the rest."""
    files, left = files_of(start.system), dict(libraries)
    paths: dict[str, str] = {}
    for path, binary in libraries.items():
        for name in filter(None, (binary.soname, base_name(path), path)):
            paths.setdefault(name, path)

    def take(names: Sequence[str]) -> Iterator[str]:
        queue = list(names)
        for name in queue:
            path = paths.get(name) or files.real_path(name)
            if path in left:
                queue += left.pop(path).needed
                yield path

    preloads = start.system.env.get("LD_PRELOAD", "").replace(":", " ").split()
    program = read_binary(files, start.program)
    at_start = list(take([*preloads, *program.needed, program.interpreter or ""]))
    trees = (list(take([path])) for path in libraries if path in left)
    return at_start, [RecordedOpen(name=t[0], files=t, outcome="opened") for t in trees]


def _mark_own_globals(
    opens: Sequence[RecordedOpen], libraries: dict[str, Binary], mapped: Sequence[MappedFile]
) -> None:
    """Ask our own loader: a library is global if a lookup in the global scope leads into it."""
    import ctypes

    scope, places = ctypes.CDLL(None), {file.path: range(file.start, file.end) for file in mapped}
    for call in opens:
        functions = (s.name for s in libraries[call.name].exports if s.kind == "function")
        for name, _ in zip(functions, range(_MAX_PROBED_NAMES), strict=False):
            with contextlib.suppress(AttributeError, ValueError):
                address = ctypes.cast(scope[name], ctypes.c_void_p).value
                call.is_global |= (address or 0) in places[call.name]


def _mark_needed_globals(
    opens: Sequence[RecordedOpen], libraries: dict[str, Binary], simulation: Simulation
) -> bool:
    """Make global the libraries that others use without linking to. Tell whether there are any."""
    everywhere = [m.binary for m in simulation.link_map.modules if not m.step]
    for number, call in enumerate(opens):
        wanted = {s.name for p in call.files for s in libraries[p].imports if s.binding != "weak"}
        for binary in (*everywhere, *_closure(call.files, libraries)):
            wanted -= wanted & binary.exports.names
        if wanted:
            for earlier in opens[:number]:
                offers = (libraries[path].exports.names for path in earlier.files)
                earlier.is_global |= any(not wanted.isdisjoint(names) for names in offers)
    return any(call.is_global for call in opens)


def _closure(paths: Sequence[str], libraries: dict[str, Binary]) -> list[Binary]:
    by_name = {binary.soname or base_name(path): path for path, binary in libraries.items()}
    found = list(paths)
    for path in found:
        found += {by_name[n] for n in libraries[path].needed if n in by_name}.difference(found)
    return [libraries[path] for path in found]
