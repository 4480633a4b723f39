"""What ``tree``, ``why``, ``graph`` and ``diff`` are about."""

from __future__ import annotations

import argparse
import contextlib

import symsim
from symsim._cli.options import system_from


def load_file(args: argparse.Namespace, path: str) -> symsim.Process:
    """Simulate a program or library under the system and process options."""
    return symsim.load(path, system=system_from(args), host=args.host, opens=args.opens)


def load_targets(args: argparse.Namespace, *paths: str) -> symsim.Process | symsim.Scan:
    """Return the process of one program or library, or else a scan of all the targets."""
    if len(paths) == 1 and not args.python:
        with contextlib.suppress(symsim.SymsimError):  # if it is a bad file, the scan says so
            return load_file(args, paths[0])
    return symsim.scan(
        *paths,
        system=system_from(args),
        host=args.host,
        python=args.python,
        opens=args.opens,
    )


def add_import_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that make the process a Python interpreter."""
    add = parser.add_argument_group("Python imports, in place of a program").add_argument
    add(
        "--import",
        metavar="MODULE",
        dest="imports",
        action="extend",
        default=[],
        type=lambda text: [name.strip() for name in text.split(",")],
        help="simulate these imports, separated by commas, in the order given",
    )
    add("--python", metavar="EXE", help="the interpreter for --import, modules or wheels")


def load_subject(args: argparse.Namespace, path: str | None) -> symsim.Process:
    """Return the process of a path or of ``--import``, whichever was given."""
    if (path is None) != bool(args.imports):
        raise symsim.SymsimError("give either a program or library, or --import MODULE")
    if path is None:
        return load_imports(args, args.python)
    if args.python:
        raise symsim.SymsimError("--python goes with --import; for a library's host, use --host")
    return load_file(args, path)


def load_imports(args: argparse.Namespace, python: str | None) -> symsim.Process:
    """Return the process of ``--import`` in an interpreter, after the opens."""
    if args.host:
        raise symsim.SymsimError("--host does not go with --import; use --python")
    system = system_from(args)
    return symsim.load_python(*args.imports, python=python, system=system, opens=args.opens)
