"""Reads the libraries, symbols, versions and paths out of one line of an error.

Every runtime wraps the loader's words in its own, and the C library and Windows translate theirs.
The names survive all that, and so does the shape of ``dlerror``'s text: ``LIBRARY: reason``. So a
line is read by those, and the phrases of signs.toml only add to them. Nothing here reads a file.
"""

from __future__ import annotations

import bisect
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._evidence.signs import (
    WEIGHTS,
    Asking,
    Framework,
    Interface,
    Phrase,
    Weight,
    known_signs,
)
from symsim._model.library_names import is_library_name, is_windows_name
from symsim._model.paths import base_name, has_folder
from symsim._model.secrets import redact

_MAX_NAMES = 12
_MAX_SPACES_IN_PATH = 4
_QUOTES = "'\"`‘’“”„«»「」"  # noqa: RUF001
# A run of what a path may hold. Chinese, Japanese and Korean put no space around a name, so their
# letters count only in a path that has a folder.
_STOPS = rf"\s\0:,;=|()\[\]{{}}<>│，。、：（）{_QUOTES}"  # noqa: RUF001
_WORD = re.compile(rf"(?:(?<![A-Za-z0-9])[A-Za-z]:(?=[\\/]))?[^{_STOPS}]+")
_UNSPACED = re.compile("[\u2e80-\ud7ff]+")
_PATH_START = re.compile(rf"(?<![^{_STOPS}])(?:[A-Za-z]:[\\/]|\.{{0,2}}/|~/)")
_NO_PATH = re.compile(rf"[{_QUOTES}]|: ")
_NOT = re.compile("n['’]t ")  # noqa: RUF001
_ALL_IS_WELL = re.compile(r" (?:no|0|without) (?:error|fail|missing|undefined|unresolved)\w*")
_IDENTIFIER = re.compile(r"[A-Za-z_?][\w?@$]{2,}", re.ASCII)
_OF_DYLD = re.compile(r"\.dylib\b|Referenced from:|\bdlopen\(\S+, 0x|mach-o")
_OF_WINDOWS = re.compile(r"DLL load failed|\[WinError \d")
_OF_MUSL = re.compile(r"Error relocating |Error loading shared library ")
_REASON = re.compile(r" ?[:：] +[^\s/]")  # noqa: RUF001
# dlerror ends with strerror: a sentence, a colon and another sentence, in any language.
_SENTENCE = r"(?:[^\s:/]++ [^\s:/]++ |[^\0-\x7f]{4})[^:/]*+"
_ERRNO = re.compile(rf": {_SENTENCE}: (?![a-z\d]){_SENTENCE}")


@attrs.frozen(kw_only=True)
class Message:
    """What one line names. Paths are as it spells them.

    Attributes:
        said: The line.
        weight: How sure it is that this is a failure; signs.toml has the values.
        blamed: The library that the loader's reason is about, under each name that it may have.
        libraries: All the libraries that it names.
        paths: Whatever may be a path, with each way to read one that has spaces.
        plug_ins: The names of a file that was found, and did not load.
        importer: The file that asks for what is lacking.
        module: The Python module that did not import.
        registered: The name that was entered twice in a registry.
        was_found: True if the loader did find the file.
        words: Its identifiers. In a language that we do not know, one may be a symbol.
        asks: How the library or symbol was asked for, if that is known.
        notes: What else it may mean, if it cannot be reproduced.
        causes, cures: What its words alone show to be wrong, and what to do about that.
        own_path: The option that says where its runtime searches, in place of the loader.
        lacking: The runtime that says this when it lacks a file of its own.
    """

    said: str = attrs.field(eq=False)
    weight: Weight
    blamed: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    paths: tuple[str, ...] = attrs.field(default=(), eq=False)
    plug_ins: tuple[str, ...] = ()
    symbol: str | None = None
    version: str | None = None
    importer: str | None = None
    program: str | None = None
    module: str | None = None
    registered: str | None = None
    was_found: bool = False
    words: frozenset[str] = attrs.field(default=frozenset(), eq=False)
    asks: Asking | None = None
    notes: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()
    cures: tuple[str, ...] = ()
    own_path: str | None = None
    lacking: str | None = None
    framework: Framework | None = None
    interface: Interface | None = None

    @property
    def is_vague(self) -> bool:
        """Whether it names nothing, so that only the lines around it tell what failed."""
        subjects = (self.names, self.symbol, self.module, self.program, self.interface)
        return not (any(subjects) or self.registered)

    @property
    def is_of_macos(self) -> bool:
        return _OF_DYLD.search(self.said) is not None

    @property
    def is_of_windows(self) -> bool:
        return _OF_WINDOWS.search(self.said) is not None

    @property
    def is_of_musl(self) -> bool:
        return _OF_MUSL.search(self.said) is not None

    @property
    def names(self) -> tuple[str, ...]:
        """The file names of the libraries that it is most likely about."""
        return tuple(dict.fromkeys(map(base_name, self.blamed or self.plug_ins or self.libraries)))


