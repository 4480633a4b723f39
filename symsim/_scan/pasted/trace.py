"""A saved LD_DEBUG log, which may have the program's own output between the loader's lines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._diagnose.subject import Subject
from symsim._evidence.glibc_trace import TraceReader
from symsim._evidence.record import Recording
from symsim._scan.jobs import Job
from symsim._scan.pasted.job import FailuresJob
from symsim._scan.recorded import replay_recording


def divert_trace(blocks: Iterable[str], reader: TraceReader) -> Iterator[str]:
    """Give the loader's lines to a reader, and yield the rest of the text."""
    for block in blocks:
        if ":\t" in block:
            yield "\n".join(line for line in block.split("\n") if not reader.feed(line))
        else:
            yield block


@attrs.frozen(kw_only=True)
class TraceJob(Job):
    """The traced processes. The ``messages`` around them are used if the trace is not enough."""

    recording: Recording
    messages: FailuresJob

    def subjects(self) -> Sequence[Subject]:
        has_failed = any(each.message.weight == "sure" for each in self.messages.failures)
        recording = attrs.evolve(self.recording, ending="failure" if has_failed else "unknown")
        subjects = replay_recording(recording, self.messages.request.system).subjects()
        faults = (each.weigh(fault) for each in subjects for fault in each.judge(self.settings))
        if has_failed and not any(fault.severity == "error" for fault in faults):
            return self.messages.subjects()
        return subjects
