"""The files as they would be after an installer had removed some and added others."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Mapping
from typing import BinaryIO

from symsim._fs.files import FileSystem, Stamp
from symsim._model.errors import FileError
from symsim._model.paths import ancestors, base_name, folder_of, join, with_slashes


class Overlay(FileSystem):
    """``base`` without the ``removed`` files, and with those that ``added`` finds in ``upper``.

    A folder that this leaves empty is gone too. It equals no other file system.
    """

    def __init__(
        self, base: FileSystem, upper: FileSystem, added: Mapping[str, str], removed: Iterable[str]
    ) -> None:
        self._base, self._upper = base, upper
        self._real_folders: dict[str, str] = {}
        self._added = {self._key(path): source for path, source in added.items()}
        self._entries: dict[str, set[str]] = {}
        for path, source in list(self._added.items()):
            for folder in ancestors(path):
                self._entries.setdefault(folder, set()).add(base_name(path))
                if folder in self._added or base.is_folder(folder):
                    break
                path, source = folder, folder_of(source)
                self._added[folder] = source
        self._removed = set(map(self._key, removed)) - self._added.keys()
        touched = {folder for path in self._removed for folder in ancestors(path)}
        for folder in sorted(touched, key=len, reverse=True):
            if set(self.list_folder(folder)) <= {"__pycache__"}:
                self._removed.add(folder)

    def locate(self, path: str) -> str:
        files, inner = self._route(path)
        return files.locate(inner)

    def stat(self, path: str) -> os.stat_result:
        files, inner = self._route(path)
        return files.stat(inner)

    def stamp(self, path: str) -> Stamp:
        files, inner = self._route_or_raise(path)
        return files.stamp(inner)

    def open(self, path: str) -> BinaryIO:
        files, inner = self._route_or_raise(path)
        return files.open(inner)

    def read_head(self, path: str, size: int) -> bytes:
        files, inner = self._route_or_raise(path)
        return files.read_head(inner, size)

    def list_folder(self, path: str) -> list[str]:
        folder = self._real_folder(path)
        kept = (n for n in self._base.list_folder(folder) if join(folder, n) not in self._removed)
        return sorted({*kept, *self._entries.get(folder, ())})

    def real_path(self, path: str) -> str:
        return key if (key := self._key(path)) in self._added else self._base.real_path(path)

    def is_link(self, path: str) -> bool:
        key = self._key(path)
        return key not in self._added and key not in self._removed and self._base.is_link(path)

    def is_readable(self, path: str) -> bool:
        return self._key(path) in self._added or (
            self.exists(path) and self._base.is_readable(path)
        )

    def drive(self, letter: str) -> str | None:
        return self._base.drive(letter)

    def _route(self, path: str) -> tuple[FileSystem, str]:
        """Return where a path's file is, or raise ``OSError`` if it was removed."""
        key = self._key(path)
        if key not in self._added and self._base.is_link(key) and key not in self._removed:
            key = self._base.real_path(key)
        # The kernel follows ".." only out of a folder that exists.
        start, climbs, _ = with_slashes(path).partition("/../")
        if key in self._removed or (climbs and not self.is_folder(path[: len(start)] or "/")):
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        if key in self._added:
            return self._upper, self._added[key]
        return self._base, key if climbs else path

    def _route_or_raise(self, path: str) -> tuple[FileSystem, str]:
        try:
            return self._route(path)
        except OSError as error:
            raise FileError.from_os_error(path, error) from None

    def _key(self, path: str) -> str:
        """Return a path with the links resolved in all but its last part."""
        name = base_name(path)
        if name in ("", ".", ".."):
            return self._real_folder(path)
        return join(self._real_folder(folder_of(path)), name)

    def _real_folder(self, folder: str) -> str:
        if folder not in self._real_folders:
            self._real_folders[folder] = self._base.real_path(folder)
        return self._real_folders[folder]

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)
