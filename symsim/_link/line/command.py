"""Turns what the user gives into a ``Command``: one program, and its arguments in full."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence

from symsim._formats.response_file import split_gnu, split_windows
from symsim._formats.text import decode_text
from symsim._fs.system import System, files_of, vary
from symsim._link.job import Command, Tool, Word
from symsim._link.line.shell import (
    Invocation,
    find_invocation,
    is_from_windows,
    is_link_word,
    program_name,
    split_line,
)
from symsim._link.paths import Paths
from symsim._model.errors import FileError, SymsimError

MAX_RESPONSE_DEPTH = 64
MAX_RESPONSE_FILES = 2000  # as in libiberty's expandargv
MAX_WORDS = 2_000_000

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# The long spellings of the options of gcc and clang that take a value.
_LONG_DRIVER_OPTIONS = {
    "--for-linker": "-Xlinker",
    "--library-directory": "-L",
    "--output": "-o",
    "--prefix": "-B",
    "--force-link": "-u",
    "--entry": "-e",
    "--language": "-x",
    "--specs": "-specs",
    "--include": "-include",
    "--include-directory": "-I",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
}
_MSVC_WORD = re.compile(r"(?i)[-/](?:out:|libpath:|dll$|nologo$|machine:|entry:)")


def read_command(args: str | Sequence[str], system: System) -> Command:
    """Read a command, given as one line of a log or as words, or raise ``SymsimError``."""
    text = args if isinstance(args, str) else " ".join(args)
    if "\0" in text:
        raise SymsimError("the command holds a zero byte")
    is_line = isinstance(args, str) or (len(args) == 1 and not text.startswith("@"))
    invocation = find_invocation(split_line(text) if is_line else args)
    assumptions: list[str] = []
    program, tool, arguments = _identify(invocation, assumptions)
    from_windows = is_from_windows(text) or program.lower().endswith(".exe")
    from_windows |= program_name(program) in ("link", "cl")
    system = _enter(system, invocation, from_windows, assumptions)
    reader = _ResponseReader(Paths(system, from_windows=from_windows), tool, program)
    words = list(reader.expand(map(Word, arguments)))
    if tool in ("gcc", "clang"):
        words = list(reader.expand(_split_driver_words(words)))
    return Command(
        program=program,
        tool=tool,
        words=tuple(words if tool in ("cl", "link") else _join_values(words)),
        system=system,
        from_windows=from_windows,
        unreadable=tuple(reader.unreadable),
        assumptions=tuple(assumptions),
    )


def _identify(invocation: Invocation, assumptions: list[str]) -> tuple[str, Tool, Sequence[str]]:
    """Return the program, its kind and its arguments. Guess the kind of an unknown program."""
    program, arguments = invocation.program, invocation.arguments
    if invocation.tool:
        return program, invocation.tool, arguments
    if program.startswith("-") or is_link_word(program) or _MSVC_WORD.match(program):
        program, arguments = "", (program, *arguments)
    if program_name(program) in ("ar", "lib", "llvm-ar", "llvm-lib", "ranlib"):
        raise SymsimError(f"{program} makes an archive and links nothing")
    if not any(map(is_link_word, arguments)):
        raise SymsimError(
            f"{invocation.program}: not a link command; "
            "give a gcc, g++, clang, ld, link.exe or lld-link command"
        )
    model = "g++" if re.search(r"\+\+|cxx", program) else "gcc"
    is_msvc = any(map(_MSVC_WORD.match, arguments))
    model = "link.exe" if is_msvc else model
    what = program or "the command, which names no program,"
    assumptions.append(f"{what} works as {model} does, and adds no options")
    return model, "link" if is_msvc else "gcc", arguments


def _enter(
    system: System, invocation: Invocation, from_windows: bool, assumptions: list[str]
) -> System:
    """Apply the ``cd`` and the variables that come before the program."""
    for folder in invocation.folders:
        path = Paths(system, from_windows=from_windows).locate(folder)
        if files_of(system).is_folder(path):
            system = vary(system, cwd=path)
        else:
            assumptions.append(
                f"there is no folder {folder}, so relative paths start at {system.cwd}"
            )
    return vary(system, env={**system.env, **dict(invocation.variables)})


class _ResponseReader:
    """Replaces each ``@file`` by its words. Every tool seeks a nested one from the same folder."""

    def __init__(self, paths: Paths, tool: Tool, program: str) -> None:
        self._paths, self._tool, self._name = paths, tool, program_name(program)
        self._files = self._words = 0
        self.unreadable: list[FileError] = []

    def expand(self, words: Iterable[Word], chain: tuple[str, ...] = ()) -> Iterator[Word]:
        for word in words:
            # Apple's @rpath and its like are no files.
            if not re.fullmatch(r"@(?!rpath|loader_path|executable_path).+", word.text, re.S):
                yield word
                continue
            path = self._paths.locate(word.text[1:])
            real_path = self._paths.files.real_path(path)
            if real_path in chain:
                through = "" if real_path == chain[-1] else f", through {chain[-1]}"
                raise FileError(path, f"the response file includes itself{through}")
            inner = [Word(text, path, word.for_linker) for text in self._read(path, len(chain))]
            yield from self.expand(inner, (*chain, real_path))

    def _read(self, path: str, depth: int) -> list[str]:
        try:
            data = self._paths.files.read_bytes(path)
        except FileError as error:
            raise FileError(path, f"cannot read the response file: {error.cause}") from None
        text = decode_text(data, path)
        words = split_windows(text) if self._tool in ("cl", "link") else split_gnu(text)
        self._files, self._words = self._files + 1, self._words + len(words)
        too_many = self._files > MAX_RESPONSE_FILES or self._words > MAX_WORDS
        if too_many or depth >= MAX_RESPONSE_DEPTH:
            raise FileError(path, "the response files are too many, too long or nested too deep")
        self._check_encoding(path, data)
        return words

    def _check_encoding(self, path: str, data: bytes) -> None:
        """LLVM's tools heed a byte order mark. GNU's know only plain bytes."""
        is_marked, is_wide = data.startswith(_BYTE_ORDER_MARKS), b"\0" in data.rstrip(b"\0")
        is_gnu = self._tool == "gcc" or (self._tool == "ld" and "lld" not in self._name)
        if is_gnu and (is_marked or is_wide):
            form = "is UTF-16" if is_wide else "starts with a byte order mark"
        elif is_wide and not is_marked and self._name not in ("link", "cl"):
            form = "is UTF-16 with no byte order mark"
        else:
            return
        self.unreadable.append(FileError(path, f"it {form}, which {self._name} cannot read"))


def _split_driver_words(words: Iterable[Word]) -> Iterator[Word]:
    """Unpack ``-Wl,`` and ``-Xlinker``, and give long options their short spelling."""
    stream = iter(words)
    for word in stream:
        name, equals, value = word.text.partition("=")
        if word.for_linker:
            yield word
        elif word.text.startswith("-Wl,"):
            yield from (Word(text, word.source, True) for text in word.text[4:].split(",") if text)
        elif word.text == "-Xlinker":
            yield Word(take_value(word, stream), word.source, True)
        elif name in _LONG_DRIVER_OPTIONS:
            short = (_LONG_DRIVER_OPTIONS[name], value if equals else take_value(word, stream))
            yield from _split_driver_words(Word(text, word.source) for text in short)
        else:
            yield word


def _join_values(words: Iterable[Word]) -> Iterator[Word]:
    """Make one word of ``-l name`` and of ``-L folder``, so that a fix can move it."""
    stream = iter(words)
    for word in stream:
        if word.text in ("-l", "-L"):
            yield Word(word.text + take_value(word, stream), word.source, word.for_linker)
        elif word.text:
            yield word


def take_value(option: Word, stream: Iterator[Word]) -> str:
    """Return the word after an option, or raise ``SymsimError``."""
    value = next(stream, None)
    if value is None:
        raise SymsimError(f"the command ends after {option.text}, which needs a value")
    return value.text
