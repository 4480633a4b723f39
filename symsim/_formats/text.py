"""Decodes the text files that people write, however their editor saved them."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from typing import IO, Any

from symsim._model.errors import FileError

BLOCK_SIZE = 1 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode_text(data: bytes, path: str) -> str:
    """Return UTF-8, UTF-16 or UTF-32 text with plain line ends. Invalid UTF-8 is escaped."""
    encoding = _encoding_of(data)
    try:
        text = data.decode(encoding, "surrogateescape" if "8" in encoding else "strict")
    except UnicodeDecodeError as error:
        raise FileError(
            path, f"is not valid {encoding.upper()} text: {error.reason}", "syntax"
        ) from None
    text = text.rstrip("\0\x1a")
    if "\0" in text:
        raise FileError(path, "is not a text file", "unknown-format")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_blocks(stream: IO[Any], path: str) -> Iterator[str]:
    """Yield a text of any length in blocks of whole lines, with plain line ends.

    A log may be cut short or have mixed encodings, so what cannot be decoded is no error. A line
    that is longer than a block is split.
    """
    decoder: codecs.IncrementalDecoder | None = None
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    block = rest = ""
    while data := _read_block(stream, path):
        if not isinstance(data, str):
            if decoder is None:
                encoding = _encoding_of(data)
                errors = "surrogateescape" if "8" in encoding else "replace"
                decoder = codecs.getincrementaldecoder(encoding)(errors)
            data = decoder.decode(data)
        text = rest + line_ends.decode(data)
        end = text.rfind("\n") + 1 or (len(text) if len(text) > BLOCK_SIZE else 0)
        if block:
            yield block
        block, rest = text[:end], text[end:]
    if block or rest:  # a last line with no end stays with its message
        yield block + rest


def is_text(head: bytes) -> bool:
    """Tell a text file by its first bytes. A program may have printed a stray zero into it."""
    text = head.decode(_encoding_of(head), "replace").rstrip("\0")
    return text.count("\0") <= len(text) // 50


def _read_block(stream: IO[Any], path: str) -> str | bytes:
    try:
        data: str | bytes = stream.read(BLOCK_SIZE)
    except OSError as error:
        raise FileError.from_os_error(path, error) from None
    except ValueError as error:  # it is closed, or was opened in the wrong encoding
        raise FileError(path, f"cannot be read: {error}") from None
    return data


def _encoding_of(data: bytes) -> str:
    """Go by the byte order mark, or spot UTF-16 by the zero half of each ASCII character."""
    if marked := next((name for mark, name in _MARKS if data.startswith(mark)), None):
        return marked
    sample = data[:256]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) // 4 and min(even, odd) == 0:
        return "utf-16-le" if odd else "utf-16-be"
    return "utf-8"
