"""Makes text from a binary safe to print: on a terminal, with colour, or as JSON."""

from __future__ import annotations

import json

import attrs

_STYLES = {
    "error": "1;31",
    "warning": "1;33",
    "note": "1;36",
    "good": "32",
    "strong": "1",
    "faint": "2",
}


def printable(text: str) -> str:
    """Spell out control characters, and bytes that are not UTF-8, as escapes."""
    return text if text.isprintable() else "".join(map(_escape, text))


def _escape(character: str) -> str:
    if character.isprintable():
        return character
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:  # a raw byte, carried by the surrogateescape handler
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


@attrs.frozen(kw_only=True)
class Pen:
    """Makes text safe to print, and colours it if the output is a terminal."""

    color: bool = False

    def __call__(self, text: str, style: str | None = None) -> str:
        text = printable(text)
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.color and style and text else text


def render_json(data: object) -> str:
    """Return plain data as indented JSON."""
    return json.dumps(data, indent=2)
