"""Reads the open files that a caller gives. They are never those of the simulated machine."""

from __future__ import annotations

import os
from typing import IO, Any, TypeGuard

from symsim._formats.text import decode_text
from symsim._model.errors import FileError

MAX_TEXT = 64 << 20


def is_stream(value: object) -> TypeGuard[IO[Any]]:
    """Tell an open file from a path or a text."""
    return hasattr(value, "read") and not isinstance(value, os.PathLike)


def stream_name(stream: IO[Any]) -> str:
    """Return what to call an open file in a message."""
    name = getattr(stream, "name", None)
    return name if isinstance(name, str) and name != "<stdin>" else "standard input"


def read_stream(stream: IO[Any], limit: int = MAX_TEXT) -> str:
    """Return all the text of an open file, in whichever encoding it has."""
    name = stream_name(stream)
    try:
        data = stream.read(limit + 1)
    except OSError as error:
        raise FileError.from_os_error(name, error) from None
    if len(data) > limit:
        raise FileError(name, f"is larger than the limit of {limit:,} bytes", "over-limit")
    return data if isinstance(data, str) else decode_text(data, name)
