"""What C and C++ source says of a symbol that no binary has.

The source is searched by patterns and not parsed, so this only ever leads to advice.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator

from symsim._demangle.structure import parse_name
from symsim._fs.cache import cache_by_folder
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.hints import REBUILD, Hint
from symsim._model.paths import relative_path
from symsim._model.phrases import show_symbol

SYSTEM_HEADERS = "/usr/include"
_MAX_SOURCES = 6_000
_MAX_SOURCE_SIZE = 1 << 20
_MAX_NAME = 2_000
_MAX_DEFINERS = 3
_TEST_DOUBLE = re.compile(r"(?i)(?:^|[/_-]|lib)(?:test|mock|stub|fake)s?[/_.-]")
_VENDORED = re.compile(r"(?i)(?:^|/)(?:third.?party|3rd.?party|vendor|extern(?:al)?|_?deps)/")
_OF_THE_C_LIBRARY = re.compile(r"/(?:sys/\w+|include/(?:assert|math|ctype|setjmp|alloca))\.h$")
_C_FILES, _COMPILED_FILES = (".h", ".c"), (".c", ".cc", ".cpp", ".cxx")
_MACRO = re.compile(rb"define[ \t]+(\w+)")
_INLINE = re.compile(rb"static[^;{}()#]{0,40}inline[^;{}()#]{0,200}\b(\w+)\s*\(")
# What follows the name in a definition; before C89, the types came after the brackets.
_BODY = rb"\([^;{}]{0,400}\)[\w\s]{0,30}\{"
_OLD_STYLE = rb"\([\w\s,]{1,400}\)\s*\n\s*\w+[ \t*][^;(){}]{1,80};"
_FUNCTION = re.compile(r"((?:\w+::)?~?\w+)(?:\[abi:\w+\])?$")


def explain_by_source(
    files: FileSystem, name: str, user: str, folders: Iterable[str]
) -> list[Hint]:
    """Return the cause and a guess, if C source makes a name a macro or an inline function."""
    if parse_name(name) or not name.isidentifier():
        return []
    word = re.escape(name.encode())
    pattern = re.compile(
        rb"(?m)^[ \t]*(?:#[ \t]*define[ \t]+%s\b" % word
        + rb"|([\w \t]{0,80})\b_*inline_*\b[^;{}()#]{0,80}\b%s\s*\()" % word
    )
    paths = (path for top in dict.fromkeys(folders) for path in _headers(files, top, name))
    for path, match in _search(files, paths, name, pattern):
        if b"\nnamespace " not in match.string:
            return _word_definition(name, user, path, match[1])
    return []


def find_function(files: FileSystem, symbol: str, paths: Iterable[str]) -> list[str]:
    """Return the first few source files that have the body of a function, in its own language."""
    head, is_cpp, _ = show_symbol(symbol, _MAX_NAME).partition("(")
    if "<" in head or not (match := _FUNCTION.search(head)):
        return []
    name = match[1]
    paths = (path for path in paths if path.endswith(".c") != bool(is_cpp))
    start = rb"(?m)^(?!static\b|inline\b)(?:\w[\w \t*&:<>,]{0,80}[ \t*&:])?"
    pattern = re.compile(start + re.escape(name.encode()) + rb"\s*(?:%s|%s)" % (_BODY, _OLD_STYLE))
    found = itertools.islice(_search(files, paths, name, pattern), _MAX_DEFINERS)
    return [path for path, _ in found]


def sources_in(files: FileSystem, folders: Iterable[str]) -> Iterator[str]:
    """Yield a project's own files for the compiler: no tests, and no copies of other projects."""
    for top in dict.fromkeys(folders):
        for path in _walk(files, top, _COMPILED_FILES):
            inner = relative_path(path, top)
            if not (is_test_double(inner) or _VENDORED.search(inner)):
                yield path


def is_test_double(path: str) -> bool:
    """Tell by its name a file that may stand in for the real one, in tests."""
    return _TEST_DOUBLE.search(path) is not None


def explain_by_form(symbol: str) -> list[Hint]:
    """Return the cause and a guess, if C++ wants this kind of name defined in a certain place."""
    shown = show_symbol(symbol, _MAX_NAME)
    head, is_function, _ = shown.partition("(")
    if shown.startswith(("vtable for", "typeinfo for")):
        cause = (
            "a vtable is emitted with the class's first virtual function that is not inline, so "
            "that function is the one that is missing"
        )
        guess = "define each virtual function and link its file, or make it pure (= 0)"
    elif re.search(r"(?:^| )(?:std|__gnu_cxx)::", head.partition("<")[0]) or "operator" in head:
        return []
    elif "<" in head:
        cause = "it is a template's, and nothing has instantiated that for these arguments"
        guess = "move the definition into the header, or instantiate it explicitly where it is"
    elif "::" in head and not is_function and " " not in head:
        cause = "it is a static member or a variable, which its declaration does not define"
        guess = f"define {head} in one source file and link that, or declare it inline"
    else:
        return []
    return [Hint.cause(cause, topic="form"), Hint.guess(guess)]


def _word_definition(name: str, user: str, path: str, before_inline: bytes | None) -> list[Hint]:
    if before_inline is not None and b"static" not in before_inline:
        cause = (
            f"in {path}, {name} is inline and not static; since C99 that makes no definition, so a "
            "call that the compiler does not inline, as at -O0, has nothing to link to"
        )
        guess = Hint.guess('make it "static inline", or declare it "extern inline" in one .c file')
    else:
        what = "a macro" if before_inline is None else "a static inline function"
        cause = (
            f"in {path}, {name} is {what}, so no library has it: {user} was compiled without "
            "that header, with one of another release, or with an #if around it off"
        )
        guess = Hint.guess(f"rebuild {user} here, with that header included", topic=REBUILD)
    return [Hint.cause(cause, topic="source"), guess]


def _search(
    files: FileSystem, paths: Iterable[str], name: str, pattern: re.Pattern[bytes]
) -> Iterator[tuple[str, re.Match[bytes]]]:
    for path in paths:
        with contextlib.suppress(FileError):
            text = files.read_head(path, _MAX_SOURCE_SIZE)
            if name.encode() in text and (match := pattern.search(text)):
                yield path, match


def _headers(files: FileSystem, top: str, name: str) -> Iterable[str]:
    """Return the C files that may define a name.

    Any plain word, such as swap, is in some installed header by chance. It counts only in the
    C library's own, which are for all.
    """
    is_plain = name.isalpha() and name.islower()
    if top == SYSTEM_HEADERS:
        paths = _definers(files, top).get(name.encode(), ())
        return [path for path in paths if not is_plain or _OF_THE_C_LIBRARY.search(path)]
    return () if is_plain and top.endswith("/include") else _walk(files, top, _C_FILES)


def _walk(files: FileSystem, top: str, endings: tuple[str, ...]) -> Iterator[str]:
    for folder, entries, inner in files.descend(top, _MAX_SOURCES):
        inner += (files.join(folder, n) for n in entries if "." not in n and n != "c++")
        yield from (files.join(folder, each) for each in entries if each.endswith(endings))


@cache_by_folder(4)  # installed headers are not edited
def _definers(files: FileSystem, top: str) -> dict[bytes, list[str]]:
    """Return the headers that have each macro and static inline function."""
    found: dict[bytes, list[str]] = {}
    for path in _walk(files, top, _C_FILES):
        with contextlib.suppress(FileError):
            text = files.read_head(path, _MAX_SOURCE_SIZE)
            for name in {*_MACRO.findall(text), *_INLINE.findall(text)}:
                found.setdefault(name, []).append(path)
    return found
