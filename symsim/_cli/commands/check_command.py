"""``symsim check``."""

from __future__ import annotations

import argparse
import sys

import symsim
from symsim._cli import options
from symsim._cli.output import print_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="*",
        help="a program, library, folder, Python environment, wheel, archive, package, "
        "installer, Python script or log; or - to read an error message from standard input "
        "(default: the entry point of the image that --root names)",
    )
    parser.add_argument(
        "--python",
        metavar="EXE",
        help="the interpreter for extension modules and wheels (default: one that suits them)",
    )
    parser.add_argument("--pid", metavar="N", type=int, help="a running process, in place of paths")
    parser.add_argument(
        "--max-version",
        metavar="VERSION",
        action="extend",
        default=[],
        type=lambda text: text.split(","),
        help="fail if a target needs a newer one of the machine: GLIBC_2.28, GLIBCXX_3.4.25, "
        "MSVC_14.29, WINDOWS_10.0.17763",
    )
    options.add_system_options(parser)
    options.add_process_options(parser)
    options.add_report_options(parser, releases=True)


def run(args: argparse.Namespace) -> int:
    """Judge the targets."""
    chosen = {**options.report_options(args), "max_version": args.max_version}
    if args.pid is not None:
        return print_report(_attach(args).check(**chosen), args)
    if "-" in args.paths and sys.stdin and sys.stdin.isatty():
        print("Paste the error, then press Ctrl-D (Ctrl-Z on Windows).", file=sys.stderr)
    report = symsim.check(
        *(options.standard_input() if path == "-" else path for path in dict.fromkeys(args.paths)),
        system=options.system_from(args),
        host=args.host,
        python=args.python,
        opens=args.opens,
        **chosen,
    )
    return print_report(report, args)


def _attach(args: argparse.Namespace) -> symsim.Process:
    described = (args.root, args.env, args.clean_env, args.cwd, args.host, args.python)
    if args.paths or args.overlay or any(described):
        raise symsim.SymsimError("--pid takes its files, variables and program from the process")
    process = symsim.attach(args.pid)
    for each in args.opens:
        is_local = isinstance(each, str)
        process = process.open(each) if is_local else process.open(each[0], scope="global")
    return process
