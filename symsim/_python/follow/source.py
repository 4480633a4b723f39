"""Cuts Python source into top-level statements without parsing it.

A large package imports tens of megabytes of source, nearly all of it function bodies that never
run at import. Parsing that would take many times longer than the import itself, so a statement is
parsed only when it is needed. If a piece then turns out not to be a whole statement, the real
parser cuts the file instead.
"""

from __future__ import annotations

import ast
import codecs
import contextlib
import functools
import itertools
import re
import threading
from collections.abc import Iterator, Sequence

from symsim._fs.cache import cache_by_contents
from symsim._fs.files import FileSystem
from symsim._python.follow.newer_syntax import respell

MAX_PARSED_SIZE = 400_000
MAX_VALUE_TEXT = 20_000  # a longer statement is data
# Each fix that is tried follows the same source again, as does each package that imports NumPy.
KEPT_FILES = 4096

# Groups repeat inside (?>...), as Python 3.11.2 mismatches a possessive repeat of a group.
_CLAUSE = r"(?:else|elif|except|finally)\b"
_BOUNDARY = re.compile(rf"""\n(?=[^\s#)\]}}"'])(?!{_CLAUSE})""")
_STATEMENT = re.compile(
    rf"""(?>(?:
        [^"'\#\n]++ (?:(?<=[,(\[{{\\])\n)?
      | \n (?=[\s\#)\]}}"'] | {_CLAUSE})
      | \#[^\n]*+
      | \"\"\" (?>(?:[^"\\]++ | \\. | "(?!""))*) (?:\"\"\")?
      | ''' (?>(?:[^'\\]++ | \\. | '(?!''))*) (?:''')?
      | " (?>(?:[^"\\\n]++ | \\.)*) "?
      | ' (?>(?:[^'\\\n]++ | \\.)*) '?
    )*)""",
    re.VERBOSE | re.DOTALL,
)
_LONG_IMPORT = re.compile(r"from [\w. ]++\((?>(?:[\w\s,]++|#[^\n]*+)*)\)[^\n]*")
_CLASS_HEAD = re.compile(r"class\s+\w+\s*(?:\(((?>(?:[^()]++|\([^()]*+\))*))\))?\s*:")
_INDENT = re.compile(r"\n([ \t]+)[^\s#]")
_CODING = re.compile(rb"(?:[ \t\f]*(?:#[^\n]*)?\r?\n)??[ \t\f]*#[^\n]*?coding[:=][ \t]*([-\w.]+)")
_MAY_WARN = re.compile(
    r"""\\[^\n\\'"abfnrtvx]|[\d.][\da-fA-FjJ]?(?:and|else|for|i[fns]|not|or)\b"""
)
_TOKEN = re.compile(
    r"""\#[^\n]*+
      | (?P<prefix>\b[A-Za-z]{1,2})? (?P<quote>\"\"\"|\'\'\'|"|')
        (?>(?:[^\\"']++ | \\. | (?!(?P=quote))["'])*) (?P=quote)?
      | (?P<number>\b(?:0[xX][\da-fA-F_]++ | 0[bB][01_]++ | 0[oO][0-7_]++
                     | \d[\d_]*+\.?[\d_]*+(?:[eE][-+]?\d++)?[jJ]?))
    """,
    re.VERBOSE | re.DOTALL,
)
_ASSIGNED = re.compile(r"(\w+) *(?::[^=\n]*)?=(?!=)")
_BOUND = re.compile(
    r"""[\n:;][ \t]*+
        (?: (?:def|class|type)[ ]+(\w+) | for[ ]([\w, *()]{1,200}?)[ ]in[ ]
          | ((?:[(\[]?\*?\w++(?:[)\]]?,[ (\[*]*+\w*+)*[)\]]*+[ ]*+=(?!=)[ ]*+)+)
          | (\w++) (?: [ ]*+(?::[^=\n]*+|[-+|&*/]|\[[^\n\]]*+\][ ]*+)=(?!=)
                     | \.(?:append|extend|insert|add|update|remove|setdefault)\( ) )""",
    re.VERBOSE,
)
_LONE_CALL = re.compile(r"[\w.]++(?<!\.append)(?<!\.extend)(?<!\.insert)(?<!\.add)(?<!\.update)\(")
_BOUND_INSIDE = re.compile(r" as (\w+)|\b(\w++) *:=")
_ESCAPE = re.compile(r"\\([4-7][0-7]{2}|.)", re.DOTALL)


