"""``symsim exports``."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase

from symsim._api.config import find_config
from symsim._api.exports import check_exports
from symsim._cli import options
from symsim._cli.output import print_report, terminal_pen
from symsim._demangle import demangle_all
from symsim._formats.binaries import read_binary
from symsim._formats.export_listing import listing_to_dict
from symsim._fs.system import files_of, subject_path
from symsim._model.binary import Binary
from symsim._model.errors import SymsimError
from symsim._model.findings import Report
from symsim._model.symbols import Symbol
from symsim._render.exports import render_exports
from symsim._render.json_text import render_json
from symsim._render.terminal import Pen, printable
from symsim._render.text import render_finding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("path", metavar="PATH", help="a DLL or an ELF library")
    add = parser.add_argument_group("listing").add_argument
    add("--filter", metavar="TEXT", help="only the names that hold this text or fit this wildcard")
    add("--raw", action="store_true", help="do not demangle")
    add = parser.add_argument_group("checking").add_argument
    add("--expect", metavar="FILE", help="a .def file, a version script or a list of names")
    add("--baseline", metavar="OLD", help="an older build, or its listing in --format json")
    add(
        "--used-by",
        metavar="PATH",
        action="extend",
        nargs="+",
        default=[],
        help="programs, libraries or folders whose imports must be answered",
    )
    options.add_system_options(parser)
    options.add_report_options(parser)


def run(args: argparse.Namespace) -> int:
    """Check the exports if there is something to check them against, or else list them."""
    is_check = args.expect is not None or args.baseline is not None or bool(args.used_by)
    if is_check and (args.filter is not None or args.raw):
        raise SymsimError("--filter and --raw are for a listing, and not for a check")
    system = options.system_from(args)
    library = read_binary(files_of(system), subject_path(system, args.path))
    report = check_exports(
        args.path,
        system=system,
        expected=args.expect,
        baseline=args.baseline,
        used_by=args.used_by,
        select=args.select,
        ignore=args.ignore,
        notes=args.notes,
        config=args.config or find_config(),
    )
    if is_check or args.format not in ("text", "json"):
        return print_report(report, args, clean="no export is missing or changed")
    _print_listing(library, report, args)
    return int(any(finding.severity in ("error", args.fail_on) for finding in report.findings))


def _print_listing(library: Binary, report: Report, args: argparse.Namespace) -> None:
    """Print the exports. All else goes to standard error, so that the text can be piped."""
    exports = _select(list(library.exports), args.filter)
    if args.format == "json":
        print(render_json({**report.to_dict(), **listing_to_dict(library, exports)}))
        return
    if exports:
        print(render_exports(exports, terminal_pen(), raw=args.raw))
    else:
        lack = f"has no export like {args.filter}" if library.exports else "exports nothing"
        print(printable(f"{args.path} {lack}"), file=sys.stderr)
    for finding in report.findings:
        print(render_finding(finding, Pen()), file=sys.stderr)


def _select(exports: Sequence[Symbol], text: str | None) -> list[Symbol]:
    """Return the exports in a fixed order. The text may be in the raw name or the demangled one."""
    exports = sorted(exports, key=lambda s: (s.ordinal or 0, s.name, s.version or ""))
    if text is None:
        return exports
    spellings = demangle_all(symbol.name for symbol in exports)
    return [
        symbol
        for symbol, spelling in zip(exports, spellings, strict=True)
        if any(text in name or fnmatchcase(name, text) for name in (symbol.name, spelling))
        or ("::" in text and fnmatchcase(spelling, f"* {text}"))  # MSVC puts the type first
    ]
