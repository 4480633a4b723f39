"""Tells an ELF file for another platform from one that is broken on this one."""

from __future__ import annotations

import re

from symsim._formats.binaries import read_binary
from symsim._loaders.elf.platforms import c_library_of
from symsim._loaders.simulation import Simulation
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._python.wheels.supply import is_platform_library

_IN_A_PACKAGE = re.compile(
    r"/(?:(?:site|dist)-packages|node_modules|gems|runtimes|prebuilds)/|\.tgz/package/"  # npm pack
)


def is_in_a_package(path: str) -> bool:
    """Tell whether a file lies where packages keep their builds for every platform."""
    return _IN_A_PACKAGE.search(path) is not None


def skip_if_foreign(simulation: Simulation, binary: Binary, *, is_named: bool) -> Skipped | None:
    """Return a file as skipped, if being for another platform is why its process cannot work.

    A library in a folder is taken for a package's prebuild, and so is a program inside a package.
    """
    if is_named and _platform_of(binary)[1] != "Android":
        return None  # the loader's own failure answers whether it would run here
    if (reason := _why_foreign(simulation, binary)) is None:
        return None
    is_prebuild = binary.kind == "library" or is_in_a_package(binary.path)
    return Skipped(
        binary.path,
        reason,
        incomplete=is_named or not is_prebuild,
        advice="name that system's files with --root",
        other_platform=True,
    )


def _why_foreign(simulation: Simulation, binary: Binary) -> str | None:
    native: tuple[str, str] | None
    try:
        native = _platform_of(read_binary(simulation.files, "/bin/sh"))
    except FileError:
        native = None if simulation.system.root else ("", "")  # a host that is not Linux
    machine, runtime = _platform_of(binary)
    if native is None or (machine == native[0] and runtime in ("", native[1])):
        return None
    requests = simulation.link_map.dependencies
    missing = [request for request in requests if request.provider is None]
    lacks_loader = simulation.program.binary.interpreter is None and (
        binary.needed or machine != native[0]
    )
    lacks_system = any(r.kind == "interpreter" or is_platform_library(r.name) for r in missing)
    if lacks_loader or lacks_system or runtime == "Android":
        return f"it is for {' '.join(filter(None, (machine, runtime)))}"
    return None


def _platform_of(binary: Binary) -> tuple[str, str]:
    return binary.machine, c_library_of(binary)
