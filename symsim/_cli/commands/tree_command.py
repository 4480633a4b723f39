"""``symsim tree``."""

from __future__ import annotations

import argparse

from symsim._cli import options
from symsim._cli.output import deliver
from symsim._cli.subject import load_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("path", metavar="PATH", help="a program or library")
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="also show requests for loaded libraries"
    )
    options.add_format_option(parser)
    options.add_system_options(parser)
    options.add_process_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print the tree. The exit status is 1 if the start or an open would fail."""
    process = load_file(args, args.path)
    deliver(process, args)
    return 0 if process.loads else 1
