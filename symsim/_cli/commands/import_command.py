"""``symsim import``."""

from __future__ import annotations

import argparse

import symsim
from symsim._cli import options
from symsim._cli.output import print_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("modules", metavar="MODULE", nargs="+", help="imported in the order given")
    parser.add_argument(
        "--python",
        metavar="EXE",
        help="the interpreter, or its environment's folder (default: the active environment)",
    )
    options.add_system_options(parser)
    options.add_process_options(parser, host=False)
    options.add_report_options(parser, releases=True)


def run(args: argparse.Namespace) -> int:
    """Judge the imports."""
    modules = [name for word in args.modules for name in word.replace(",", " ").split()]
    system = options.system_from(args)
    process = symsim.load_python(*modules, python=args.python, system=system, opens=args.opens)
    return print_report(process.check(**options.report_options(args)), args)
