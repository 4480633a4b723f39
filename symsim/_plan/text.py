"""Plans a text: a Python script, an error message, a log, or a saved LD_DEBUG trace."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from symsim._evidence.glibc_trace import TraceReader, is_same_file_here
from symsim._evidence.logs import Failure, read_failures
from symsim._evidence.record import Recording
from symsim._formats.text import read_blocks
from symsim._model.errors import FileError
from symsim._plan.plan import Plan, Task
from symsim._plan.python.script import plan_script
from symsim._plan.recorded import plan_evidence
from symsim._plan.request import Request

_BLOCKS_OF_A_BUILD_LOG = 16  # of a megabyte each
_NO_FAILURE = (
    "shows no failure to load a library or to find a symbol, such as 'undefined symbol', "
    "'cannot open shared object file' or 'DLL load failed'; for a crash, use symsim run"
)


def task_for_text_file(request: Request, path: str) -> Task:
    """Return the task for a Python script, or else for a log."""
    if path.endswith((".py", ".pyw")):
        return Task(functools.partial(plan_script, path=path), request, path)
    with request.files.open(path) as stream:
        return task_for_text(request, stream, path, is_file=True)


def task_for_text(
    request: Request, stream: IO[Any], name: str, *, is_file: bool = False, is_live: bool = False
) -> Task:
    """Return the task for the failures that a text shows. Every text that we are given comes here.

    ``is_file`` means that the user named it, and may have taken it for a binary. ``is_live`` means
    that it is an error of this very process.
    """
    reader = TraceReader(is_same_file_here)
    kept = deque[str](maxlen=_BLOCKS_OF_A_BUILD_LOG)
    failures = read_failures(_divert_trace(read_blocks(stream, name), reader, kept))
    has_failed = any(each.message.weight == "sure" for each in failures)
    recording = Recording(
        processes=tuple(reader.finish()),
        ending="failure" if has_failed else "unknown",
        gaps=reader.gaps,
        error_output="".join(kept),
    )
    cause = f"not an ELF, PE or Mach-O file, and its text {_NO_FAILURE}" if is_file else _NO_FAILURE
    planner = functools.partial(
        _plan_text,
        recording=recording,
        failures=failures,
        is_live=is_live,
        refusal=FileError(name, cause, "unknown-format"),
    )
    return Task(planner, request, name)


def _plan_text(
    request: Request,
    recording: Recording,
    failures: Sequence[Failure],
    is_live: bool,
    refusal: FileError,
) -> Plan:
    plan = plan_evidence(request, recording, failures, is_live=is_live)
    if not plan.scenarios:
        raise refusal
    return plan


def _divert_trace(blocks: Iterable[str], reader: TraceReader, kept: deque[str]) -> Iterator[str]:
    """Give the loader's lines to a reader, and yield the rest of the text. Keep its end."""
    for block in blocks:
        kept.append(block)
        if ":\t" in block:
            yield "\n".join(line for line in block.split("\n") if not reader.feed(line))
        else:
            yield block
