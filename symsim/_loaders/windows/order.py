"""Which folders are searched, in which order."""

from __future__ import annotations

from collections.abc import Iterator

import attrs

from symsim._fs.disk import Disk
from symsim._loaders.windows.target import Target

# The flags of LoadLibraryEx.
DONT_RESOLVE_REFERENCES = 0x1
AS_DATA = 0x2 | 0x20 | 0x40
ALTERED_SEARCH_PATH = 0x8
SEARCH_DLL_LOAD_DIR = 0x100
SEARCH_APPLICATION_DIR = 0x200
SEARCH_USER_DIRS = 0x400
SEARCH_SYSTEM32 = 0x800
SEARCH_DEFAULT_DIRS = 0x1000
DEFAULTABLE = SEARCH_APPLICATION_DIR | SEARCH_USER_DIRS | SEARCH_SYSTEM32 | SEARCH_DEFAULT_DIRS
SEARCH_FLAGS = SEARCH_DLL_LOAD_DIR | DEFAULTABLE

# The rules that depend on where and how the program is started, and not on what is shipped.
AMBIENT_RULES = ("working-directory", "PATH")


@attrs.frozen(kw_only=True)
class Place:
    """A folder and the rule that leads to it. None stands for the clean machine's System32."""

    folder: str | None
    rule: str


@attrs.frozen(kw_only=True)
class SearchSettings:
    """What a process has set for all its searches. A bare program has no folder."""

    program_folder: str | None
    dll_directory: str | None = None
    added: tuple[str, ...] = ()
    default_flags: int = 0


def list_places(
    target: Target, disk: Disk, settings: SearchSettings, flags: int = 0, home: str | None = None
) -> tuple[Place, ...]:
    """Return the search path of one load. ``home`` is the folder of the DLL named in the call."""
    if not flags & SEARCH_FLAGS and settings.default_flags:
        own = SEARCH_DLL_LOAD_DIR if flags & ALTERED_SEARCH_PATH else 0
        flags = settings.default_flags | own
    if flags & SEARCH_FLAGS:
        return tuple(_chosen_places(target, settings, flags, home))
    altered = home if flags & ALTERED_SEARCH_PATH else None
    return tuple(_standard_places(target, disk, settings, altered))


def _chosen_places(
    target: Target, settings: SearchSettings, flags: int, home: str | None
) -> Iterator[Place]:
    if flags & SEARCH_DEFAULT_DIRS:
        flags |= DEFAULTABLE
    if flags & SEARCH_DLL_LOAD_DIR and home:
        yield Place(folder=home, rule="dll-folder")
    if flags & SEARCH_APPLICATION_DIR and settings.program_folder:
        yield Place(folder=settings.program_folder, rule="program-folder")
    if flags & SEARCH_USER_DIRS:
        # Microsoft leaves their order unspecified. Newest first is Wine's.
        yield from (Place(folder=f, rule="AddDllDirectory") for f in reversed(settings.added))
        if settings.dll_directory:
            yield Place(folder=settings.dll_directory, rule="SetDllDirectory")
    if flags & SEARCH_SYSTEM32:
        yield Place(folder=target.system_folder, rule="system-folder")


def _standard_places(
    target: Target, disk: Disk, settings: SearchSettings, altered: str | None
) -> Iterator[Place]:
    if altered:
        yield Place(folder=altered, rule="dll-folder")
    elif settings.program_folder:
        yield Place(folder=settings.program_folder, rule="program-folder")
    if settings.dll_directory:
        yield Place(folder=settings.dll_directory, rule="SetDllDirectory")
    working = [Place(folder=target.system.cwd, rule="working-directory")]
    if settings.dll_directory is not None:
        working = []
    if not target.safe_search:
        yield from working
    yield Place(folder=target.system_folder, rule="system-folder")
    if target.windows:
        yield Place(folder=disk.join(target.windows, "System"), rule="windows-folder")
        yield Place(folder=target.windows, rule="windows-folder")
    if target.safe_search:
        yield from working
    yield from (Place(folder=folder, rule="PATH") for folder in target.path_folders(disk))
