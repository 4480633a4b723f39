"""Reads a linker version script, as the VERSION command of GNU ld's manual describes it."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

import attrs

from symsim._demangle import demangle
from symsim._model.errors import FileError

MAX_NESTING = 16

_TOKEN = re.compile(
    r"""(\s+|/\*.*?\*/|(?:\#|//)[^\n]*)|"([^"\n]*)"|([{};:])"""
    r"""|((?:::|(?!/\*)[^\s{};:"\#])+)|(.)""",
    re.DOTALL,
)


@attrs.frozen(kw_only=True)
class Pattern:
    """One entry. ``version`` is its node's name, or None in the anonymous node.

    ``is_cxx`` means that it is matched against demangled names. A quoted entry is literal.
    """

    text: str
    line: int
    version: str | None = None
    is_global: bool = True
    is_cxx: bool = False
    is_wildcard: bool = False

    def matches(self, name: str) -> bool:
        """Tell whether a mangled name matches."""
        spelled = demangle(name) if self.is_cxx else name
        return fnmatchcase(spelled, self.text) if self.is_wildcard else spelled == self.text


@attrs.frozen(kw_only=True, slots=False)
class VersionScript:
    """The entries in the file's order, and the names of the version nodes."""

    patterns: tuple[Pattern, ...]
    versions: tuple[str, ...] = ()

    def match(self, name: str) -> Pattern | None:
        """Return the entry that decides a mangled name; None if none does, which leaves it global.

        As in bfd_find_version_for_sym, an exact name beats a wildcard, which beats a lone ``*``;
        among wildcards a global one beats a local one, and then the last one wins.
        """
        exact = self._exact.get((False, name))
        if exact is None and self._has_cxx:
            exact = self._exact.get((True, demangle(name)))
        return exact or next((p for p in self._wildcards if p.matches(name)), None)

    def hides(self, name: str) -> bool:
        """Tell whether the script makes a mangled name local."""
        pattern = self.match(name)
        return pattern is not None and not pattern.is_global

    @functools.cached_property
    def _exact(self) -> Mapping[tuple[bool, str], Pattern]:
        return {(p.is_cxx, p.text): p for p in reversed(self.patterns) if not p.is_wildcard}

    @functools.cached_property
    def _has_cxx(self) -> bool:
        return any(is_cxx for is_cxx, _ in self._exact)

    @functools.cached_property
    def _wildcards(self) -> list[Pattern]:
        wildcards = [pattern for pattern in reversed(self.patterns) if pattern.is_wildcard]
        return sorted(wildcards, key=lambda p: (p.text == "*", not p.is_global))


class _Token(NamedTuple):
    kind: str  # "word", "string", "end", or the punctuation mark itself
    text: str
    line: int


def looks_like_version_script(text: str) -> bool:
    """Tell whether a text opens with a version node."""
    kinds = []
    try:
        for token in _tokens(text, ""):
            kinds.append(token.kind)
            if len(kinds) == 2:
                break
    except FileError:
        return text.lstrip().startswith("/*")
    return "{" in kinds or kinds == ["word", ":"]


def parse_version_script(text: str, path: str) -> VersionScript:
    """Parse decoded text, or raise ``FileError`` with the number of the line at fault."""
    return _Parser(list(_tokens(text, path)), path).parse()


def _tokens(text: str, path: str) -> Iterator[_Token]:
    line = 1
    for match in _TOKEN.finditer(text):
        if match[5]:
            what = "quotation mark" if match[5] == '"' else "comment"
            raise FileError(path, f"line {line}: a {what} is not closed", "syntax")
        if match[1]:
            line += match[1].count("\n")
        elif match[2] is not None:
            yield _Token("string", match[2], line)
        else:
            yield _Token(match[3] or "word", match[0], line)
    yield _Token("end", "", text.rstrip().count("\n") + 1)


class _Parser:
    def __init__(self, tokens: list[_Token], path: str) -> None:
        self._tokens = tokens[::-1]
        self._path = path
        self._line = 1
        self._patterns: list[Pattern] = []
        self._versions: list[str] = []

    def parse(self) -> VersionScript:
        is_wrapped = self._is_version_command()
        if is_wrapped:
            self._take("word")
            self._take("{")
        while self._next.kind != ("}" if is_wrapped else "end"):
            self._node()
        return VersionScript(patterns=tuple(self._patterns), versions=tuple(self._versions))

    @property
    def _next(self) -> _Token:
        return self._tokens[-1]

    def _is_version_command(self) -> bool:
        """In a linker script, the nodes stand inside VERSION { }."""
        kinds = [token.kind for token in self._tokens[:-5:-1]]
        return self._next.text == "VERSION" and kinds[1:2] == ["{"] and "{" in kinds[2:]

    def _node(self) -> None:
        version = self._take("word").text if self._next.kind == "word" else None
        self._versions += [version] if version else []
        self._take("{")
        self._entries(Pattern(text="", line=0, version=version), depth=0)
        while version and self._next.kind == "word":  # the nodes that it builds on
            self._take("word")
        self._take(";")

    def _entries(self, kind: Pattern, depth: int) -> None:
        """Read up to and past a closing brace. ``kind`` holds what the entries share."""
        while self._next.kind != "}":
            token = self._take("word", "string")
            if token.kind == "word" and self._next.kind == ":":
                if token.text not in ("global", "local"):
                    raise self._error(token.line, f"expected global or local, not {token.text!r}")
                self._take(":")
                kind = attrs.evolve(kind, is_global=token.text == "global")
                continue
            if token[:2] == ("word", "extern") and self._next.kind == "string":
                self._extern_block(kind, depth)
            else:
                self._patterns.append(_pattern(token, kind))
            if self._next.kind != "}":
                self._take(";")
        self._take("}")

    def _extern_block(self, kind: Pattern, depth: int) -> None:
        language = self._take("string")
        if language.text.lower() not in ("c", "c++", "java"):
            raise self._error(language.line, f'expected "C" or "C++", not "{language.text}"')
        if depth >= MAX_NESTING:
            raise self._error(language.line, f"extern blocks nest over {MAX_NESTING} deep")
        self._take("{")
        self._entries(attrs.evolve(kind, is_cxx=language.text.lower() == "c++"), depth + 1)

    def _take(self, *kinds: str) -> _Token:
        token = self._next
        if token.kind not in kinds:
            wanted = "a name or '}'" if kinds[0] == "word" else repr(kinds[0])
            found = "the end of the file" if token.kind == "end" else repr(token.text)
            line = self._line if kinds == (";",) else token.line
            raise self._error(line, f"expected {wanted} before {found}")
        self._line = token.line
        return self._tokens.pop()

    def _error(self, line: int, what: str) -> FileError:
        return FileError(self._path, f"line {line}: {what}", "syntax")


def _pattern(token: _Token, kind: Pattern) -> Pattern:
    is_wildcard = token.kind == "word" and any(mark in token.text for mark in "*?[")
    text = token.text.replace("[^", "[!") if is_wildcard else token.text
    return attrs.evolve(kind, text=text, line=token.line, is_wildcard=is_wildcard)
