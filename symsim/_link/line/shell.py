"""Finds the link command in a line of a build log. Nothing is run or expanded.

Build tools wrap it: ``cd build && ccache g++ ...``, ``: && c++ ... && :``, Bazel's
``(cd ... && exec env - PATH=... gcc @params)``, and CMake's ``vs_link_exe ... -- link.exe``.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence

import attrs

from symsim._formats.response_file import split_windows
from symsim._link.job import Tool
from symsim._model.errors import SymsimError
from symsim._model.paths import base_name

_VERSION = r"(?:-[\d.]+)?(?:-(?:posix|win32))?"
_TOOLS: tuple[tuple[Tool, re.Pattern[str]], ...] = (
    ("cl", re.compile(rf"(?:clang-)?cl{_VERSION}")),
    ("link", re.compile(rf"(?:lld-)?link{_VERSION}")),
    ("clang", re.compile(rf"(?:[\w.-]+-)?clang(?:\+\+)?{_VERSION}")),
    ("gcc", re.compile(rf"(?:[\w.-]+-)?(?:gcc|g\+\+|cc|c\+\+|gfortran){_VERSION}")),
    ("ld", re.compile(rf"(?:[\w.-]+-)?(?:ld(?:\.\w+)?|mold|collect2){_VERSION}")),
)
_SEPARATORS = frozenset(("&&", "||", ";", "|", "&", "\n"))
_LAUNCHERS = frozenset(("ccache", "sccache", "distcc", "icecc", "exec", "env", "time", "set", "-"))
_PROMPT = re.compile(r"\[[\d\s/%]*\]?|[\d/%]+\]|[$+>]|libtool:|link:|-i|export|nice")
_VARIABLE = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_REDIRECTION = re.compile(r"\d?>>?(.*)")
_WINDOWS_SIGNS = re.compile(r"(?i)\b(?:link|cl|cmd)\.exe\b|\w\\\w")
_UNQUOTED_FOLDER = re.compile(r'(?i)(?<!")\b[a-z]:[\\/][^"\n:]*[\\/](?=(?:lld-link|link|cl)\.exe)')

_LINK_WORD = re.compile(r"(?i)@.+|-l.+|-shared|.+\.(?:o|obj|a|lib|so[.\d]*)")
_MAY_NAME_TOOL = re.compile(
    r"(?i)(?:cc|\+\+|cl|clang|link|fort|ld|collect2|cxx|ic|f90)[-.\w]{0,80}\"?\s"
)
_WRAPPER = re.compile(r"mpi(?:i?cc|i?cxx|c\+\+|fort|f90)|nvcc|hipcc|ic(?:c|x|pc|px)")
_ONLY_COMPILES = frozenset(("-c", "/c", "-E", "/E", "-S", "-M", "-MM", "-fsyntax-only"))


@attrs.frozen(kw_only=True)
class Invocation:
    """One simple command. ``tool`` is None for a program that is not known by its name."""

    program: str
    tool: Tool | None
    arguments: tuple[str, ...]
    folders: tuple[str, ...]  # of each ``cd`` before it
    variables: tuple[tuple[str, str], ...]


def program_name(program: str) -> str:
    """Return a program's file name, in lower case and without ``.exe``."""
    return base_name(program).lower().removesuffix(".exe")


def tool_of(program: str) -> Tool | None:
    """Return the kind of compiler or linker that a program is, by its name."""
    name = program_name(program)
    return next((tool for tool, pattern in _TOOLS if pattern.fullmatch(name)), None)


def is_from_windows(text: str) -> bool:
    """Tell whether a command was written for a Windows machine."""
    return bool(_WINDOWS_SIGNS.search(text))


def is_link_word(word: str) -> bool:
    """Tell an argument that suggests a link: an object, a library or a response file."""
    return _LINK_WORD.fullmatch(word) is not None


def names_tool(line: str) -> bool:
    """Tell whether a line of a log runs a compiler or a linker that is known by its name."""
    found = _find_tool(line)
    return found is not None and found.tool is not None


