"""``load`` and ``read``: one process, or one file."""

from __future__ import annotations

from symsim._api.config import Opens, as_steps
from symsim._api.machine import prepare_system
from symsim._api.process import Process
from symsim._api.targets import prepare_for_files
from symsim._formats.archive_kinds import is_archive
from symsim._formats.binaries import read_binary
from symsim._fs.files import FileSystem
from symsim._fs.system import StrPath, System, as_path, files_of, subject_path
from symsim._loaders.recipes import find_host, make_recipe
from symsim._loaders.simulation import Simulation
from symsim._loaders.start import simulate
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.library_names import is_wheel
from symsim._plan.scenario import of_process


def read(path: StrPath, /, *, system: System | None = None) -> Binary:
    """Return the facts of one program or library: ``.exports``, ``.imports``, ``.needed`` and more.

    The path is one of ``system``, if that is given.
    """
    if system is None:
        return read_binary(FileSystem(), as_path(path))
    system = prepare_for_files(system, [path])
    return read_binary(files_of(system), subject_path(system, path), system.platform)


def load(
    path: StrPath,
    /,
    *,
    system: System | None = None,
    host: StrPath | None = None,
    opens: Opens = (),
) -> Process:
    """Simulate the start of a program, or the opening of a library.

    Args:
        path: An ELF, PE or Mach-O program or library.
        system: The machine; by default ``System.host()``.
        host: The program that opens the library; by default one that needs nothing else.
        opens: Libraries to open after the program starts, as for ``check``.
    """
    steps = as_steps(opens)

    def start(system: System) -> Simulation:
        located = subject_path(system, path)
        files = files_of(system)
        if files.is_folder(located) or is_wheel(located) or is_archive(files, located):
            raise FileError(located, "is a folder or an archive; give it to check or to scan")
        return simulate(make_recipe(system, located, find_host(system, host), steps))

    targets = [path] if host is None else [path, host]
    system = prepare_system(system, targets, simulate=lambda system: [start(system)])
    return Process(of_process(start(system)), shipped=[subject_path(system, path)])
