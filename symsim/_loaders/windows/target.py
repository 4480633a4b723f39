"""The Windows that a process is simulated on.

It is the Windows that we run on; or a Windows tree or Wine prefix given as the root; or else a
clean Windows 10 of which there are no files, and whose DLLs are known only by name.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys
from fnmatch import fnmatchcase

import attrs

from symsim._formats.binaries import read_binary
from symsim._formats.pe.api_sets import ApiSets, read_api_sets
from symsim._fs.disk import Disk, is_below
from symsim._fs.system import System, files_of
from symsim._loaders.windows.names import is_listed, with_extension
from symsim._loaders.windows.registry import Registry, read_live_registry, read_wine_registry
from symsim._model.errors import FileError
from symsim._model.library_names import is_windows_name
from symsim._model.paths import folder_of, is_windows_path, join

ASSUMED_SYSTEM_FOLDER = "C:\\Windows\\System32"

_32_BIT_FOLDERS = {"x86": "SysWOW64", "arm": "SysArm32"}


@attrs.frozen(kw_only=True, eq=False)
class Target:
    """A Windows. With no files of one, ``windows``, ``system_folder`` and ``api_sets`` are None."""

    system: System
    windows: str | None = None
    system_folder: str | None = None
    api_sets: ApiSets | None = None
    registry: Registry = attrs.field(factory=Registry)
    assumptions: tuple[str, ...] = ()

    @property
    def is_clean(self) -> bool:
        return self.windows is None

    @property
    def safe_search(self) -> bool:
        chosen = self.system.safe_dll_search
        return self.registry.safe_search if chosen is None else chosen

    def is_known(self, name: str) -> bool:
        """Tell whether a DLL always comes from the system folder."""
        if is_listed(name, "always-from-system"):
            return True
        if self.system.known_dlls is not None:
            return any(with_extension(n).lower() == name.lower() for n in self.system.known_dlls)
        listed = self.registry.known_dlls
        return is_listed(name, "known") if listed is None else name.lower() in listed

    def is_from_host(self, name: str) -> bool:
        """Tell whether the user says that a host program or a driver supplies a DLL."""
        spellings = (name.lower(), name.lower().removesuffix(".dll"))
        return any(fnmatchcase(s, p.lower()) for p in self.system.host_dlls for s in spellings)

    def owns(self, path: str) -> bool:
        """Tell whether a file is part of Windows."""
        return self.windows is not None and is_below(path, self.windows)

    def path_folders(self, disk: Disk) -> list[str]:
        """Return the folders on PATH, which may be written as on Windows or as on Linux."""
        env = self.system.env
        text = env.get("PATH") or next((v for k, v in env.items() if k.upper() == "PATH"), "")
        entries = []
        for part in text.replace('"', "").split(";"):
            entries += re.findall(r"(?:(?:\\\\\?\\)?[A-Za-z]:(?=[/\\]))?[^:]+", part.strip())
        folders = {entry: self.locate(disk, entry) for entry in entries}
        # The rest of a Linux shell's PATH plays no part, and is nothing for a report to show.
        return [
            folder
            for entry, folder in folders.items()
            if not self.is_clean
            or is_windows_path(entry)
            or any(map(is_windows_name, disk.files.list_folder(folder)))
        ]

    def locate(self, disk: Disk, path: str) -> str:
        """Return the simulated path for one that a Windows program would use."""
        return self._redirect(disk, disk.locate(path, self.system.cwd))

    def _redirect(self, disk: Disk, path: str) -> str:
        """Apply WOW64's file system redirector, which shows SysWOW64 in place of System32."""
        if self.windows is None or self.system_folder is None:
            return path
        native = disk.join(self.windows, "System32")
        return (
            disk.join(self.system_folder, path[len(native) :]) if is_below(path, native) else path
        )


def find_target(system: System, machine: str) -> Target:
    """Return the Windows that a system stands for, as a process of this machine type sees it."""
    disk = Disk(files_of(system))
    windows = _find_windows(system, disk)
    if windows is None:
        return Target(system=system)
    native = disk.join(windows, "System32")
    emulated = disk.join(windows, _32_BIT_FOLDERS.get(machine, "System32"))
    assumptions = []
    try:
        api_sets = read_api_sets(disk.files, disk.join(native, "apisetschema.dll"))
    except FileError as error:
        api_sets = None
        assumptions.append(f"every API set exists, as their schema cannot be read: {error}")
    if _is_live(system):
        registry = read_live_registry()
    else:
        prefix = folder_of(folder_of(windows))
        registry = read_wine_registry(disk.files, join(prefix or "/", "system.reg"))
    if registry.known_dlls is None and system.known_dlls is None:
        assumptions.append("KnownDLLs is the usual list, as none was found in the registry")
    return Target(
        system=system,
        windows=windows,
        system_folder=emulated if disk.files.is_folder(emulated) else native,
        api_sets=api_sets,
        registry=registry,
        assumptions=tuple(assumptions),
    )


def native_machine(system: System) -> str:
    """Return the machine that a .NET program for any CPU runs as: that of Windows, or else x64."""
    disk = Disk(files_of(system))
    if windows := _find_windows(system, disk):
        with contextlib.suppress(FileError):
            return read_binary(disk.files, disk.join(windows, "System32/ntdll.dll")).machine
    return "x86_64"


def _is_live(system: System) -> bool:
    return system.root is None and sys.platform == "win32"


def _find_windows(system: System, disk: Disk) -> str | None:
    if not (_is_live(system) or disk.files.drive("c")):
        return None
    usual = "C:\\Windows"
    named = os.environ.get("SYSTEMROOT", usual) if _is_live(system) else usual
    folder = disk.locate(named, system.cwd)
    return folder if disk.files.is_folder(disk.join(folder, "System32")) else None
