"""Sorts the arguments of gcc or clang into what the driver acts on and what it passes along."""

from __future__ import annotations

import re
from collections.abc import Iterator

import attrs

from symsim._link.job import Command, Word
from symsim._link.line.command import take_value
from symsim._model.errors import SymsimError

SOURCE_NAME = re.compile(r"(?i)-|.+\.(?:c|cc|cp|cpp|cxx|c\+\+|i|ii|m|mm|s|sx|cu|f|for|f\d\d|asm)")

_FLAGS = frozenset(
    """
    -shared -static -static-pie -pie -no-pie -nopie -r -nostdlib -nodefaultlibs -nostartfiles
    -nolibc -nostdlib++ -static-libgcc -shared-libgcc -static-libstdc++ -static-libgfortran
    -pthread -pthreads -rdynamic -pg -p -m32 -m64 -mx32 -mdll -mwindows -municode -mthreads
    -fopenmp -fopenacc -coverage -fprofile-arcs -fprofile-generate -fprofile-instr-generate
    -static-libasan -static-libtsan -static-libubsan -static-liblsan -fsplit-stack -fgnu-tm
    """.split()  # noqa: SIM905
)
_SETTING = re.compile(
    r"--?(sysroot|target|fuse-ld|ld-path|stdlib|rtlib|specs|fopenmp|fprofile-\w+(?:-generate)?)=(.*)"
)
_SEPARATE_SETTINGS = {"--sysroot": "sysroot", "-target": "target", "-specs": "specs"}
_PASSED_ON = re.compile(r"-(?:[ouezT]|rpath)")
_HARMLESS_WITH_VALUE = frozenset(
    """
    -x -I -D -U -MF -MT -MQ -include -imacros -isystem -iquote -idirafter -isysroot -iprefix
    -Xclang -Xassembler -Xpreprocessor -mllvm --param -dumpdir -dumpbase -dumpbase-ext
    """.split()  # noqa: SIM905
)
_HARMLESS = re.compile(
    r"-(?:[OgWfmDIUMiQx].*|-?std=.*|-?pedantic.*|pipe|v|w|s|ansi|-param=.*|-?no-canonical-prefixes"
    r"|pass-exit-codes|nostdinc.*|save-temps.*|-verbose|-driver-mode=.*|-(?:start|end)-no-unused.*)"
)


@attrs.define
class DriverOptions:
    """The driver's view of a command. ``passed`` is for the linker, in order."""

    flags: set[str] = attrs.Factory(set)
    settings: dict[str, str] = attrs.Factory(dict)
    sanitizers: list[str] = attrs.Factory(list)
    tool_folders: list[str] = attrs.Factory(list)
    folders: list[Word] = attrs.Factory(list)
    passed: list[Word] = attrs.Factory(list)
    sources: list[str] = attrs.Factory(list)
    unknown: list[str] = attrs.Factory(list)

    def has(self, *flags: str) -> bool:
        return not self.flags.isdisjoint(flags)


def read_driver_options(command: Command) -> DriverOptions:
    """Sort a driver's arguments, or raise ``SymsimError`` if it would not link."""
    options, stream = DriverOptions(), iter(command.words)
    for word in stream:
        text = word.text
        if word.for_linker or text.startswith("-l"):
            options.passed.append(word)
        elif SOURCE_NAME.fullmatch(text) and not command.is_compiled:
            options.sources.append(text)
        elif not text.startswith("-"):
            options.passed.append(word)
        elif text in ("-c", "-S", "-E", "-fsyntax-only"):
            raise SymsimError(f"with {text} the command compiles a source file and links nothing")
        else:
            _read_option(options, word, stream)
    return options


def _read_option(options: DriverOptions, word: Word, stream: Iterator[Word]) -> None:
    text = word.text
    if (flag := "-" + text.lstrip("-")) in _FLAGS:
        options.flags -= {"-pie", "-no-pie", "-nopie"} if flag.endswith("pie") else set()
        options.flags.add(flag)
    elif match := _SETTING.fullmatch(text):
        options.settings[match[1]] = match[2]
        options.flags |= {f"-{match[1]}"} & _FLAGS
    elif text in _SEPARATE_SETTINGS:
        options.settings[_SEPARATE_SETTINGS[text]] = take_value(word, stream)
    elif text.startswith("-fsanitize="):
        options.sanitizers += text.partition("=")[2].split(",")
    elif text.startswith(
        ("-fsanitize-trap", "-fsanitize-undefined-trap", "-fno-sanitize-link-run")
    ):
        options.flags.add("-fsanitize-trap")  # clang may link no runtime
    elif text.startswith("-fno-sanitize="):
        off = text.partition("=")[2].split(",")
        options.sanitizers = [s for s in options.sanitizers if s not in off and "all" not in off]
    elif re.fullmatch(r"-ftree-parallelize-loops=(?!1$)\d+", text):
        options.flags.add("-fopenmp")  # for its runtime
    elif text.startswith("-L"):
        options.folders.append(word)
    elif text.startswith("-B"):
        options.tool_folders.append(text[2:] or take_value(word, stream))
    elif _PASSED_ON.fullmatch(text):
        options.passed += [word, Word(take_value(word, stream), word.source)]
    elif re.fullmatch(r"-[ouzT].+", text) and not re.match(r"-un(?:def|windlib)", text):
        options.passed += [Word(text[:2], word.source), Word(text[2:], word.source)]
    elif text in _HARMLESS_WITH_VALUE:
        take_value(word, stream)
    elif not _HARMLESS.fullmatch(text):
        options.unknown.append(text)