@cache_by_contents(KEPT_FILES)
def read_source(files: FileSystem, path: str) -> str:
    """Return a file's source text, or raise ``FileError``."""
    return decode_source(files.read_bytes(path))


def decode_source(data: bytes) -> str:
    """Return source text with plain line ends. Bytes that cannot be decoded survive as they are."""
    text = data.removeprefix(codecs.BOM_UTF8).decode("utf-8", "surrogateescape")
    if not text.isascii() and (coding := _CODING.match(data, 0, 1000)):  # PEP 263
        with contextlib.suppress(LookupError, ValueError):
            text = data.decode(coding[1].decode()).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@functools.lru_cache(maxsize=KEPT_FILES)
def split_statements(text: str) -> Sequence[tuple[int, str]]:
    """Return the offset and text of each statement that starts in the first column."""
    return tuple(_split(text))


def _split(text: str) -> Iterator[tuple[int, str]]:
    start, size, search = 0, len(text), _BOUNDARY.search
    has_single = "'''" in text  # few files have
    while start < size:
        boundary = search(text, start)
        end = boundary.start() if boundary else size
        piece = text[start:end]
        if (
            piece.count('"""') & 1
            or (has_single and piece.count("'''") & 1)
            or piece[-1:] in ",([{\\"
        ):
            whole = _STATEMENT.match(text, start)  # the line may be inside a string or brackets
            end = whole.end() if whole else end
            piece = text[start:end]
        if (
            piece.startswith("from ")
            and "(" in piece
            and (whole := _LONG_IMPORT.match(text, start))
            and whole.end() > end
        ):
            end = whole.end()
            piece = text[start:end]
        if piece:
            yield start, piece
        start = end + 1


def split_exactly(text: str) -> list[tuple[int, str]] | None:
    """Return what ``split_statements`` should yield, by the real parser; None if that fails."""
    statements = parse(text)
    if statements is None:
        return None
    firsts = [node for node in statements if node.col_offset == 0]
    decorators = [each for node in firsts for each in getattr(node, "decorator_list", ())]
    lines = _line_starts(text)
    starts = sorted({lines[node.lineno - 1] for node in (*firsts, *decorators)})
    return [(a, text[a:b].rstrip("\n")) for a, b in itertools.pairwise([*starts, len(text)])]


@functools.lru_cache(maxsize=8 * KEPT_FILES)
def bound_names(text: str) -> list[str]:
    """Return the variables that a statement may set."""
    if (single := _ASSIGNED.match(text)) and "\n" not in single[0]:
        rest = text[single.end() : single.end() + 200].partition("\n")[0]
        if "= " not in rest and ";" not in rest:
            return [single[1]]
    if _LONE_CALL.match(text) and ":=" not in text and ";" not in text and ") = " not in text:
        return []
    targets = _BOUND.findall("\n" + text[:MAX_VALUE_TEXT])
    if ":=" in text or (" as " in text and text.startswith(("with", "try", "if", "for"))):
        targets += _BOUND_INSIDE.findall(text, 0, MAX_VALUE_TEXT)
    found = " ".join(map("".join, targets))
    return list(dict.fromkeys(re.findall(r"[^\W\d]\w*", found)))


