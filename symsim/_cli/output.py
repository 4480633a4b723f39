"""Prints a report in the chosen format, and works out the exit code."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from symsim._loaders.simulation import Simulation
from symsim._model.errors import FileError
from symsim._model.findings import Report
from symsim._model.linkmap import base_name
from symsim._model.phrases import count
from symsim._render.json_text import render_json
from symsim._render.terminal import Pen
from symsim._render.text import render_report

if TYPE_CHECKING:
    from symsim._scan.jobs import Job

_JOBS_TRIED = 10


def terminal_pen() -> Pen:
    """Return a pen that colours only on a terminal, and respects NO_COLOR."""
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Pen(color=wanted and sys.stdout.isatty())


def print_jobs_report(report: Report, args: argparse.Namespace, jobs: Sequence[Job]) -> int:
    """Print the report on some targets. HTML draws the one that the worst finding is about."""

    def simulations() -> Sequence[Simulation]:
        by_path = {job.path: job for job in jobs}
        named = (by_path[p] for finding in report.findings for p in finding.paths if p in by_path)
        for job in itertools.islice(itertools.chain(named, jobs), _JOBS_TRIED):
            with contextlib.suppress(FileError):  # the report says that it cannot be read
                if found := job.simulations():
                    return found
        return ()

    title = count(len(jobs), "target") if len(jobs) != 1 else base_name(jobs[0].path)
    return print_report(report, args, simulations=simulations, title=title)


def print_report(
    report: Report,
    args: argparse.Namespace,
    *,
    simulations: Callable[[], Sequence[Simulation]] = tuple,
    title: str = "",
    clean: str = "no loader fault found",
) -> int:
    """Print a report and return the exit code.

    ``simulations`` gives the processes behind it, for the formats that draw them, and ``title``
    names what was checked. ``clean`` is the closing line of a text report with no finding.
    """
    if args.format == "json":
        print(render_json(report.to_dict()))
    elif args.format == "sarif":
        from symsim._render.sarif import report_to_sarif

        print(render_json(report_to_sarif(report, os.path.abspath(os.curdir))))
    elif args.format == "html":
        from symsim._render.page.document import render_page

        print(render_page(report, simulations(), title=title, clean=clean))
    else:
        print(render_report(report, terminal_pen(), verbose=args.verbose, clean=clean))
    failing = {"error", args.fail_on}
    return int(any(finding.severity in failing for finding in report.findings))
