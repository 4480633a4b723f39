"""The files of a machine as they would be with some system packages installed."""

from __future__ import annotations

import os
from typing import BinaryIO

from symsim._fs.files import FileSystem, Stamp
from symsim._model.paths import below, normalize


class Installation(FileSystem):
    """The files of ``base``, with those below its folder ``top`` laid over the root.

    It works both ways, so that ``$ORIGIN/../lib`` from below ``top`` reaches the machine's files.
    """

    def __init__(self, base: FileSystem, top: str) -> None:
        self._base, self._top = base, top

    def _choose(self, path: str) -> str:
        inner = below(normalize(path), self._top)
        installed = normalize(path) if inner is None else f"/{inner}"
        # Debian has merged /lib into /usr/lib, and a package may use either name.
        twin = installed.removeprefix("/usr") if below(installed, "/usr") else f"/usr{installed}"
        ours = [self._top + installed, self._top + twin]
        theirs = path if inner is None else installed
        if found := next(filter(self._base.is_file, ours), None):
            return found
        choices = [theirs, *ours] if inner is None else [path, theirs]
        return next(filter(self._base.exists, choices), path)

    def locate(self, path: str) -> str:
        return self._base.locate(self._choose(path))

    def real_path(self, path: str) -> str:
        return self._base.real_path(self._choose(path))

    def source(self, path: str) -> str:
        return self._base.source(self._choose(path))

    def drive(self, letter: str) -> str | None:
        return self._base.drive(letter)

    def stat(self, path: str) -> os.stat_result:
        return self._base.stat(self._choose(path))

    def stamp(self, path: str) -> Stamp:
        return self._base.stamp(self._choose(path))

    def list_folder(self, path: str) -> list[str]:
        return self._base.list_folder(self._choose(path))

    def is_readable(self, path: str) -> bool:
        return self._base.is_readable(self._choose(path))

    def is_link(self, path: str) -> bool:
        return self._base.is_link(path)

    def has_capabilities(self, path: str) -> bool:
        return self._base.has_capabilities(self._choose(path))

    def open(self, path: str) -> BinaryIO:
        return self._base.open(self._choose(path))

    def read_head(self, path: str, size: int) -> bytes:
        return self._base.read_head(self._choose(path), size)
