"""``symsim link``."""

from __future__ import annotations

import argparse
import os

import symsim
from symsim._cli import options
from symsim._cli.output import check_output_file, deliver, print_report, wants_color


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.usage = "symsim link [OPTION...] (BUILD_FOLDER | LOG | - | -- COMMAND...)"
    parser.set_defaults(parser=parser)
    parser.add_argument(
        "command",
        metavar="COMMAND",
        nargs=argparse.REMAINDER,
        help="a gcc, g++, clang, ld, link.exe or lld-link command, as words or as one quoted "
        "line; a CMake or Meson build folder; or a build log. - reads the line or the log from "
        "standard input. Nothing is run",
    )
    parser.add_argument(
        "--why", metavar="NAME", help="show what pulls in a symbol, a member or a library"
    )
    options.add_system_options(parser)
    options.add_report_options(parser)


def run(args: argparse.Namespace) -> int:
    """Judge the link or, with ``--why``, explain one name in it."""
    words = args.command[args.command[:1] == ["--"] :]
    if words[1:] and "--" not in args.command and _is_a_build(words[0]):
        args = args.parser.parse_args([*words[1:], words[0]], args)  # options that come after it
        words = args.command
        check_output_file(args)
    if args.why and args.format not in ("text", "json"):
        raise symsim.SymsimError(f"--why has no {args.format} format; use text or json")
    command = options.standard_input() if words == ["-"] else words
    link = symsim.link(command, system=options.system_from(args))
    if args.why:
        trail = link.why(args.why)
        deliver(trail, args)
        return 0 if trail else 1
    report = link.check(**options.report_options(args))
    if args.verbose and args.format == "text":
        print(link.render(color=wants_color()), end="\n\n")
    return print_report(report, args)


def _is_a_build(word: str) -> bool:
    """Tell standard input, a folder or a log from the program of a command."""
    is_log = os.path.isfile(word) and not os.access(word, os.X_OK) and not word.endswith(".exe")
    return word == "-" or os.path.isdir(word) or is_log
