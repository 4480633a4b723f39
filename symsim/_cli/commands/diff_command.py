"""``symsim diff``."""

from __future__ import annotations

import argparse
import os

import symsim
from symsim._cli import options
from symsim._cli.output import deliver
from symsim._cli.subject import add_import_options, load_imports, load_subject, load_targets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "first",
        metavar="FIRST",
        nargs="?",
        help="the one that works: a target of check, or a snapshot; with --import, an "
        "interpreter or a snapshot",
    )
    parser.add_argument(
        "second",
        metavar="SECOND",
        nargs="?",
        help="the one that fails; with --import, by default the interpreter of --python; --with "
        "applies to this one only, and makes it by default the first",
    )
    parser.add_argument("--save", metavar="FILE", help="only save a snapshot of one process")
    parser.add_argument("-v", "--verbose", action="store_true", help="list every difference")
    options.add_format_option(parser)
    add_import_options(parser)
    options.add_system_options(parser)
    options.add_process_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print the difference, or save a snapshot. The exit status is 1 if there is a difference."""
    if args.save is not None:
        if args.second is not None:
            raise symsim.SymsimError("--save takes one process, not two")
        _load(args, args.first).save_snapshot(args.save)
        return 0
    first, second = args.first, args.second
    if args.overlay and second is None and not (first and _is_snapshot(first)):
        second = first
    elif first is None or (second is None and not args.imports):
        raise symsim.SymsimError(
            "give two programs, libraries or snapshots; --save makes a snapshot"
        )
    if args.overlay and second and _is_snapshot(second):
        raise symsim.SymsimError(f"{second}: --with cannot change a snapshot")
    as_it_is = argparse.Namespace(**vars(args) | {"overlay": []})
    difference = symsim.diff(_side(as_it_is, first), _side(args, second))
    deliver(difference, args)
    return int(bool(difference))


def _side(args: argparse.Namespace, path: str | None) -> symsim.Process | symsim.Scan | str:
    if path is not None and _is_snapshot(path):
        return path
    return load_targets(args, path) if path and not args.imports else _load(args, path)


def _load(args: argparse.Namespace, path: str | None) -> symsim.Process:
    return load_imports(args, path or args.python) if args.imports else load_subject(args, path)


def _is_snapshot(path: str) -> bool:
    """Tell whether a path is meant as a snapshot, which is always a file of this machine."""
    if not os.path.isfile(path):
        return path.lower().endswith(".json")
    with options.open_input(path) as stream:
        head = stream.read(256)
    opens_an_object = head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")
    return opens_an_object or (
        path.lower().endswith(".json") and not head.startswith((b"\x7fELF", b"MZ"))
    )
