"""Which Visual C++ toolset built a file, and which release of the runtime a DLL is."""

from __future__ import annotations

from symsim._loaders.windows.names import origin_of
from symsim._model.binary import Binary
from symsim._model.paths import base_name
from symsim._model.pe import PeBinary

Release = tuple[int, int]

CONSTEXPR_MUTEX = (14, 40)  # the first toolset whose std::mutex needs no call to construct it
_OF_LLD = (14, 0)  # what lld-link writes, whichever headers and libraries were used


def is_runtime(name: str) -> bool:
    """Tell a DLL of the Visual C++ Redistributable, also one that delvewheel has renamed."""
    return origin_of(base_name(name)) == "redistributable"


def may_lock_in(user: Binary, runtime: Binary) -> bool:
    """Tell whether a file may hand a mutex or a condition variable to one of the runtime's DLLs.

    That it imports no function for them shows something only if the DLL has them by those names.
    """
    if not base_name(runtime.path).lower().startswith(("msvcp140.", "msvcp140-")):
        return False
    imports_one = any(name.startswith(("_Mtx_", "_Cnd_")) for name in user.imports.names)
    return imports_one or "_Mtx_lock" not in runtime.exports.names


def runtime_release(binary: Binary) -> Release | None:
    """Return the version of one of the runtime's DLLs; None for any other file."""
    version = binary.file_version if isinstance(binary, PeBinary) else None
    return version[:2] if version and is_runtime(binary.path) else None


def toolset_of(binary: Binary) -> Release | None:
    """Return the toolset, which is the linker's version. The runtime's own DLLs have none.

    Only the linker leaves its version in the header, and it must be the newest of the tools.
    """
    if not isinstance(binary, PeBinary) or is_runtime(binary.path):
        return None
    if binary.linker_version == _OF_LLD and has_constexpr_mutex(binary):
        return CONSTEXPR_MUTEX
    return binary.linker_version


def has_constexpr_mutex(binary: Binary) -> bool:
    """Tell whether a file has the runtime lock a std::mutex, and never has it construct one."""
    names = binary.imports.names
    return "_Mtx_lock" in names and names.isdisjoint(("_Mtx_init", "_Mtx_init_in_situ"))
