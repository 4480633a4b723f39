"""The files as they would be if one were copied over another, or to a new place."""

from __future__ import annotations

import os

from symsim._fs.files import FileSystem
from symsim._model.paths import base_name, folder_of


class Substitution(FileSystem):
    """The files of ``base``, except that ``path`` has the contents of ``replacement``."""

    def __init__(self, base: FileSystem, path: str, replacement: str) -> None:
        self._base, self._path, self._replacement = base, path, replacement

    def _swap(self, path: str) -> str:
        return self._replacement if path == self._path else path

    def locate(self, path: str) -> str:
        return self._base.locate(self._swap(path))

    def stat(self, path: str) -> os.stat_result:
        return self._base.stat(self._swap(path))

    def real_path(self, path: str) -> str:
        return self._base.real_path(path)

    def drive(self, letter: str) -> str | None:
        return self._base.drive(letter)

    def list_folder(self, path: str) -> list[str]:
        names = self._base.list_folder(path)
        if path == folder_of(self._path):
            names = sorted({*names, base_name(self._path)})
        return names

    def is_link(self, path: str) -> bool:
        return self._base.is_link(path)
