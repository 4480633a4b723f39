"""``symsim needs``."""

from __future__ import annotations

import argparse

import symsim
from symsim._cli import options
from symsim._cli.output import complain, deliver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="*",
        help="a program, library, folder, wheel or archive (default: the entry point of the image "
        "that --root names)",
    )
    parser.add_argument(
        "--files", action="store_true", help="print every file and link to copy, one to a line"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="shorten no list")
    options.add_format_option(parser)
    options.add_system_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print what the targets need. To gate on it, there is ``check --max-version``."""
    needs = symsim.needs(*args.paths, system=options.system_from(args), files=args.files)
    deliver(needs, args)
    for line in needs.missing:
        complain(f"symsim: the list is incomplete: {line}")
    return 1 if needs.missing else 3 if any(each.incomplete for each in needs.skipped) else 0
