"""Jobs that do to a worker what a hostile file could."""

import ctypes
import os
import time
from pathlib import Path

import attrs

from symsim import Report, System
from symsim._fs import scratch
from symsim._model.settings import Settings
from symsim._scan.jobs import Job, Outcome, Plan, Request
from symsim._scan.run import run_plan, run_spread


@attrs.frozen(kw_only=True)
class Crash(Job):
    def run(self):
        ctypes.string_at(0)


@attrs.frozen(kw_only=True)
class Bug(Job):
    def run(self):
        raise KeyError("oops")


@attrs.frozen(kw_only=True)
class Say(Job):
    def run(self):
        return Outcome(report=Report(assumptions=(self.path,)))


@attrs.frozen(kw_only=True)
class Hang(Job):
    """Writes its process's number to ``path``, and never ends."""

    def run(self):
        Path(self.path + ".new").write_text(str(os.getpid()))
        os.rename(self.path + ".new", self.path)
        time.sleep(3600)


@attrs.frozen(kw_only=True)
class UnpackAndHang(Hang):
    def run(self):
        scratch.make_folder()
        super().run()


def run_jobs(jobs, executor=None):
    request = Request(system=System(), settings=Settings())
    return run_plan(Plan(jobs=list(jobs)), request, lambda due: run_spread(due, executor))
