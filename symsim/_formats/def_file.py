"""Reads a module-definition (.def) file, in Microsoft's dialect and in GNU's."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import attrs

from symsim._model.errors import FileError
from symsim._model.pe import MAX_EXPORTS

_TOKEN = re.compile(r"""(;.*)|"([^"]*)"|'([^']*)'|(==|=|,)|([^\s=,;"']+)|(["'])""")
_TABLES = ("SECTIONS", "SEGMENTS", "IMPORTS")  # statements whose further lines are skipped
_SETTINGS = ("DESCRIPTION", "HEAPSIZE", "STACKSIZE", "STUB", "VERSION", "CODE", "EXETYPE")
_STATEMENTS = frozenset(("LIBRARY", "NAME", "EXPORTS", *_TABLES, *_SETTINGS))
_ATTRIBUTES = frozenset(("NONAME", "PRIVATE", "DATA", "CONSTANT", "RESIDENTNAME", "NODATA"))
_ORDINAL = re.compile(r"@(0[xX][0-9a-fA-F]{1,8}|[0-9]{1,10})")


@attrs.frozen(kw_only=True)
class DefExport:
    """One entry under EXPORTS.

    ``name`` is the name that is exported. ``internal`` is what follows ``=``: another symbol of the
    DLL, or a forwarder such as ``other.name``.
    """

    name: str
    line: int
    internal: str | None = None
    ordinal: int | None = None
    noname: bool = False
    private: bool = False
    data: bool = False


@attrs.frozen(kw_only=True)
class DefFile:
    """``library`` is the name after LIBRARY or NAME."""

    library: str | None
    exports: tuple[DefExport, ...]


@attrs.frozen
class _Token:
    text: str
    is_quoted: bool

    def is_one_of(self, words: frozenset[str] | tuple[str, ...]) -> bool:
        return not self.is_quoted and self.text in words


def looks_like_def(text: str) -> bool:
    """Tell whether a text has an EXPORTS or LIBRARY statement. In lower case it must come first."""
    lines = (line.split() for line in text.split("\n"))
    words = [line[0].partition(";")[0] for line in lines if line and line[0][0] not in ";#/"]
    openers = {"EXPORTS", "LIBRARY"}
    return not openers.isdisjoint([*words, *(word.upper() for word in words[:1])])


def parse_def(text: str, path: str) -> DefFile:
    """Parse decoded text, or raise ``FileError`` with the number of the line at fault."""
    library, statement = None, None
    exports: list[DefExport] = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            tokens = list(_tokens(line))
            while tokens and _opens_statement(tokens, statement):
                statement, tokens = tokens[0].text.upper(), tokens[1:]
                if statement in ("LIBRARY", "NAME") and tokens:
                    library = None if tokens[0].is_one_of(_STATEMENTS) else tokens[0].text
                if statement != "EXPORTS":
                    later = (i for i, token in enumerate(tokens) if token.is_one_of(("EXPORTS",)))
                    tokens = tokens[next(later, len(tokens)) :]
            if tokens and statement == "EXPORTS":
                exports.append(_parse_export(tokens, number))
            elif tokens and statement not in _TABLES and not tokens[0].is_one_of(("DATA",)):
                raise ValueError(f"expected a statement such as EXPORTS, not {tokens[0].text!r}")
        except ValueError as error:
            raise FileError(path, f"line {number}: {error}", "syntax") from None
    return DefFile(library=library, exports=tuple(exports))


def _opens_statement(tokens: Sequence[_Token], current: str | None) -> bool:
    """Tell whether a line starts with a keyword. Under EXPORTS, only capitals count."""
    first = tokens[0]
    is_keyword = not first.is_quoted and first.text.upper() in _STATEMENTS
    return is_keyword and (first.text.isupper() or current != "EXPORTS")


def _tokens(line: str) -> Iterator[_Token]:
    if line.lstrip().startswith(("#", "//")):  # left by a C preprocessor, or meant as a comment
        return
    for match in _TOKEN.finditer(line):
        if match[1] or (match[5] or "").startswith(("#", "//")):
            return
        if match[6]:
            raise ValueError("a quotation mark is not closed")
        yield _Token(match[match.lastindex or 0], is_quoted=match.lastindex in (2, 3))


def _parse_export(tokens: Sequence[_Token], line: int) -> DefExport:
    """Parse ``name[=internal] [@ordinal [NONAME]] [PRIVATE] [DATA] [== exported]``."""
    rest = iter(tokens)
    export = DefExport(name=_name(next(rest), "a name"), line=line)
    flags = set()
    for token in rest:
        if token.is_one_of(("=",)) and export.internal is None:
            export = attrs.evolve(export, internal=_name(next(rest, None), "a name after ="))
        elif token.is_one_of(("==",)):
            exported = _name(next(rest, None), "a name after ==")
            export = attrs.evolve(export, name=exported, internal=export.internal or export.name)
        elif not token.is_quoted and token.text.startswith("@") and export.ordinal is None:
            spelled = token.text + (next(rest, _Token("", False)).text if token.text == "@" else "")
            export = attrs.evolve(export, ordinal=_ordinal(spelled))
        elif not token.is_quoted and token.text.upper() in _ATTRIBUTES:
            flags.add(token.text.upper())
        elif not token.is_one_of((",",)):
            raise ValueError(
                f"unexpected {token.text!r} after {export.name!r}; an export may be followed by "
                "=name, @ordinal, NONAME, PRIVATE or DATA"
            )
    if "NONAME" in flags and export.ordinal is None:
        raise ValueError(f"{export.name!r} is NONAME, so it needs an @ordinal")
    return attrs.evolve(
        export,
        noname="NONAME" in flags,
        private="PRIVATE" in flags,
        data=bool(flags & {"DATA", "CONSTANT"}),
    )


def _name(token: _Token | None, what: str) -> str:
    if token is None or not token.text:
        raise ValueError(f"expected {what}")
    if token.is_one_of(("=", "==", ",")) or (
        not token.is_quoted and _ORDINAL.fullmatch(token.text)
    ):
        raise ValueError(f"expected {what}, not {token.text!r}")
    return token.text


def _ordinal(text: str) -> int:
    match = _ORDINAL.fullmatch(text)
    number = int(match[1], 16 if "x" in text.lower() else 10) if match else 0
    if not 1 <= number <= MAX_EXPORTS:
        raise ValueError(f"an ordinal is a number from 1 to {MAX_EXPORTS}, not {text!r}")
    return number
