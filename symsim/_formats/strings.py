"""Looks for strings in a file's data. They survive stripping, so they show what was linked in."""

from __future__ import annotations

from collections.abc import Iterable

from symsim._formats.memory import open_memory
from symsim._fs.files import FileSystem


def find_any_text(files: FileSystem, path: str, texts: Iterable[str]) -> str | None:
    """Return one of the texts that a file holds. In a PE file, / also matches a backslash."""
    with open_memory(files, path) as memory:
        slashes = "/\\" if files.read_head(path, 2) == b"MZ" else "/"
        spellings = {
            text.replace("/", slash).encode("utf-8", "surrogateescape"): text
            for text in texts
            for slash in slashes
        }
        return next((spellings[found] for found, _ in memory.find(spellings)), None)
