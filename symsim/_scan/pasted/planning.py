"""Turns a text into a job."""

from __future__ import annotations

from typing import IO, Any

from symsim._evidence.glibc_trace import TraceReader, is_same_file_here
from symsim._evidence.logs import read_failures
from symsim._evidence.record import Recording
from symsim._formats.text import read_blocks
from symsim._fs.system import files_of
from symsim._scan.jobs import Job, Request
from symsim._scan.pasted.job import FailuresJob
from symsim._scan.pasted.script import ScriptJob
from symsim._scan.pasted.trace import TraceJob, divert_trace


def plan_text(stream: IO[Any], name: str, request: Request, *, is_file: bool = False) -> Job:
    """Return the job for the failures that a text shows. Every text that we are given comes here.

    ``is_file`` means that the user named it, and may have taken it for a binary.
    """
    reader = TraceReader(is_same_file_here)
    blocks = divert_trace(read_blocks(stream, name), reader)
    messages = FailuresJob(
        path=name,
        settings=request.settings,
        request=request,
        failures=tuple(read_failures(blocks)),
        is_file=is_file,
    )
    recording = Recording(processes=tuple(reader.finish()), gaps=reader.gaps)
    if not recording.processes:
        return messages
    return TraceJob(path=name, settings=request.settings, recording=recording, messages=messages)


def plan_text_file(path: str, request: Request) -> Job:
    """Return the job for a Python script, or else for a log."""
    if path.endswith((".py", ".pyw")):
        return ScriptJob(path=path, settings=request.settings, request=request)
    with files_of(request.system).open(path) as stream:
        return plan_text(stream, path, request, is_file=True)
