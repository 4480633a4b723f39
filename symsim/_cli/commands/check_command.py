"""``symsim check``."""

from __future__ import annotations

import argparse
import sys

from symsim._api.check import plan_check
from symsim._cli import options
from symsim._cli.output import print_jobs_report
from symsim._cli.progress import progress_bar
from symsim._formats.text import decode_text
from symsim._loaders.recipes import find_host
from symsim._model.errors import FileError
from symsim._scan.jobs import Job, Request
from symsim._scan.run import run_jobs

MAX_PASTED = 16 << 20

_INPUT = "standard input"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="+",
        help="a program, library, folder, Python environment or wheel; or - to read a traceback "
        "or the loader's message from standard input",
    )
    parser.add_argument(
        "--python",
        metavar="EXE",
        help="the interpreter for extension modules and wheels (default: one that suits them)",
    )
    options.add_system_options(parser)
    options.add_process_options(parser)
    options.add_report_options(parser)


def run(args: argparse.Namespace) -> int:
    """Judge the targets."""
    system = options.system_from(args)
    request = Request(
        system=system,
        settings=options.settings_from(args),
        host=find_host(system, args.host),
        python=args.python,
        opens=tuple(args.opens),
    )
    paths = [path for path in args.paths if path != "-"]
    jobs, assumptions = plan_check(paths, request) if paths else ([], [])
    if "-" in args.paths:
        jobs.append(_plan_input(request))
    with progress_bar(len(jobs)) as advance:
        report = run_jobs(jobs, assumptions, on_result=advance)
    return print_jobs_report(report, args, jobs)


def _plan_input(request: Request) -> Job:
    from symsim._scan.python.traceback import plan_traceback

    if sys.stdin is None:
        raise FileError(_INPUT, "is closed")
    if sys.stdin.isatty():
        print("Paste the error, then press Ctrl-D (Ctrl-Z on Windows).", file=sys.stderr)
    data = getattr(sys.stdin, "buffer", sys.stdin).read(MAX_PASTED + 1)
    if len(data) > MAX_PASTED:
        raise FileError(_INPUT, f"is larger than the limit of {MAX_PASTED:,} bytes")
    return plan_traceback(data if isinstance(data, str) else decode_text(data, _INPUT), request)
