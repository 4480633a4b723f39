"""Rebuilds this very process on Windows, from the loader's list of its modules."""

from __future__ import annotations

import contextlib
import ctypes
import sys

from symsim._evidence.record import RecordedProcess
from symsim._evidence.replay import Replay
from symsim._fs.system import System, subject_path
from symsim._loaders.simulation import Recipe, Simulation
from symsim._loaders.start import simulate
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._model.steps import Open

_WITH_ITS_OWN_FOLDER = 0x8  # LOAD_WITH_ALTERED_SEARCH_PATH
_MAX_MODULES = 8192
_GAP = "Windows does not tell which folders os.add_dll_directory has added; repeat those calls"


def replay_own_process() -> Replay:
    """Open each loaded DLL by its path. One that needs a later one is tried again after it."""
    system = System.host()
    program, *left = _module_paths(system)
    simulation = simulate(Recipe(system=system, program=program))
    while True:
        before = simulation
        for path in _not_loaded(simulation, left):
            after = simulation.apply(Open(name=path, flags=_WITH_ITS_OWN_FOLDER))
            has_failed = len(after.recipe.steps) in after.link_map.failed_steps
            simulation = simulation if has_failed or not _not_loaded(simulation, [path]) else after
        if simulation is before:
            break
    reason = "it is loaded, and does not load in the replay"
    return Replay(
        process=RecordedProcess(name=program, has_started=True, gaps={_GAP}),
        simulation=simulation,
        skipped=[Skipped(path, reason) for path in _not_loaded(simulation, left)],
    )


def _not_loaded(simulation: Simulation, paths: list[str]) -> list[str]:
    loaded = {m.real_path.lower() for m in simulation.link_map.modules if m.loaded}
    return [path for path in paths if simulation.files.real_path(path).lower() not in loaded]


def _module_paths(system: System) -> list[str]:
    """Return the program, and then its DLLs in the order of loading."""
    paths: list[str] = []
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        handles, size = (ctypes.c_void_p * _MAX_MODULES)(), ctypes.c_uint32()
        this_process = ctypes.c_void_p(-1)
        kernel.K32EnumProcessModules(
            this_process, handles, ctypes.sizeof(handles), ctypes.byref(size)
        )
        name = ctypes.create_unicode_buffer(32768)
        for handle in filter(None, handles):
            if kernel.GetModuleFileNameW(ctypes.c_void_p(handle), name, len(name)):
                with contextlib.suppress(FileError):
                    paths.append(subject_path(system, name.value))
    return paths
