"""Reads the arguments of link.exe and lld-link, and the directives that objects carry."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from symsim._link.job import Folder, Input, Job, Root, Word
from symsim._link.line.driver_options import SOURCE_NAME, DriverOptions
from symsim._link.line.toolchain import machine_of
from symsim._link.paths import Paths
from symsim._model.errors import SymsimError
from symsim._model.paths import base_name

_OPTION = re.compile(r"[-/]([A-Za-z?][\w-]*)(?::(.*))?", re.S)
_HARMLESS = re.compile(
    r"align|allow(?:bind|isolation)|appcontainer|assembly\w+|base|brepro|cetcompat|cgthreads|clr\w*"
    r"|debug\w*|delay|delayload|dependentloadflag|disallowlib|driver|dynamicbase|editandcontinue"
    r"|emit\w+|error\w+|fastfail|filealign|fixed|functionpadmin|guard\w*|heap|highentropyva|idlout"
    r"|ignore\w*|ilk|implib|incremental|integritycheck|largeaddressaware|linkrepro\w*|lld\w+|ltcg\w*"
    r"|manifest\w*|map\w*|merge|natvis|no(?:logo|exp|implib)|nxcompat|opt|order|pdb\w*|profile"
    r"|release|safeseh|section|stack|stub|swaprun|threads|throwingnew|time\w*|tlb\w+|tsaware"
    r"|verbose|version|winmd\w*|wx|color-diagnostics|demangle|aligncomm|inferasanlibs"
)


def read_msvc_options(job: Job, words: Iterable[Word], paths: Paths) -> None:
    """Add the arguments of a Windows linker to a job."""
    for word in words:
        match = _OPTION.fullmatch(word.text)
        if match and not paths.files.is_file(word.text):
            if not apply_option(job, match[1].lower(), match[2], word):
                job.note_unknown_option(word.text)
        elif word.text.startswith("-"):
            job.note_unknown_option(word.text)
        elif SOURCE_NAME.fullmatch(word.text):
            job.sources.append(word.text)
        elif word.text:
            job.inputs.append(Input(name=word.text, word=word))


def read_directives(words: Iterable[str], owner: str) -> Job:
    """Return what the ``.drectve`` section of an object adds to the job."""
    added = Job()
    for text in words:
        if match := _OPTION.fullmatch(text):
            apply_option(added, match[1].lower(), match[2], Word(text, owner, implicit=True))
    return added


def library_key(name: str) -> str:
    """Return the form in which two spellings of a library's name are equal."""
    return base_name(name).lower().removesuffix(".lib")


def apply_option(job: Job, name: str, value: str | None, word: Word) -> bool:
    """Apply one option, and tell whether it is understood."""
    text = value or ""
    match name:
        case "out":
            job.output = text
        case "dll":
            job.kind = "library"
        case "lib":
            raise SymsimError("with /LIB the command makes an archive and links nothing")
        case "libpath":
            job.folders.append(Folder(text, "/LIBPATH"))
        case "defaultlib":
            file = text if "." in base_name(text) else f"{text}.lib"
            owner = word.source if word.implicit else None
            job.default_libraries.append(Input(name=file, word=word, named_by=owner))
        case "nodefaultlib" if value:
            job.barred_libraries.update(map(library_key, re.split("[;,]", text)))
        case "nodefaultlib":
            job.no_default_libraries = True
        case "wholearchive":
            job.whole_archives.add(library_key(text) if value else "*")
            job.inputs += [Input(name=text, word=word, whole=True)] if value else []
        case "def":
            job.def_file = text
        case "export":
            job.exports.append(text)
        case "include":
            job.roots.append(Root(text, f"/INCLUDE:{text}", required=True))
        case "entry":
            job.entry = text
        case "noentry":
            job.no_entry = True
        case "subsystem":
            job.subsystem = text.partition(",")[0].lower()
        case "machine":
            job.machine = machine_of(text)
        case "alternatename":
            job.alternates[text.partition("=")[0]] = text.partition("=")[2]
        case "failifmismatch":
            job.agreements.append(text)
        case "force" | "forcemultiple" | "forceunresolved":
            which = text.lower() or name.removeprefix("force")
            job.allow_duplicates |= which in ("", "multiple")
            job.allow_undefined = job.allow_undefined or which in ("", "unresolved")
        case _:
            return bool(_HARMLESS.fullmatch(name))
    return True


def words_from_cl(words: Sequence[Word]) -> Iterator[Word]:
    """Yield what cl.exe or clang-cl passes to the linker."""
    for number, word in enumerate(words):
        option = word.text[1:] if word.text[:1] in "-/" else None
        if option == "link":
            yield from words[number + 1 :]
            return
        if option == "c":
            raise SymsimError("with /c the command compiles a source file and links nothing")
        if option in ("LD", "LDd"):
            yield Word("/dll", implicit=True)
        elif option and option.startswith("Fe"):
            yield Word(f"/out:{option[2:].lstrip(':')}", implicit=True)
        elif option is None or re.fullmatch(
            r"(?i)(?!F[a-z]).*\.(?:obj|o|lib|res|c|cc|cpp)", option
        ):
            yield word
        if word.text.lower().endswith(".def") and option is None:
            yield Word(f"/def:{word.text}", implicit=True)


def words_from_clang(options: DriverOptions) -> Iterator[Word]:
    """Yield what clang passes to the linker for an MSVC target."""
    if not options.has("-nostdlib", "-nostartfiles"):
        yield from (Word(f"/defaultlib:{name}", implicit=True) for name in ("libcmt", "oldnames"))
    yield from [Word("/dll", implicit=True)] if options.has("-shared") else []
    yield from (Word(f"/libpath:{word.text[2:]}") for word in options.folders)
    yield from map(Word, options.sources)
    stream = iter(options.passed)
    for word in stream:
        if word.for_linker or not word.text.startswith(("-l", "-o")):
            yield word
        elif word.text == "-o":
            yield Word(f"/out:{next(stream).text}")
        else:
            yield Word(word.text[2:].removesuffix(".lib") + ".lib")
