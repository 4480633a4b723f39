"""The one process that ``tree``, ``why``, ``graph`` and ``diff`` are about."""

from __future__ import annotations

import argparse

from symsim._api.process import Process
from symsim._cli.options import system_from
from symsim._fs.system import subject_path
from symsim._loaders.recipes import find_host, make_recipe
from symsim._loaders.simulation import Simulation
from symsim._loaders.start import simulate
from symsim._model.errors import SymsimError


def simulate_subject(args: argparse.Namespace, path: str) -> Simulation:
    """Simulate a program or library under the system and process options."""
    system = system_from(args)
    host = find_host(system, args.host)
    return simulate(make_recipe(system, subject_path(system, path), host, args.opens))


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
    add("--python", metavar="EXE", help="the interpreter for --import")


def load_subject(args: argparse.Namespace, path: str | None) -> Process:
    """Return the process of a path or of ``--import``, whichever was given."""
    if (path is None) != bool(args.imports):
        raise SymsimError("give either a program or library, or --import MODULE")
    if path is None:
        return load_imports(args, args.python)
    if args.python:
        raise SymsimError("--python goes with --import; for a library's host, use --host")
    return Process(simulate_subject(args, path))


def load_imports(args: argparse.Namespace, python: str | None) -> Process:
    """Return the process of ``--import`` in an interpreter, after the opens."""
    from symsim._api.python import simulate_imports

    if args.host:
        raise SymsimError("--host does not go with --import; use --python")
    return simulate_imports(args.imports, python, system_from(args), args.opens)
