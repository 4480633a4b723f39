"""Reads what a GNU linker script says about inputs and symbols. Layout is ignored.

A file such as ``libc.so`` is a script that names the real files. The grammar is that of the ld
manual's chapter "Linker Scripts".
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

import attrs

from symsim._formats.text import decode_text
from symsim._model.errors import FileError

_TOKEN = re.compile(
    r'/\*.*?(?:\*/|\Z)|#[^\n]*|"[^"]*"|[(){};,]|(?>(?:[^\s(){};,"=/]|/(?!\*))+)|=+',
    re.S,
)
_LIST_TOKEN = re.compile(r'/\*.*?(?:\*/|\Z)|"[^"]*"|[()]|[^\s(),"]+', re.S)
_SYMBOL = re.compile(r"[A-Za-z_$.][\w$.]+|[A-Za-z_$]")
_LISTS = ("INPUT", "GROUP", "STARTUP", "SEARCH_DIR", "EXTERN", "ENTRY", "OUTPUT_FORMAT")
_OTHER_COMMANDS = frozenset(
    """
    ASSERT FORCE_COMMON_ALLOCATION FORCE_GROUP_ALLOCATION HIDDEN INCLUDE
    INHIBIT_COMMON_ALLOCATION INSERT LD_FEATURE MEMORY NOCROSSREFS NOCROSSREFS_TO OUTPUT
    OUTPUT_ARCH PHDRS PROVIDE PROVIDE_HIDDEN REGION_ALIAS SECTIONS TARGET VERSION
    """.split()  # noqa: SIM905
)


@attrs.frozen(kw_only=True)
class ScriptInput:
    """A file or ``-lname``. Inputs with the same ``group`` number are searched together."""

    name: str
    as_needed: bool = False
    group: int | None = None


@attrs.frozen(kw_only=True)
class LinkerScript:
    """A script's inputs, folders, included scripts, and the symbols that it defines and needs."""

    inputs: tuple[ScriptInput, ...]
    folders: tuple[str, ...]
    includes: tuple[str, ...]
    defined: tuple[str, ...]
    wanted: tuple[str, ...]
    output_format: str | None


def parse_linker_script(data: bytes, path: str) -> LinkerScript:
    """Parse a script, or raise ``FileError`` if the file is not one."""
    text = decode_text(data, path)
    lists: list[tuple[str, list[tuple[str, bool]]]] = []
    words: list[str] = []
    position = 0
    while match := _TOKEN.search(text, position):
        position = match.end()
        if match[0] == "(" and words and words[-1] in _LISTS:
            items, position = _read_list(text, position, path)
            lists.append((words[-1], items))
        if not match[0].startswith(("/*", "#")):
            words.append(match[0].strip('"'))
    if words and words[0] not in (*_LISTS, *_OTHER_COMMANDS) and words[1:2] != ["="]:
        raise FileError(
            path, "it is not an object, an archive, a library or a linker script", "unknown-format"
        )
    pairs = list(itertools.pairwise(words))
    return LinkerScript(
        inputs=tuple(
            ScriptInput(name=name, as_needed=lazy, group=number if command == "GROUP" else None)
            for number, (command, items) in enumerate(lists)
            if command in ("INPUT", "GROUP", "STARTUP")
            for name, lazy in items
        ),
        folders=tuple(_named(lists, "SEARCH_DIR")),
        includes=tuple(second for first, second in pairs if first == "INCLUDE"),
        defined=tuple(name for name, then in pairs if then == "=" and _SYMBOL.fullmatch(name)),
        wanted=(*_named(lists, "EXTERN"), *_named(lists, "ENTRY")),
        output_format=next(_named(lists, "OUTPUT_FORMAT"), None),
    )


def _named(lists: Sequence[tuple[str, list[tuple[str, bool]]]], command: str) -> Iterator[str]:
    return (name for found, items in lists if found == command for name, _ in items)


def _read_list(text: str, position: int, path: str) -> tuple[list[tuple[str, bool]], int]:
    """Read names up to the closing bracket. Those in an inner bracket are AS_NEEDED."""
    items: list[tuple[str, bool]] = []
    depth = 0
    for match in _LIST_TOKEN.finditer(text, position):
        word = match[0]
        if word == ")" and not depth:
            return items, match.end()
        if word in ("(", ")"):
            depth += 1 if word == "(" else -1
        elif word != "AS_NEEDED" and not word.startswith("/*"):
            items.append((word.strip('"'), depth > 0))
    raise FileError(path, "the linker script has a bracket that is never closed", "syntax")