def read_message(line: str) -> Message | None:
    """Return what a line names; None if nothing suggests that it is a failure of a load."""
    line = redact(line)  # a part of a password could pass for a name
    signs, lowered = known_signs(), line.lower()
    matches = [
        (phrase, match)
        for phrase in signs.phrases
        if phrase.anchor in lowered and (match := phrase.pattern.search(line))
    ]
    phrases, named = [phrase for phrase, _ in matches], _named_by(matches)
    found = [(name, end) for name, _, end in _words_of(line) if _is_binary(name)]
    with_reason = [(name, end) for name, end in found if _REASON.match(line, end)]
    weights = [phrase.weight for phrase in phrases]
    weight = min([*weights, _weigh(line, found, with_reason)], key=WEIGHTS.index)
    if weight == "none":
        return None
    # dyld's list of the paths that it tried names no further library.
    last = line.find(" tried: ") if " tried: " in line else len(line)
    libraries = [name for name, end in found if is_library_name(name) and end <= last]
    blamed = named["library"] or [name for name, _ in with_reason[-1:]]
    if not named["program"]:
        named["program"] = _speakers(line, blamed) or [
            n for n, _ in found if not is_library_name(n)
        ]
    frameworks, interfaces = ({p.framework for p in phrases}, {p.interface for p in phrases})
    single = ("symbol", "version", "importer", "program", "module")
    symbol, version, importer, program, module = (next(iter(named[key]), None) for key in single)
    return Message(
        said=line.strip(),
        weight=weight,
        blamed=_distinct(blamed),
        libraries=_distinct([*libraries, *blamed]),
        paths=tuple(paths_in(line)),
        plug_ins=_distinct(named["plug_in"]),
        symbol=symbol,
        version=version,
        importer=importer,
        program=program,
        module=module,
        registered=next(iter(named["registered"]), None),
        was_found=any(phrase.was_found for phrase in phrases),
        words=frozenset(_IDENTIFIER.findall(line)),
        asks=next((phrase.asks for phrase in phrases if phrase.asks), None),
        notes=tuple(phrase.note for phrase in phrases if phrase.note),
        causes=tuple(m.expand(phrase.cause) for phrase, m in matches if phrase.cause),
        cures=tuple(m.expand(phrase.cure) for phrase, m in matches if phrase.cure),
        own_path=next((phrase.own_path for phrase in phrases if phrase.own_path), None),
        lacking=next((phrase.lacking for phrase in phrases if phrase.lacking), None),
        framework=next((each for each in signs.frameworks if each.name in frameworks), None),
        interface=next((each for each in signs.interfaces if each.name in interfaces), None),
    )


