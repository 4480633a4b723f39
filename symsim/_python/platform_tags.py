"""The platform tags of the wheels that a machine can use (PEP 425, PEP 600 and PEP 656)."""

from __future__ import annotations

from packaging.tags import mac_platforms

from symsim._loaders.simulation import Simulation
from symsim._model.elf import ElfBinary
from symsim._model.library_names import version_key
from symsim._python.interpreter import Interpreter
from symsim._python.wheels.tags import read_tags

_LEGACY = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


def platform_tags(python: Interpreter, simulation: Simulation) -> list[str]:
    """Return the tags that suit the interpreter of a process, the best first."""
    machine = python.machine_name
    if python.is_windows:
        return [python.tag.partition("-")[2]]
    if python.format == "macho":  # the release of macOS is not known, so a recent one is taken
        return list(mac_platforms((15, 0), machine))
    glibc = glibc_release(simulation)
    portable = manylinux_tags(glibc, machine) if glibc else []
    if "musl" in python.tag:
        portable = [f"musllinux_1_{minor}_{machine}" for minor in (2, 1)]
    return [*portable, f"linux_{machine}"]


def manylinux_tags(glibc: tuple[int, int], machine: str) -> list[str]:
    """Return the tags that a release of glibc satisfies, the newest first."""
    names = ((f"manylinux_2_{n}", _LEGACY.get(n)) for n in range(min(glibc[1], 99), 4, -1))
    return [f"{name}_{machine}" for pair in names for name in pair if name]


def glibc_of_tag(platform: str) -> tuple[int, int] | None:
    """Return the glibc that a manylinux tag asks for."""
    return read_tags(f"name-0-py3-none-{platform}.whl").glibc


def glibc_release(simulation: Simulation) -> tuple[int, int] | None:
    """Return the newest symbol version of a process's glibc, which nearly every release adds."""
    for binary in (module.binary for module in simulation.link_map.modules):
        if isinstance(binary, ElfBinary) and binary.soname == "libc.so.6":
            keys = map(version_key, binary.version_definitions)
            newest = max((n for family, n in keys if family == "GLIBC_" and n[1:]), default=None)
            return (newest[0], newest[1]) if newest else None
    return None
