"""``symsim exports``."""

from __future__ import annotations

import argparse
import sys

import symsim
from symsim._cli import options
from symsim._cli.output import complain, deliver, exit_status, print_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "path",
        metavar="PATH",
        help="a library or an import library; with --baseline, also a folder or archive",
    )
    add = parser.add_argument_group("listing").add_argument
    add("--filter", metavar="TEXT", help="only the names that hold this text or fit this wildcard")
    add("--raw", action="store_true", help="do not demangle")
    add = parser.add_argument_group("checking").add_argument
    add(
        "--expect",
        metavar="FILE",
        help="a .def file, import library, version script or list of names",
    )
    add(
        "--baseline",
        metavar="OLD",
        help="an older library, folder or archive, or a listing saved as .json or .def",
    )
    add(
        "--used-by",
        metavar="PATH",
        action="extend",
        nargs="+",
        default=[],
        help="programs, libraries or folders whose imports must be answered",
    )
    add("--unused", action="store_true", help="list the exports that no --used-by file takes")
    add = parser.add_argument_group("the API (wildcards for raw or C++ names)").add_argument
    for flag, words in (("--public", "only these count"), ("--private", "these do not count")):
        add(flag, metavar="PATTERN", action="append", default=[], help=f"{words}; may be repeated")
    options.add_system_options(parser)
    options.add_report_options(parser)


def run(args: argparse.Namespace) -> int:
    """Check the exports if there is something to check them against, or else list them."""
    is_check = args.expect is not None or args.baseline is not None or bool(args.used_by)
    if is_check and (args.filter is not None or args.raw):
        raise symsim.SymsimError("--filter and --raw are for a listing, and not for a check")
    is_def = (args.output or "").lower().endswith(".def")
    if is_check and is_def:
        raise symsim.SymsimError("a .def file is written from a listing, and not from a check")
    shared = {"system": options.system_from(args), "public": args.public, "private": args.private}
    report = symsim.check_exports(
        args.path,
        expected=args.expect,
        baseline=args.baseline,
        used_by=args.used_by,
        unused=args.unused,
        **shared,
        **options.report_options(args),
    )
    if is_check or args.format not in ("text", "json"):
        return print_report(report, args)
    listing = symsim.list_exports(args.path, filter=args.filter, report=report, **shared)
    if args.format == "json" or (args.output or "").endswith(".json"):
        deliver(listing, args, "json")
        return exit_status(report, args)
    # All but the listing goes to standard error, so that it can be piped.
    if listing.symbols or args.output:
        deliver(listing, args, "raw" if args.raw and not is_def else "text")
    if not listing.symbols:
        asked = " ".join(filter(None, (args.filter, *args.public)))
        lack = "has no public export" if args.private else "exports nothing"
        complain(f"{args.path} {f'has no export like {asked}' if asked else lack}")
    for finding in report.findings:
        print(finding, file=sys.stderr)
    return exit_status(report, args)
