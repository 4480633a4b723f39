"""Finds files as Windows does: in any letter case, with either slash, and on drives."""

from __future__ import annotations

import re
from collections.abc import Iterable

from symsim._fs.files import FileSystem
from symsim._model.paths import (
    ancestors,
    below,
    folder_of,
    is_absolute,
    is_windows_path,
    join,
    normalize,
)

_SEPARATORS = re.compile(r"[/\\]+")
_DRIVE = re.compile(r"(?:\\\\\?\\)?([A-Za-z]):[/\\]")


def is_below(path: str, folder: str) -> bool:
    """Tell whether a path is a folder, or lies inside it, as Windows compares names."""
    parts, outer = (_SEPARATORS.split(p.lower().rstrip("/\\")) for p in (path, folder))
    return parts[: len(outer)] == outer


def as_windows_spells(files: FileSystem, path: str) -> str:
    """Return a simulated path on a root's drive C: as a program there would write it."""
    drive = files.drive("c")
    rest = drive and below(path, drive)
    return "C:\\" + rest.replace("/", "\\") if rest else path


def case_twins(names: Iterable[str]) -> list[list[str]]:
    """Return the groups of names that are one name to Windows."""
    return [group for group in _by_folded_name(names).values() if len(group) > 1]


def _by_folded_name(names: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(name.lower(), []).append(name)
    return groups


class Disk:
    """A view of some files that caches folder listings, so it should be short-lived."""

    def __init__(self, files: FileSystem) -> None:
        self.files = files
        self._listings: dict[str, dict[str, list[str]]] = {}

    def join(self, folder: str, relative: str) -> str:
        """Return a path below a folder, spelled as on the disk for as far as it exists."""
        path = folder
        for part in _SEPARATORS.split(relative):
            if part == "..":  # Windows removes it from the text, before it follows any link
                path = folder_of(path) or path
            elif part not in ("", "."):
                path = join(path, self._spelling(path, part))
        return path

    def locate(self, path: str, cwd: str, *, other_drives: str | None = None) -> str:
        """Return the simulated path of the file that a Windows program means by a path.

        A drive that the machine lacks is looked for in ``other_drives``, or else left as it is.
        """
        if drive := _DRIVE.match(path):
            top = self.files.drive(drive[1]) or other_drives
            return self.join(top, path[drive.end() :]) if top else path
        if is_windows_path(path) and is_windows_path(cwd):  # a network share
            return normalize(path)
        if not is_absolute(path):
            return self.join(cwd, path)
        if self.files.exists(path) and not re.search(r"\\|/\.{0,2}(/|$)", path):
            return path
        # A leading backslash means the root of the working directory's drive.
        return self.join([cwd, *ancestors(cwd)][-1] if path[0] == "\\" else "/", path)

    def spellings(self, folder: str, name: str) -> list[str]:
        """Return the entries of a folder that Windows would take for this name."""
        if folder not in self._listings:
            self._listings[folder] = _by_folded_name(self.files.list_folder(folder))
        return self._listings[folder].get(name.lower(), [])

    def _spelling(self, folder: str, name: str) -> str:
        found = self.spellings(folder, name)
        return name if name in found or not found else found[0]
