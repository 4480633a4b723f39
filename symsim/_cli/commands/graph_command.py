"""``symsim graph``."""

from __future__ import annotations

import argparse
import io
import os
import sys

import symsim
from symsim._cli import options
from symsim._cli.subject import add_import_options, load_subject, load_targets

_FORMATS = {f".{name}": name for name in ("svg", "png", "dot", "graphml", "json", "html")}
_FORMATS |= {".gv": "dot", ".mmd": "mermaid", ".mermaid": "mermaid", ".md": "markdown"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("paths", metavar="PATH", nargs="*", help="the targets, as for check")
    add = parser.add_argument_group("the picture").add_argument
    suffixes = ", ".join(_FORMATS)
    add("-o", "--output", metavar="FILE", help=f"ends in {suffixes} (default: standard output)")
    add(
        "--format",
        choices=dict.fromkeys(_FORMATS.values()),
        help="default: what the file's name ends in, or dot",
    )
    add(
        "--view",
        choices=("overview", "all", "findings", "packages"),
        help="overview folds a large process to fit a screen; findings keeps only the paths to "
        "them (default: overview, or all for graphml and json)",
    )
    add("--around", metavar="LIB", help="keep only this library and its neighbours")
    add("--fold-system", action="store_true", help="gather the system's libraries into one box")
    add_import_options(parser)
    options.add_system_options(parser)
    options.add_process_options(parser)


def run(args: argparse.Namespace) -> int:
    """Write the picture. The exit status is 0 once it is written, whatever it shows."""
    path = None if args.output == "-" else args.output
    suffix = os.path.splitext(path)[1].lower() if path else ".dot"
    if args.format is None and suffix not in _FORMATS:
        raise symsim.SymsimError(f"{path}: the name must end in one of {', '.join(_FORMATS)}")
    format = args.format or _FORMATS[suffix]
    if format == "png" and path is None and sys.stdout.isatty():
        raise symsim.SymsimError("a PNG is not for a terminal; name a file with -o")
    if format == "html" and (args.view or args.around or args.fold_system):
        raise symsim.SymsimError("an HTML report holds every view, so none can be chosen for it")
    is_of_files = args.paths and not args.imports
    process = (
        load_targets(args, *args.paths)
        if is_of_files
        else load_subject(args, next(iter(args.paths), None))
    )
    config = options.find_config()
    if format == "html":
        report = process.check(config=config)
        if path:
            report.save(path, format="html")
        else:
            print(report.render("html"))
        return 0
    # Data formats are for programs to read, so they get the whole graph by default.
    view = args.view or ("all" if format in ("graphml", "json") else "overview")
    picture = process.draw(
        view=view, around=args.around, fold_system=args.fold_system, config=config
    )
    output = io.BytesIO()
    picture.save(path or output, format=format)
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(output.getvalue())
    else:
        sys.stdout.write(output.getvalue().decode())
    return 0
