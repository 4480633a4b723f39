"""Reads ld.so.conf. The loader never does, but ldconfig and GNU ld do."""

from __future__ import annotations

import fnmatch
from collections import deque
from collections.abc import Iterable

from symsim._formats.text import decode_text
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.paths import base_name, folder_of

_MAX_INCLUDES = 256


def configured_folders(files: FileSystem) -> list[str]:
    """Return the folders that it and its included files name."""
    folders = []
    pending = deque(["/etc/ld.so.conf"])
    for _ in range(_MAX_INCLUDES):
        if not pending:
            break
        path = pending.popleft()
        for line in _lines(files, path):
            if line.split()[0] != "include":
                folders.append(line.rstrip("/"))
                continue
            for pattern in line.split()[1:]:
                pattern = files.join(folder_of(path), pattern)
                names = fnmatch.filter(files.list_folder(folder_of(pattern)), base_name(pattern))
                pending += (files.join(folder_of(pattern), name) for name in names)
    return [folder for folder in dict.fromkeys(folders) if folder.startswith("/")]


def _lines(files: FileSystem, path: str) -> Iterable[str]:
    try:
        text = decode_text(files.read_bytes(path, 1 << 16), path)
    except FileError:
        return ()
    return filter(None, (line.partition("#")[0].strip() for line in text.split("\n")))