def is_link_line(line: str) -> bool:
    """Tell whether a line of a log runs a compiler or a linker in order to link."""
    # Most lines only compile, and need no splitting.
    is_usual = " -c " in line and not re.search("[&;]", line.partition(" -c ")[2])
    if is_usual or (found := _find_tool(line)) is None:
        return False
    if found.tool not in ("ld", "link") and not _ONLY_COMPILES.isdisjoint(found.arguments):
        return False
    return "-o" in found.arguments or any(map(is_link_word, found.arguments))


def _find_tool(line: str) -> Invocation | None:
    if not _MAY_NAME_TOOL.search(line):
        return None
    try:  # a substitution is refused later, with a reason
        found = find_invocation(split_line(re.sub(r"`[^`]*`|\$\([^)]*\)", "", line)))
    except SymsimError:
        return None
    is_message = found.arguments[:1] == (":",)  # "LINK : fatal error"
    is_tool = found.tool or _WRAPPER.fullmatch(program_name(found.program))
    return found if is_tool and not is_message else None


def split_line(text: str) -> list[str]:
    """Split a command as the shell of its machine would."""
    text = re.sub(r"(?<=\s)[\\^]\r?\n", " ", text.strip())
    if match := re.fullmatch(r'(?is)(?:\[.{0,30}?\] )?\S*cmd(?:\.exe)? /C "(.*)"', text):
        text = match[1]
    if is_from_windows(text):
        lines = (split_windows(line) for line in _UNQUOTED_FOLDER.sub("", text).splitlines())
        return [word for line in lines for word in (*line, "\n")]
    if match := re.search(r"`[^`]*`|\$\([^)]*\)", re.sub(r"'[^']*'", "", text)):
        raise SymsimError(
            f"the command holds {match[0]}, and symsim runs nothing; put its output in its place"
        )
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    lexer = shlex.shlex(re.sub(r"\d?>&\d", "", text), posix=True, punctuation_chars=";&|\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return [word.strip("\n") or word[:1] for word in lexer]
    except ValueError as error:
        raise SymsimError(f"the command cannot be split: {str(error).lower()}") from None


def find_invocation(words: Sequence[str]) -> Invocation:
    """Return the first command that is a known compiler or linker, or else the longest."""
    folders: list[str] = []
    variables: list[tuple[str, str]] = []
    others = []
    for segment in _segments(words):
        rest = _drop_launchers(segment, variables)
        if rest[:1] == ["cd"]:
            folders += rest[1:][-1:]
        elif rest:
            invocation = Invocation(
                program=rest[0],
                tool=tool_of(rest[0]),
                arguments=tuple(rest[1:]),
                folders=tuple(folders),
                variables=tuple(variables),
            )
            if invocation.tool:
                return invocation
            others.append(invocation)
    if not others:
        raise SymsimError("no link command was given")
    return max(others, key=lambda other: len(other.arguments))


def _segments(words: Sequence[str]) -> Iterator[list[str]]:
    """Yield the simple commands, without redirections. An option after a line break runs on."""
    segment: list[str] = []
    skip = False
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word == "\n" and continues_command(following):
            continue
        if word in _SEPARATORS:
            yield segment
            segment = []
        elif match := _REDIRECTION.fullmatch(word):
            skip = not match[1]
        elif skip:
            skip = False
        else:
            segment.append(word)
    yield segment


def continues_command(word: str) -> bool:
    """Tell an option or an input, which cannot be the start of another command."""
    return bool(re.match(r"(?i)[-@]|/\w+(?::|$)|.*\.(?:o|obj|a|lib|res|so)$", word))


def _drop_launchers(segment: list[str], variables: list[tuple[str, str]]) -> list[str]:
    if "--" in segment and any(word.startswith("vs_link_") for word in segment):
        return segment[segment.index("--") + 1 :]
    for start, word in enumerate(segment):
        if match := _VARIABLE.fullmatch(word):
            variables.append((match[1], match[2]))
        elif program_name(word) not in _LAUNCHERS and not _PROMPT.fullmatch(word):
            return segment[start:]
    return []
