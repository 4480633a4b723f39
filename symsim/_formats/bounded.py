"""Reads pieces of a binary file whose offsets and sizes come from the file itself."""

from __future__ import annotations

import os
from typing import BinaryIO

from symsim._model.errors import FileError


class BoundedFile:
    """An open file. No piece may pass its end, or be larger than ``limit``."""

    def __init__(self, stream: BinaryIO, path: str, limit: int) -> None:
        self.path = path
        self.size = stream.seek(0, os.SEEK_END)
        self._stream = stream
        self._limit = limit

    def read(self, offset: int, size: int, what: str) -> bytes:
        """Return bytes by their offset in the file."""
        if offset + size > self.size:
            raise self.truncated(what, offset + size)
        if size > self._limit:
            raise FileError(
                self.path, f"its {what} is over the limit of {self._limit:,} bytes", "over-limit"
            )
        self._stream.seek(offset)
        data = self._stream.read(size)
        if len(data) < size:
            raise FileError(self.path, "it shrank while it was being read", "truncated")
        return data

    def corrupt(self, what: str) -> FileError:
        return FileError(self.path, f"corrupt: {what}", "corrupt")

    def truncated(self, what: str, end: int) -> FileError:
        return FileError(
            self.path,
            f"truncated: it has {self.size:,} bytes, and needs {end:,} for its {what}",
            "truncated",
        )
