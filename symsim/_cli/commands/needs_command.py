"""``symsim needs``."""

from __future__ import annotations

import argparse

import symsim
from symsim._cli import options
from symsim._cli.output import deliver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "paths", metavar="PATH", nargs="+", help="a program, library, folder, wheel or archive"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="shorten no list")
    options.add_format_option(parser)
    options.add_system_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print what the targets need. To gate on it, there is ``check --max-version``."""
    deliver(symsim.needs(*args.paths, system=options.system_from(args)), args)
    return 0
