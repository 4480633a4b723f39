"""Starts a Windows process."""

from __future__ import annotations

import attrs

from symsim._fs.system import System
from symsim._loaders.simulation import BARE_PROGRAM, Loader
from symsim._loaders.windows.loader import WindowsLoader
from symsim._loaders.windows.order import SearchSettings
from symsim._loaders.windows.target import find_target, native_machine
from symsim._loaders.windows.walk import placeholder
from symsim._model.binary import Binary
from symsim._model.linkmap import LinkMap
from symsim._model.paths import folder_of
from symsim._model.pe import PeBinary


def start(system: System, binary: Binary) -> tuple[Loader, LinkMap]:
    """Start a program, or for a DLL a bare program that suits it."""
    assert isinstance(binary, PeBinary)
    if binary.is_any_cpu:
        machine = native_machine(system)
        binary = attrs.evolve(binary, machine=machine, bits=32 if machine == "x86" else 64)
    is_bare = binary.kind == "library"
    loader = WindowsLoader(
        target=find_target(system, binary.machine),
        program=placeholder(BARE_PROGRAM, binary, is_program=True) if is_bare else binary,
        settings=SearchSettings(program_folder=None if is_bare else folder_of(binary.path)),
    )
    return loader.start()
