"""``symsim find``."""

from __future__ import annotations

import argparse
import contextlib
import re

import symsim
from symsim._cli import options
from symsim._cli.output import deliver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "name",
        metavar="NAME",
        help="a raw name, a C++ name or a pattern; or @FILE (@- for standard input) with a list "
        "of names or a linker's errors, to get a small set of files that supplies them",
    )
    parser.add_argument(
        "places",
        metavar="PLACE",
        nargs="*",
        help="a folder, object, archive, library or wheel (default: the working directory)",
    )
    options.add_format_option(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="shorten no list")
    options.add_system_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print the definitions. The exit status is 1 if a name has none."""
    is_list = args.name.startswith("@") and not re.fullmatch(r"@\w+@\d+", args.name)  # fastcall
    with (
        options.open_input(args.name[1:]) if is_list else contextlib.nullcontext(args.name) as name
    ):
        found = symsim.find_symbol(name, *args.places, system=options.system_from(args))
    deliver(found, args)
    return int(bool(found.to_dict()["missing"]))
