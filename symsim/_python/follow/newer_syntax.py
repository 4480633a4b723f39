"""Respells the syntax of Python 3.12 to 3.15 so that the parser of 3.11 takes it.

The inspected Python may be newer than the one that runs symsim. All that the grammar has gained
can be undone token by token, and ``ast`` still does the parsing. Every line keeps its number.

======================  ======================================
``def f[T = int]():``   ``def f():`` (PEP 695, 696)
``type A[T] = B``       ``A = ... if 1 else B``, as B is not evaluated
``f"a{b["c"]}"``        ``"".join(["a", str(b["c"])])`` (PEP 701)
``t"a{b}"``             the same inside ``format()``, which is not modelled (PEP 750)
``except A, B:``        ``except (A, B):`` (PEP 758)
``[*a for a in b]``     ``[*format(a for a in b)]`` (PEP 798)
``lazy import a``       ``import a``, and its line is returned (PEP 810)
======================  ======================================
"""

from __future__ import annotations

import re

_TOKEN = re.compile(
    r"""(?P<prefix>[rRbBuUfFtT]{0,2})(?P<quote>\"\"\"|'''|"|') | \w+ | \*\* | != | [^\n]|\n""",
    re.VERBOSE,
)
_BLANK = re.compile(r"(?:[ \t\f]|\\\n|#[^\n]*)*")
_BLANK_IN_BRACKETS = re.compile(r"(?:\s|\\\n|#[^\n]*)*")
_STRING_START = re.compile(r"""[rRbBuUfFtT]{0,2}["']""")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class _Token:
    """A word, a sign, a run of strings or a whole bracket, with the blanks that follow it."""

    __slots__ = ("blank", "start", "text")

    def __init__(self, start: int, text: str, blank: str) -> None:
        self.start, self.text, self.blank = start, text, blank

    def drop(self) -> None:
        self.text = "\\\n" * self.text.count("\n")


def respell(text: str) -> tuple[str, set[int]]:
    """Return older source, and the lines of its lazy imports. It may raise ``SyntaxError``."""
    text = "\n" + text  # blanks belong to the token before them, and statements follow a line end
    tokens = _Lexer(text).read_until(("",), _BLANK)
    lazy = set()
    for at, token in enumerate(tokens):
        before = tokens[at - 1].text
        second, third = ([each.text for each in tokens[at + 1 : at + 3]] + ["", ""])[:2]
        starts_statement = before in ("\n", ";", ":")
        if token.text in ("def", "class") and third.startswith("["):
            tokens[at + 2].drop()
        elif token.text == "lazy" and starts_statement and second in ("import", "from"):
            lazy.add(text.count("\n", 0, token.start))
            token.text = token.blank = ""
        elif token.text == "type" and starts_statement and second.isidentifier():
            _respell_alias(tokens[at : at + 4])
        elif token.text == "except":
            _bracket_exceptions(tokens, at + 1 + (second == "*"))
    return _joined(tokens)[1:], lazy


def _respell_alias(tokens: list[_Token]) -> None:
    has_parameters = len(tokens) == 4 and tokens[2].text.startswith("[")
    sign = tokens[2 + has_parameters :][:1]
    if sign and sign[0].text == "=":
        tokens[0].text = tokens[0].blank = ""
        sign[0].text = "= ... if 1 else "
        if has_parameters:
            tokens[2].drop()


def _bracket_exceptions(tokens: list[_Token], first: int) -> None:
    end = next((at for at in range(first, len(tokens)) if tokens[at].text in (":", "\n")), first)
    if any(token.text == "," for token in tokens[first:end]):
        tokens[first].text = "(" + tokens[first].text
        tokens[end - 1].text += ")"


def _joined(tokens: list[_Token]) -> str:
    return "".join(token.text + token.blank for token in tokens)


