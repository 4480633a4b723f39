"""Reads the frames of a Python traceback, as Python, IPython, pytest and rich print them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import attrs

_START = "Traceback (most recent call last)"
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
# How IPython, rich and pytest mark the source that they quote.
_QUOTED_SOURCE = re.compile(
    r"(?:-*> | {2,6})\d{1,6} |│ +(?:❱ +)?\d{1,6} |[> ] {3,}+(?:raise|except) "
)
_FRAME = re.compile(
    r"""File "(?P<a>[^"]{1,1000})", line (?P<at>\d{1,9})(?:, in (?P<function>\S+))?"""
    r"|(?<!\S)(?P<b>\S{1,1000}\.py):(?P<bt>\d{1,9})(?:[,:]? in (?P<other>\S+)|:|\s*$)"
)


@attrs.frozen(kw_only=True)
class TraceFrame:
    """One line of a traceback. ``is_import`` means that it is at the top level of its file."""

    path: str
    line: int
    is_import: bool


def read_frames(before: Sequence[str], after: Sequence[str]) -> tuple[TraceFrame, ...]:
    """Return the frames that led to an error, the outermost first, from the lines around it.

    A traceback starts at the frame that caught the error. If that one raised another, the frames
    above it come afterwards.
    """
    starts = [number for number, line in enumerate(before) if _START in line]
    own = before[starts[-1] :] if starts else before
    is_chained = any(words in line for line in after[:4] for words in _CHAINED)
    return tuple(dict.fromkeys(_frames_in([*(after if is_chained else ()), *own])))


def is_source_line(line: str, previous: str) -> bool:
    """Tell a line of code that a traceback quotes. What it says of an error has not happened."""
    is_below_frame = line.startswith("    ") and previous.lstrip().startswith('File "')
    return is_below_frame or _QUOTED_SOURCE.match(line) is not None


def _frames_in(lines: Iterable[str]) -> Iterable[TraceFrame]:
    for line in lines:
        match = _FRAME.search(line) if ".py" in line or 'File "' in line else None
        if match and not (path := match["a"] or match["b"]).startswith("<"):
            function = match["function"] or match["other"]
            number = int(match["at"] or match["bt"])
            yield TraceFrame(path=path, line=number, is_import=function in (None, "<module>"))