class Snippet:
    """Some statements of a file, moved to the first column."""

    __slots__ = ("_offset", "_whole", "path", "text")

    def __init__(self, path: str, text: str, whole: Snippet | None = None, offset: int = 0) -> None:
        self.path = path
        self.text = text
        self._whole = whole
        self._offset = offset

    def part(self, offset: int, text: str) -> Snippet:
        return Snippet(self.path, text, self, offset)

    def cut(self, node: ast.stmt) -> Snippet:
        """Return one of the statements that ``parse`` gave."""
        starts = _line_starts(self.text)
        start = starts[min(node.lineno, len(starts)) - 1]
        text = self.text[start : starts[min(node.end_lineno or 0, len(starts) - 1)]]
        indent = text[: node.col_offset]
        return self.part(start, text[node.col_offset :].replace("\n" + indent, "\n"))

    def class_head(self) -> tuple[str, int]:
        """Return the text of a class's bases, and the offset at which its body starts."""
        if head := _CLASS_HEAD.match(self.text):
            return head[1] or "", head.end()
        match parse(self.text):
            case [ast.ClassDef(body=[first, *_]) as node]:
                first = (getattr(first, "decorator_list", None) or [first])[0]
                start = _line_starts(self.text)[first.lineno - 1]
                bases = ", ".join(map(ast.unparse, (*node.bases, *node.keywords)))
                return bases, start - 1 if start else first.col_offset
        return "", len(self.text)

    def class_parts(self) -> tuple[str, Snippet]:
        """Return the text of a class's bases, and its body."""
        bases, start = self.class_head()
        indent = _INDENT.search(self.text, start)
        same_line = self.text[start : indent.start() if indent else None].strip()
        if indent is None or same_line[:1] not in ("", "#"):
            return bases, self.part(start, self.text[start:].lstrip(" \t"))
        body = self.text[indent.start() :].replace("\n" + indent[1], "\n")
        return bases, self.part(indent.start(), body)

    def file(self) -> Snippet:
        """Return the whole text that this is a part of."""
        return self._whole.file() if self._whole else self

    def line(self, inner: int = 1) -> int:
        """Return the line of the file on which one of these lines stands."""
        if self._whole is None:
            return inner
        return self._whole.line(self._whole.text.count("\n", 0, self._offset) + inner)


@functools.lru_cache(maxsize=8)
def _line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer("\n", text)), len(text)]


@functools.lru_cache(maxsize=2 * KEPT_FILES)
def parse(text: str) -> list[ast.stmt] | None:
    """Return the statements of a text; None if they cannot be parsed."""
    if len(text) > MAX_PARSED_SIZE:
        return None
    statements = _try_parse(text)
    if statements is not None:
        return statements
    try:
        older, lazy_lines = respell(text)
    except (SyntaxError, RecursionError):
        return None
    statements = _try_parse(older) if older != text else None
    if statements and lazy_lines:
        for node in ast.walk(ast.Module(statements, [])):
            if isinstance(node, ast.Import | ast.ImportFrom) and node.lineno in lazy_lines:
                vars(node)["is_lazy"] = 1  # as the parser of 3.15 marks it
    return statements


# CPython 3.11 keeps one count of depth for all the threads that build a syntax tree (gh-106905).
_PARSING = threading.Lock()


def _try_parse(text: str) -> list[ast.stmt] | None:
    try:
        if not text.isascii():
            text = text.encode("utf-8", "replace").decode()
        if _MAY_WARN.search(text):
            text = _TOKEN.sub(_without_warning, text)
        with _PARSING:
            return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _without_warning(token: re.Match[str]) -> str:
    """Respell a literal that the parser would warn of: an invalid escape, or ``1if``.

    The warning filters cannot silence it, since they are shared with the caller's other threads.
    """
    if token["number"]:
        return token[0] + " " * token.string[token.end() : token.end() + 1].isalpha()
    prefix = (token["prefix"] or "").lower()
    if not token["quote"] or prefix in ("r", "rb", "br", "rf", "fr"):
        return token[0]
    valid = set("\n\\'\"abfnrtvx01234567" + ("" if prefix == "b" else "NuU"))
    return _ESCAPE.sub(lambda escape: "\\" * (escape[1] not in valid) + escape[0], token[0])
