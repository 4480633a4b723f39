"""Finds the tokens of one function's definition in C++ source. Nothing is preprocessed."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

_TOKEN = re.compile(
    r"""//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|\\\n|(\w[\w']*+|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|\S)"""
)
_LINES_ABOVE = 4  # CodeView gives the line of the opening brace, which may come after the name
_MAX_LINES, _MAX_TOKENS = 2_000, 50_000


class Token(NamedTuple):
    """A word, a literal or a sign, the line that it is on, and whether a space comes before it."""

    text: str
    line: int
    is_spaced: bool


def spell_tokens(tokens: Sequence[Token]) -> str:
    """Return some tokens as one line, without comments."""
    return "".join(" " * token.is_spaced + token.text for token in tokens).strip()


def read_definition(lines: Sequence[str], line: int, name: str) -> list[Token]:
    """Return a function's tokens from its name to its closing brace.

    There are none if it is not written out at that line, as when a macro makes it.
    """
    pattern = re.compile(rf"(?<!\w){re.escape(name)}\b(?:(?<=operator)|\s*[(<])")
    for number in range(min(line, len(lines)), max(line - _LINES_ABOVE - 1, 0), -1):
        if match := pattern.search(lines[number - 1]):
            text = "\n".join(lines[number - 1 : number + _MAX_LINES])[match.start() :]
            tokens = _to_closing_brace(text, number)
            return tokens if tokens and tokens[-1].line >= line else []
    return []


def _to_closing_brace(text: str, line: int) -> list[Token]:
    tokens: list[Token] = []
    depth = position = 0
    for match in itertools.islice(_TOKEN.finditer(text), _MAX_TOKENS):
        if not (word := match[1]):
            continue
        # In a constructor's ": a{1}, b{2} {", a closing brace is not yet the end.
        if not depth and tokens and tokens[-1].text == "}" and word not in (",", "{"):
            break
        line, position = line + text.count("\n", position, match.start()), match.start()
        depth += (word in ("(", "{")) - (word in (")", "}"))
        if depth < 0 or (word == ";" and not depth):  # a call, or a mere declaration
            return []
        tokens.append(Token(word, line, text[position - 1].isspace()))
    return tokens if not depth and tokens and tokens[-1].text == "}" else []