def paths_in(line: str) -> Iterator[str]:
    """Yield what may be paths. A word is also joined to those before it, for a path with spaces."""
    if not has_folder(line):
        return
    line = redact(line)
    starts = [match.start() for match in _PATH_START.finditer(line)]
    for word, start, end in _words_of(line):
        if has_folder(word) or _is_binary(word):
            count = bisect.bisect_right(starts, start)
            earlier = starts[max(count - 2, 0) : count]
            earlier = [] if start in earlier else earlier
            for longer in (line[at:end] for at in earlier):
                if longer.count(" ") <= _MAX_SPACES_IN_PATH and not _NO_PATH.search(longer):
                    yield longer
        if has_folder(word):
            yield word


def _words_of(line: str) -> Iterator[tuple[str, int, int]]:
    """Yield each word with its start and its end, without a full stop."""
    for match in _WORD.finditer(line):
        word = match[0].rstrip(".!?")
        if word.isascii():
            yield word, match.start(), match.start() + len(word)
            continue
        _, slash, last = word.replace("\\", "/").rpartition("/")
        for part in filter(None, _UNSPACED.split(last)):
            end = match.start() + word.rindex(part) + len(part)
            path = word[: end - match.start()] if slash else part
            yield path, end - len(path), end


def _is_binary(word: str) -> bool:
    name = base_name(word)
    return name[:1] not in ".-*" and (is_library_name(name) or is_windows_name(name))


def _named_by(matches: Iterable[tuple[Phrase, re.Match[str]]]) -> dict[str, list[str]]:
    """Return the groups of some phrases by name, with short names spelled out as files."""
    named = defaultdict[str, list[str]](list)
    for phrase, match in matches:
        for key, name in match.groupdict().items():
            if name and phrase.files and key in ("library", "plug_in") and not _is_binary(name):
                short = name.lower() if phrase.framework else name
                named[key] += [pattern.format(short) for pattern in phrase.files]
            elif name and key == "symbol":
                named[key].append(_respelled(name, phrase.spelling))
            elif name:
                named[key].append(name)
    return named


def _respelled(name: str, substitutions: Iterable[tuple[str, str]]) -> str:
    for old, new in substitutions:
        name = re.sub(old, new, name)
    return name


def _weigh(
    line: str, found: Sequence[tuple[str, int]], with_reason: Sequence[tuple[str, int]]
) -> Weight:
    """Tell a failure by its shape and its plain words, leaving out names and options."""
    if not found:
        return "none"
    plain = (word for word, _, _ in _words_of(_NOT.sub(" cannot ", line)) if word[:1] != "-")
    words = [word for word in plain if not (has_folder(word) or _is_binary(word))]
    prose = " ".join(["", *words, *_UNSPACED.findall(line), ""]).lower()
    prose = _ALL_IS_WELL.sub(" ", prose)
    failure, loading, translated = _word_patterns()
    reasons = [end for name, end in with_reason if is_library_name(name)]
    is_windows = any("\\" in name or name.lower().endswith((".dll", ".pyd")) for name, _ in found)
    if failure.search(prose) and (reasons or loading.search(prose)):
        return "sure"
    if translated.search(prose) and (reasons or is_windows):
        return "sure"
    if any(_ERRNO.match(line, end) for end in reasons):
        return "sure"
    return "unsure" if reasons or is_windows else "none"


@functools.cache
def _word_patterns() -> list[re.Pattern[str]]:
    signs = known_signs()
    lists = (signs.failure_words, signs.loading_words, signs.translated_words)
    return [re.compile("|".join(map(re.escape, words))) for words in lists]


def _speakers(line: str, blamed: Sequence[str]) -> list[str]:
    """Return the program of ``PROGRAM: LIBRARY: reason``, as the loader writes it at start-up."""
    before, _, after = line.partition(f": {blamed[0]}: ") if blamed else ("", "", "")
    words = before.split()[-1:] if "(required by " in after else []
    return [word for word in words if not word.endswith(("Error", "Exception", "error"))]


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))[:_MAX_NAMES]
