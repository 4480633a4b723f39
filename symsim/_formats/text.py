"""Decodes the text files that people write, however their editor saved them."""

from __future__ import annotations

import codecs

from symsim._model.errors import FileError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode_text(data: bytes, path: str) -> str:
    """Return UTF-8, UTF-16 or UTF-32 text with plain line ends. Invalid UTF-8 is escaped."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    encoding = encoding or _guess_encoding(data)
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


def _guess_encoding(data: bytes) -> str:
    """Spot UTF-16 with no byte order mark by the zero half of each ASCII character."""
    sample = data[:256]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) // 4 and min(even, odd) == 0:
        return "utf-16-le" if odd else "utf-16-be"
    return "utf-8"
