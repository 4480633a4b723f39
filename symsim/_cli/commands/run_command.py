"""``symsim run``."""

from __future__ import annotations

import argparse
import contextlib
import sys

import symsim
from symsim._cli import options
from symsim._cli.output import print_report, with_errors_reported


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.usage = "%(prog)s [OPTIONS] -- COMMAND..."
    parser.add_argument(
        "command", metavar="COMMAND", nargs=argparse.REMAINDER, help="what to run, once, for real"
    )
    options.add_run_options(parser)
    options.add_report_options(parser, releases=True)


def run(args: argparse.Namespace) -> int:
    """Run the command, and judge what it loaded."""
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise symsim.SymsimError("there is nothing to run: give a command after --")
    chosen = options.report_options(args)
    for rule in (*args.select, *args.ignore):  # a mistake must show before the command runs
        symsim.rules(rule)
    symsim.rules(config=chosen["config"])
    scan = symsim.run(command, env=dict(args.env), cwd=args.cwd)

    def report() -> int:
        # Standard output is the command's, unless a program is to read the report there.
        with contextlib.redirect_stdout(sys.stderr if args.format == "text" else sys.stdout):
            return print_report(scan.check(**chosen), args)

    status = with_errors_reported(report)
    return scan.returncode or status
