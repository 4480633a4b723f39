"""Reads pieces of a binary file whose offsets and sizes come from the file itself."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Sequence
from typing import Any, BinaryIO

from symsim._model.errors import FileError, FileErrorKind

MAX_TABLE_SIZE = 1 << 30
MAX_NAME_SIZE = 1 << 20
MAX_NAME_BYTES = 1 << 30  # all of a table's names together; they may overlap in the file
_NAMES_PER_BATCH = 1024
_SCAN_SIZE = 1 << 22


class Region:
    """An open file, or ``size`` bytes of it from ``start``, such as an archive member.

    Every read is checked against its end. ``path`` is what errors call it.
    """

    def __init__(
        self, stream: BinaryIO, path: str, start: int = 0, size: int | None = None
    ) -> None:
        self.stream, self.path, self.start = stream, path, start
        self.size = stream.seek(0, os.SEEK_END) if size is None else size

    def corrupt(self, what: str) -> FileError:
        return FileError(self.path, f"corrupt: {what}", "corrupt")

    def over_limit(self, what: str, limit: int, unit: str) -> FileError:
        return FileError(self.path, f"{what} is over the limit of {limit:,} {unit}", "over-limit")

    def names_over_limit(self, limit: int) -> FileError:
        cause = f"its names are over the limit of {limit:,} bytes in all"
        return FileError(self.path, cause, "over-limit")

    def require(self, offset: int, size: int, what: str, kind: FileErrorKind = "truncated") -> None:
        """Raise ``FileError`` unless the file holds a range of bytes."""
        if offset + size > self.size:
            needs = f"needs {offset + size:,} for its {what}"
            raise FileError(self.path, f"truncated: it has {self.size:,} bytes, and {needs}", kind)

    def read(self, offset: int, size: int, what: str) -> bytes:
        self.require(offset, size, what)
        if size > MAX_TABLE_SIZE:
            raise self.over_limit(f"its {what}", MAX_TABLE_SIZE, "bytes")
        try:
            self.stream.seek(self.start + offset)
            data = self.stream.read(size)
        except OSError as error:
            raise FileError.from_os_error(self.path, error) from None
        if len(data) < size:
            raise FileError(self.path, "it shrank while it was being read", "truncated")
        return data

    def unpack(self, layout: struct.Struct, offset: int, what: str) -> tuple[Any, ...]:
        return layout.unpack(self.read(offset, layout.size, what))

    def head(self, size: int) -> bytes:
        return self.read(0, min(size, self.size), "header")

    def read_string(self, offset: int, room: int, what: str) -> str:
        """Return the text from an offset to a zero byte, or to the end of ``room`` bytes."""
        for size in (256, 4096, 65_536, MAX_NAME_SIZE):
            text, end, _ = self.read(offset, min(size, room), what).partition(b"\0")
            if end or room <= size:
                return text.decode("utf-8", "surrogateescape")
        raise self.over_limit(f"its {what}", MAX_NAME_SIZE, "bytes")

    def names_at(self, strings: bytes, offsets: Sequence[int]) -> list[str]:
        """Return the name at each offset of a string table. Bytes not in UTF-8 are escaped."""
        if offsets and max(offsets) > strings.rfind(b"\0"):
            raise self.corrupt("a name lies outside its string table")
        find = strings.find
        # Names may share their tails, so a small table can spell an enormous amount of text.
        budget = limit = min(MAX_NAME_BYTES, 16 * (len(strings) + len(offsets)) + (1 << 20))
        names: list[str] = []
        for start in range(0, len(offsets), _NAMES_PER_BATCH):
            batch = offsets[start : start + _NAMES_PER_BATCH]
            ends = [find(0, offset) for offset in batch]
            budget -= sum(ends) - sum(batch)
            if budget < 0:
                raise self.names_over_limit(limit)
            spans = zip(batch, ends, strict=True)
            names += [strings[a:b].decode("utf-8", "surrogateescape") for a, b in spans]
        return names

    def holds(self, pattern: re.Pattern[bytes], longest: int) -> bool:
        """Tell whether the bytes hold a match, of at most ``longest`` bytes."""
        return any(
            pattern.search(self.read(at, min(_SCAN_SIZE + longest, self.size - at), "contents"))
            for at in range(0, self.size, _SCAN_SIZE)
        )
