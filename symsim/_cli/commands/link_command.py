"""``symsim link``."""

from __future__ import annotations

import argparse
import sys

from symsim._api.link import link
from symsim._cli import options
from symsim._cli.output import print_report, terminal_pen
from symsim._diagnose.driver import diagnose
from symsim._diagnose.link import LinkSubject
from symsim._formats.text import decode_text
from symsim._model.errors import SymsimError
from symsim._render.json_text import render_json
from symsim._render.link import render_link, render_trail


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.usage = "symsim link [OPTION...] -- COMMAND..."
    parser.add_argument(
        "command",
        metavar="COMMAND",
        nargs=argparse.REMAINDER,
        help="a gcc, g++, clang, ld, link.exe or lld-link command, as words or as one quoted "
        "line; - reads the line from standard input. It is never run",
    )
    parser.add_argument(
        "--why", metavar="NAME", help="show what pulls in a symbol, a member or a library"
    )
    options.add_system_options(parser)
    options.add_report_options(parser)


def run(args: argparse.Namespace) -> int:
    """Judge the link or, with ``--why``, explain one name in it."""
    words = args.command[args.command[:1] == ["--"] :]
    command = decode_text(sys.stdin.buffer.read(), "standard input") if words == ["-"] else words
    if args.why and args.format not in ("text", "json"):
        raise SymsimError(f"--why has no {args.format} format; use text or json")
    linked = link(command, system=options.system_from(args))
    if args.why:
        trail = linked.why(args.why)
        is_json = args.format == "json"
        print(render_json(trail.to_dict()) if is_json else render_trail(trail, terminal_pen()))
        return 0 if trail else 1
    report = diagnose([LinkSubject(linked._session)], options.settings_from(args))
    if args.verbose and args.format == "text":
        print(render_link(linked._session, terminal_pen()), end="\n\n")
    return print_report(report, args, clean="no link fault found")
