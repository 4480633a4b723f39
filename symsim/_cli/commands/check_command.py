"""``symsim check``."""

from __future__ import annotations

import argparse
import sys

import symsim
from symsim._cli import options
from symsim._cli.output import print_report
from symsim._cli.progress import progress_bar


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
    if "-" in args.paths and sys.stdin and sys.stdin.isatty():
        print("Paste the error, then press Ctrl-D (Ctrl-Z on Windows).", file=sys.stderr)
    with progress_bar() as progress:
        report = symsim.check(
            *(
                options.standard_input() if path == "-" else path
                for path in dict.fromkeys(args.paths)
            ),
            system=options.system_from(args),
            host=args.host,
            python=args.python,
            opens=args.opens,
            progress=progress,
            **options.report_options(args),
        )
    return print_report(report, args)
