"""Finds the failures in a text of any length, and what the lines around each say of its process.

The text goes by once, in blocks. Plain searches for substrings pick the few lines that are worth
reading, and only a bounded number of failures is kept.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._evidence.messages import Message, paths_in, read_message
from symsim._evidence.signs import WEIGHTS, Runtime, Weight, known_signs
from symsim._model.paths import enclosing_sites
from symsim._python.tracebacks import TraceFrame, is_source_line, read_frames

MAX_LINE = 4_000
_KEPT: dict[Weight, int] = {"sure": 24, "weak": 3, "unsure": 6}
_READ_IN_A_BLOCK = 6_000  # characters of each kind of line, from each end
_MAX_AROUND = 40_000  # characters on each side of a failure
_BEFORE, _AFTER = 200, 60  # lines around a failure
_NEAR = 12  # lines, within which a sign of a runtime counts
_MAX_PATHS = 200
_MAX_WRAPPED = 4
_NARROWEST = 40  # columns of a terminal
_ENDINGS = (".so", ".dylib", ".dll", ".pyd", ".node", ".exe")
_WITH_REASON = re.compile(r"\.(?:so[.\d]*+|node) ?: |\.dll|\.pyd")
_DANGLING = (" undefined", " symbol", " version", " by", " importing")
_DYLD_LINES = re.compile(r"\n.{0,60}?(Referenced from:.*)(?:\n.{0,60}?(Reason:.*))?")
_DIALOG = re.compile(
    r"entry\s+point\s+\S+\s+could\s+not\s+be\s+located\s+in\s+the\s+dynamic\s+link\s+library\s+"
)
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\a\x1b\n]*+(?:\a|\x1b\\)|\(B)")
_MARGIN = re.compile(r"^(?:[\s>│|]|E  |\d{4}-\d\d-\d\dT[\d:.]+Z)+")
_JSON_ESCAPES = {"\\n": "\n", "\\r": "", "\\t": " ", '\\"': '"', "\\\\": "\\", "\\/": "/"}


@attrs.frozen(kw_only=True)
class Failure:
    """A message in its surroundings.

    Attributes:
        message: What its line names.
        rejoined: Other readings of it, as part of a longer line that was wrapped.
        line: Its number in the text.
        runtime: Whose error it is, if anything shows that.
        paths: Whatever may be a path in the lines around it, the nearest first.
        frames: The Python traceback that led to it.
    """

    message: Message
    rejoined: tuple[Message, ...]
    line: int
    runtime: Runtime | None
    paths: tuple[str, ...]
    frames: tuple[TraceFrame, ...]


@attrs.frozen
class _Excerpt:
    line: int
    before: Sequence[str]
    text: str
    after: Sequence[str]


def read_failures(blocks: Iterable[str]) -> list[Failure]:
    """Return the distinct failures of a text, the weightiest and then the latest first."""
    kept: dict[Weight, dict[Message, _Excerpt]] = {weight: {} for weight in _KEPT}
    first = 1
    for before, lines, after in _with_neighbours(map(_split_lines, blocks)):
        whole = [*before, *lines, *after]
        for number in _worth_reading(lines):
            at = len(before) + number
            if (message := _read_at(whole, at)) and not _is_idle(message, whole, at):
                around = whole[max(at - _BEFORE, 0) : at], whole[at + 1 : at + 1 + _AFTER]
                excerpts = kept[message.weight]
                excerpts.setdefault(
                    message, _Excerpt(first + number, around[0], whole[at], around[1])
                )
                if len(excerpts) > _KEPT[message.weight]:  # the first and the last matter most
                    del excerpts[list(excerpts)[len(excerpts) // 3]]
        first += len(lines)
    return [
        _in_context(message, excerpt)
        for excerpts in kept.values()
        for message, excerpt in reversed(excerpts.items())
    ]


def _split_lines(block: str) -> list[str]:
    """Return the lines without colours, and with what a web page or a JSON log has escaped."""
    block = _ESCAPE.sub("", block) if "\x1b" in block else block
    block = block.replace("\xa0", " ").replace("\ufeff", "").removesuffix("\n")
    if "Referenced from:" in block:  # dyld's message goes on for some lines; one names the importer
        block = _DYLD_LINES.sub(r" \1 \2", block)
    if "located" in block:  # Windows shows this in a narrow box, and people copy its lines
        block = _DIALOG.sub(lambda match: re.sub(r"\s+", " ", match[0]), block)
    lines = block.split("\n")
    if '"' in block and "\\" in block:
        lines = [part for line in lines for part in _unescape(line)]
    if max(map(len, lines)) > MAX_LINE:
        lines = [part for line in lines for part in _cut(line)]
    return lines


def _unescape(line: str) -> list[str]:
    if not line.startswith(('{"', '  "', '    "')) or "\\" not in line:
        return [line]
    return re.sub(r"\\.", lambda match: _JSON_ESCAPES.get(match[0], match[0]), line).split("\n")


def _cut(line: str) -> list[str]:
    """Cut a long line into pieces that overlap, so that a message is whole in one of them."""
    starts = range(0, max(len(line) - MAX_LINE // 4, 1), MAX_LINE * 3 // 4)
    return [line[start : start + MAX_LINE] for start in starts]


def _with_neighbours(
    blocks: Iterable[list[str]],
) -> Iterator[tuple[list[str], list[str], list[str]]]:
    before: list[str] = []
    for lines, following in itertools.pairwise(itertools.chain(blocks, [[]])):
        yield before, lines, following[:_AFTER]
        before = [*before, *lines[-_BEFORE:]][-_BEFORE:]


def _worth_reading(lines: Sequence[str]) -> list[int]:
    """Return the numbers of the lines that may be failures.

    Each kind has its own bound, so that a flood of harmless lines cannot crowd out another.
    """
    signs = known_signs()
    text = "\n".join(lines).lower()
    lowered = dict(enumerate(text.split("\n")))
    anchors = {phrase.anchor for phrase in signs.phrases if phrase.weight != "none"}
    kinds = [_holding(lowered, [anchor]) for anchor in anchors if anchor in text]
    named = _holding(lowered, [ending for ending in _ENDINGS if ending in text])
    text = "\n".join(named.values())
    words = (word.strip() for word in (*signs.failure_words, *signs.translated_words, "n't"))
    kinds += [_holding(named, [word]) for word in words if word in text]
    kinds.append({number: line for number, line in named.items() if _WITH_REASON.search(line)})
    chosen: set[int] = set()
    for kind in kinds:
        distinct = sorted({line: number for number, line in reversed(kind.items())}.values())
        for numbers in (distinct, distinct[::-1]):
            chosen.update(numbers[: _fitting(map(kind.__getitem__, numbers), _READ_IN_A_BLOCK)])
    return sorted(chosen)


def _fitting(lines: Iterable[str], size: int) -> int:
    """Return how many of the first lines have no more than some characters in all."""
    totals = itertools.accumulate(map(len, lines))
    return sum(1 for _ in itertools.takewhile(size.__ge__, totals))


def _holding(lines: dict[int, str], texts: Sequence[str]) -> dict[int, str]:
    return {number: line for text in texts for number, line in lines.items() if text in line}


def _read_at(lines: Sequence[str], at: int) -> Message | None:
    """Read a line. One that ends before its reason does is read together with the next."""
    line = lines[at].rstrip()
    if is_source_line(line, lines[at - 1] if at else ""):
        return None
    message = read_message(line)
    is_open = line.endswith(":") or (message and not message.symbol and line.endswith(_DANGLING))
    if is_open and at + 1 < len(lines) and (message is None or message.weight != "weak"):
        longer = read_message(f"{line} {_MARGIN.sub('', lines[at + 1])}")
        if longer and (message or longer.weight == "sure"):
            return longer
    return message


def _is_idle(message: Message, lines: Sequence[str], at: int) -> bool:
    """Tell an ordinary exception, which names no file and was not raised by an import."""
    if message.weight != "unsure" or not message.is_vague or message.asks == "crash":
        return False
    frames = read_frames(lines[max(at - 3 * _NEAR, 0) : at], ())
    return not any(frame.is_import and enclosing_sites(frame.path) for frame in frames)


def _in_context(message: Message, excerpt: _Excerpt) -> Failure:
    before = excerpt.before[::-1][: _fitting(reversed(excerpt.before), _MAX_AROUND)]
    after = excerpt.after[: _fitting(excerpt.after, _MAX_AROUND // 4)]
    pairs = itertools.zip_longest(before, after, fillvalue="")
    nearest = [excerpt.text, *itertools.chain.from_iterable(pairs)]
    paths = itertools.chain.from_iterable(map(paths_in, nearest))
    runtimes = (
        runtime
        for line in nearest[: 2 * _NEAR + 1]
        for runtime in known_signs().runtimes[::-1]  # Python's signs are the least distinct
        if runtime.signs.search(line)
    )
    rejoined = filter(None, map(read_message, _unwrapped(excerpt)))
    return Failure(
        message=message,
        rejoined=tuple(
            each
            for each in dict.fromkeys(rejoined)
            if each != message and WEIGHTS.index(each.weight) <= WEIGHTS.index(message.weight)
        ),
        line=excerpt.line,
        runtime=next(runtimes, None),
        paths=tuple(dict.fromkeys(itertools.islice(paths, _MAX_PATHS))),
        frames=read_frames([*reversed(before), excerpt.text], after),
    )


def _unwrapped(excerpt: _Excerpt) -> Iterator[str]:
    """Yield the line joined to the neighbours that are long enough to have been wrapped.

    A terminal breaks a line anywhere, and an editor at a space.
    """
    lines = [excerpt.text]
    for line in reversed(excerpt.before[-_MAX_WRAPPED:]):
        if len(line) < _NARROWEST or len(line) < len(lines[0]) - _NARROWEST // 2:
            break
        lines.insert(0, line)
    for line in excerpt.after[:_MAX_WRAPPED]:
        if len(lines[-1]) < _NARROWEST or not line.strip():
            break
        lines.append(line)
    if lines[1:]:
        yield "".join(lines)[:MAX_LINE]
        yield " ".join(_MARGIN.sub("", line).rstrip() for line in lines)[:MAX_LINE]
