"""Planners that do to a worker what a hostile file could."""

import ctypes
import functools
import os
import time
from pathlib import Path

from symsim import System
from symsim._fs import scratch
from symsim._judge.run import Runner
from symsim._model.findings import About
from symsim._model.settings import Settings
from symsim._plan.plan import Plan, Task
from symsim._plan.request import Request
from symsim._report.build import build_report


def crash(path, request):
    ctypes.string_at(0)


def bug(path, request):
    raise KeyError("oops")


def say(path, request):
    return Plan(caveats=[path])


def hang(path, request):
    """Writes its process's number to ``path``, and never ends."""
    Path(path + ".new").write_text(str(os.getpid()))
    os.rename(path + ".new", path)
    time.sleep(3600)


def unpack_and_hang(path, request):
    scratch.make_folder()
    hang(path, request)


def task(planner, path):
    return Task(functools.partial(planner, path), Request(system=System()), path)


def run_jobs(tasks, executor=None):
    outcome = Runner(Settings()).run(Plan(tasks=list(tasks)), executor)
    return build_report(outcome, Settings(), About())
