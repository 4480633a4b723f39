"""``symsim explain``."""

from __future__ import annotations

import argparse

import symsim
from symsim._cli import options
from symsim._cli.output import deliver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("rule", metavar="RULE", nargs="?", help="without it, list the rules")
    options.add_format_option(parser)


def run(args: argparse.Namespace) -> int:
    """Describe one rule, or list them all."""
    deliver(symsim.rules(args.rule), args)
    return 0
