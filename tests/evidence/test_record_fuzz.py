"""Mutated traces and audit events are replayed or refused, and never crash symsim."""

import os
import random

from symsim import SymsimError, System
from symsim._api.targets import Targets
from symsim._evidence.glibc_trace import TraceReader
from symsim._evidence.record import Recording
from symsim._evidence.run.python_audit import parse_events
from symsim._model.settings import Settings
from symsim._plan.recorded import plan_evidence
from symsim._plan.request import Request
from tests.support.mutation import mutate
from tests.support.tools import run

INPUTS = int(os.environ.get("SYMSIM_FUZZ_INPUTS", 150))


def read_trace(lines):
    reader = TraceReader()
    for line in lines:
        reader.feed(line)
    return reader.finish()


def count_errors(original, read, folder):
    dice, errors = random.Random(1), 0
    for _ in range(INPUTS):
        lines = original.splitlines(keepends=True)
        for _ in range(dice.randrange(3)):
            lines.insert(dice.randrange(len(lines)), lines.pop(dice.randrange(len(lines))))
        text = mutate("".join(lines).encode(), dice).decode("utf-8", "surrogateescape")
        recording = Recording(processes=tuple(read(text.split("\n"))), ending="failure", status=1)
        try:
            request = Request(system=System(cwd=folder))
            plan = plan_evidence(request, recording, [])
            errors += Targets(plan, "", request).check(Settings()).verdict == "fail"
        except SymsimError:
            continue
    return errors


def test_mutated_traces(shop, app, broken):
    steps = ["global=libz.so.1", "deep=libm.so.6", "close", "fork", "try=libx.so", f"need={broken}"]
    trace = run(app, *steps, env={"LD_DEBUG": "files,libs,scopes,reloc"}, check=False).stderr
    assert 0 < count_errors(trace, read_trace, shop.folder) < INPUTS


def test_mutated_audit_events(shop, app, broken):
    events = [
        ("start", str(app), str(shop.folder), "LD_LIBRARY_PATH=/opt"),
        ("ctypes", "libz.so.1", "256"),
        ("import", str(broken), "2"),
    ]
    text = "".join(f"{('1', *event)!a}\n" for event in events)
    assert 0 < count_errors(text, parse_events, shop.folder) < INPUTS
