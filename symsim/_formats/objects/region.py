"""A stretch of an open file, such as an archive member, read with every bound checked."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import BinaryIO

from symsim._model.errors import FileError

MAX_TABLE_SIZE = 1 << 30
MAX_NAME_BYTES = 1 << 29
_SCAN_SIZE = 1 << 22


class Region:
    """``size`` bytes from ``start``, or the whole file. ``label`` is what errors call it."""

    def __init__(
        self, stream: BinaryIO, label: str, start: int = 0, size: int | None = None
    ) -> None:
        self.stream, self.label, self.start = stream, label, start
        self.size = stream.seek(0, os.SEEK_END) if size is None else size

    def corrupt(self, what: str) -> FileError:
        return FileError(self.label, f"corrupt: {what}", "corrupt")

    def require(self, offset: int, size: int, what: str) -> None:
        if offset + size > self.size:
            needs = f"needs {offset + size:,} for its {what}"
            raise FileError(
                self.label, f"truncated: it has {self.size:,} bytes, and {needs}", "truncated"
            )

    def read(self, offset: int, size: int, what: str) -> bytes:
        self.require(offset, size, what)
        if size > MAX_TABLE_SIZE:
            raise FileError(
                self.label,
                f"its {what} is over the limit of {MAX_TABLE_SIZE:,} bytes",
                "over-limit",
            )
        try:
            self.stream.seek(self.start + offset)
            data = self.stream.read(size)
        except OSError as error:
            raise FileError.from_os_error(self.label, error) from None
        if len(data) < size:
            raise FileError(self.label, "it shrank while it was being read", "truncated")
        return data

    def head(self, size: int) -> bytes:
        return self.read(0, min(size, self.size), "header")

    def holds(self, pattern: re.Pattern[bytes], longest: int) -> bool:
        """Tell whether the bytes hold a match, of at most ``longest`` bytes."""
        return any(
            pattern.search(self.read(at, min(_SCAN_SIZE + longest, self.size - at), "contents"))
            for at in range(0, self.size, _SCAN_SIZE)
        )


def string_at(table: bytes, offset: int) -> str:
    """Return the text from an offset to the next zero byte."""
    end = table.find(b"\0", offset)
    return table[offset : end if end >= 0 else None].decode("utf-8", "surrogateescape")


def check_names(region: Region, table: bytes, offsets: Iterable[int]) -> None:
    """Refuse names outside their table, and names that overlap to fill all memory."""
    total = 0
    for offset in offsets:
        end = table.find(b"\0", offset)
        if end < 0:
            raise region.corrupt("a name lies outside its string table")
        total += end - offset
        if total > min(MAX_NAME_BYTES, 4096 + 64 * region.size):
            raise region.corrupt("its names overlap far more than any compiler's do")
