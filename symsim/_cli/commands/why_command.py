"""``symsim why``."""

from __future__ import annotations

import argparse

from symsim._cli import options
from symsim._cli.output import deliver
from symsim._cli.subject import load_targets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("paths", metavar="PATH", nargs="+", help="the targets, as for check")
    parser.add_argument(
        "name", metavar="NAME", help="a symbol, raw or demangled, a library, or a pattern"
    )
    parser.add_argument("--python", metavar="EXE", help="the interpreter for modules and wheels")
    options.add_format_option(parser)
    options.add_system_options(parser)
    options.add_process_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print the explanation. The exit status is 1 if the process knows no such name."""
    explanation = load_targets(args, *args.paths).why(args.name)
    deliver(explanation, args)
    return 0 if explanation else 1