class _Lexer:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0

    def read_until(self, ends: tuple[str, ...], blank: re.Pattern[str]) -> list[_Token]:
        """Read tokens up to one of ``ends``, which is left unread. "" is the end of the text."""
        tokens: list[_Token] = []
        while True:
            start, match = self._at, _TOKEN.match(self._text, self._at)
            word = match[0] if match else ""
            if word in ends:
                return tokens
            if match is None:
                raise SyntaxError("a bracket or a string is not closed")
            if match["quote"]:
                word = self._read_strings(blank)
            else:
                self._at = match.end()
                word = self._read_bracket(word) if word in _CLOSERS else word
            tokens.append(_Token(start, word, self._skip(blank)))

    def _skip(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._at)
        self._at += len(skipped := match[0] if match else "")
        return skipped

    def _read_bracket(self, opener: str) -> str:
        head, closer = opener + self._skip(_BLANK_IN_BRACKETS), _CLOSERS[opener]
        tokens = self.read_until((closer,), _BLANK_IN_BRACKETS)
        self._at += 1
        if tokens and tokens[0].text in ("*", "**") and any(t.text == "for" for t in tokens):
            tokens[0].text = ("" if opener == "(" else tokens[0].text) + "format("
            closer = ")" + closer
        return head + _joined(tokens) + closer

    def _read_strings(self, blank: re.Pattern[str]) -> str:
        """Read adjacent string literals, which make one value."""
        start, parts, prefixes = self._at, list[str](), ""
        while True:
            match = _TOKEN.match(self._text, self._at)
            assert match is not None
            self._at = match.end()
            prefixes += (prefix := match["prefix"].lower())
            parts += self._read_string(prefix, match["quote"])
            end = self._at
            gap = self._skip(blank)
            if not _STRING_START.match(self._text, self._at):
                break
            parts.append("\n" * gap.count("\n") + '""')
        self._at = end
        if "f" not in prefixes and "t" not in prefixes:
            return self._text[start:end]
        whole = f'("".join([{", ".join(parts)}]))'
        return f"(format{whole})" if "t" in prefixes else whole

    def _read_string(self, prefix: str, quote: str) -> list[str]:
        """Read the rest of one literal, and return an expression for each of its parts."""
        is_raw, has_fields = "r" in prefix, "f" in prefix or "t" in prefix
        text, parts, literal = self._text, [], ""
        while not text.startswith(quote, self._at):
            pair = text[self._at : self._at + 2]
            if not pair:
                raise SyntaxError("a string is not closed")
            if has_fields and pair in ("{{", "}}"):
                literal += pair[0]
                self._at += 2
            elif has_fields and pair[0] == "{":
                parts += [_quoted(literal, is_raw=is_raw), self._read_field()]
                literal = ""
            else:
                size = 2 if pair[0] == "\\" and pair[1:] not in "{}" else 1
                if pair == "\\N" and has_fields and not is_raw:  # as in \N{BULLET}
                    size = max(text.find("}", self._at) + 1 - self._at, 2)
                literal += text[self._at : self._at + size]
                self._at += size
        self._at += len(quote)
        return [*parts, _quoted(literal, is_raw=is_raw)]

    def _read_field(self) -> str:
        """Read ``{value=!r:spec}``. Only a plain field has a text that we can tell."""
        self._at += 1
        lead = self._skip(_BLANK_IN_BRACKETS)
        tokens = self.read_until(("}", "!", ":"), _BLANK_IN_BRACKETS)
        if shows_name := bool(tokens) and tokens[-1].text == "=":
            tokens[-1].text = ""
        start, inner = self._at, list[str]()
        while (sign := self._text[self._at : self._at + 1]) != "}":
            if not sign:
                raise SyntaxError("a field is not closed")
            if sign == "{":
                inner.append(self._read_field())
            else:
                inner += ["\n0"] * (sign == "\n")
                self._at += 1
        is_plain = self._text[start : self._at] in ("", "!s") and not shows_name
        self._at += 1
        values = ", ".join([f"({lead}{_joined(tokens)})", *inner])
        return f"{'str' if is_plain else 'format'}({values})"


def _quoted(literal: str, *, is_raw: bool) -> str:
    if is_raw:
        return repr(literal) + "\n" * literal.count("\n")
    escaped = re.sub(r'\\.|["\\]', lambda m: m[0] if m[0][1:] else "\\" + m[0], literal, flags=re.S)
    return f'"""{escaped}"""'
