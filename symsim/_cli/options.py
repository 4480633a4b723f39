"""The options that commands share, and the values that they stand for."""

from __future__ import annotations

import argparse
import contextlib
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import symsim

REPORT_FORMATS = ("text", "json", "sarif", "html")


def add_system_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that describe the simulated machine."""
    add = parser.add_argument_group("the simulated machine").add_argument
    add(
        "--root",
        metavar="DIR",
        help="a root file system, container image, Windows tree or Wine prefix",
    )
    add(
        "--env",
        metavar="K=V",
        action="append",
        default=[],
        type=_variable,
        help="set a simulated variable; symsim's own stay as they are",
    )
    add("--clean-env", action="store_true", help="start from no variables (implied by --root)")
    add("--cwd", metavar="DIR", help="the simulated working directory")
    add(
        "--with",
        metavar="PATH",
        dest="overlay",
        action="append",
        default=[],
        help="as if this wheel, conda or Debian package, or library were installed",
    )
    add(
        "--host-dll",
        metavar="PATTERN",
        action="append",
        default=[],
        help="a DLL that a host program or a driver will supply",
    )


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that change what a real command is given."""
    add = parser.add_argument_group("the command").add_argument
    add("--env", metavar="K=V", action="append", default=[], type=_variable, help="set a variable")
    add("--cwd", metavar="DIR", help="its working directory")


def add_process_options(parser: argparse.ArgumentParser, *, host: bool = True) -> None:
    """Add the options that say who opens a library, and what else is opened."""
    add = parser.add_argument_group("the simulated process").add_argument
    if host:
        add("--host", metavar="EXE", help="the program that opens the library")
    add(
        "--open",
        metavar="LIB",
        dest="opens",
        action="append",
        default=[],
        help="open a library at run time (dlopen, LoadLibrary), in the order given",
    )
    add(
        "--open-global",
        metavar="LIB",
        dest="opens",
        action="append",
        type=lambda name: (name, "global"),
        help="the same, with RTLD_GLOBAL",
    )


def add_format_option(
    parser: argparse.ArgumentParser, formats: Sequence[str] = ("text", "json")
) -> None:
    """Add ``--format`` and ``-o``, for a command that prints something other than a report."""
    parser.add_argument("--format", choices=formats, default="text", help="default: text")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write it there; .json chooses that format"
    )


def add_report_options(parser: argparse.ArgumentParser, *, releases: bool = False) -> None:
    """Add the options that choose findings, their format and the exit code."""
    add = parser.add_argument_group("the report").add_argument
    add("--format", choices=REPORT_FORMATS, default="text", help="default: text")
    for flag, verb in (("--select", "report only"), ("--ignore", "leave out")):
        add(
            flag,
            metavar="RULE",
            action="extend",
            default=[],
            type=lambda text: [name.strip() for name in text.split(",")],
            help=f"{verb} these rules, separated by commas",
        )
    add(
        "--fail-on",
        choices=("error", "warning"),
        help="the least severity that gives exit status 1 (default: as in the settings, or error)",
    )
    add(
        "--accept-all",
        action="store_true",
        help="add these errors and warnings to the accepted ones in the settings, so that only "
        "new ones fail",
    )
    add("-o", "--output", metavar="FILE", help="write it there; its ending can choose the format")
    add("--notes", action="store_true", help="show notes too")
    add("-v", "--verbose", action="store_true", help="list every file, symbol and assumption")
    add(
        "--config",
        metavar="FILE",
        help="the settings (default: the nearest symsim.toml or pyproject.toml)",
    )
    if releases:
        add(
            "--try-releases",
            action="store_true",
            help="fetch other releases from the installer's index, and find one that loads",
        )


def system_from(args: argparse.Namespace) -> symsim.System:
    """Return the machine that the options describe."""
    make = symsim.System if args.clean_env or args.root else symsim.System.host
    options = {"cwd": args.cwd, "host_dlls": args.host_dll, "overlay": args.overlay}
    return make(root=args.root, env=dict(args.env), **options)


def report_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments that choose findings."""
    config = args.config or find_config()
    if args.accept_all and config and not os.path.lexists(config):
        config = None  # it is about to be made
    chosen = {
        "select": args.select,
        "ignore": args.ignore,
        "notes": args.notes,
        "config": config,
        "fail_on": args.fail_on,
    }
    return chosen | ({"try_releases": True} if getattr(args, "try_releases", False) else {})


def find_config() -> str | None:
    """Return the nearest symsim.toml, or pyproject.toml with settings for symsim, from here upward.

    One that cannot be read is returned too, as passing over it would drop a gate in silence.
    """
    here = Path(os.path.abspath(os.curdir))
    for folder in (here, *here.parents):
        if os.path.lexists(own := folder / "symsim.toml"):
            return str(own)
        if os.path.lexists(shared := folder / "pyproject.toml") and _may_have_settings(shared):
            return str(shared)
    return None


def _may_have_settings(path: Path) -> bool:
    import tomllib

    try:
        text = path.read_bytes().replace(b"\0", b"") if path.is_file() else b"symsim"
    except OSError:
        return True
    try:
        return b"symsim" in text and "symsim" in tomllib.loads(text.decode())["tool"]
    except (KeyError, TypeError):
        return False
    except (ValueError, RecursionError):  # reading it as settings says what is wrong
        return True


def standard_input() -> IO[Any]:
    """Return standard input, as bytes if it has them."""
    if sys.stdin is None:
        raise symsim.SymsimError("standard input: is closed")
    return getattr(sys.stdin, "buffer", sys.stdin)


@contextlib.contextmanager
def open_input(path: str) -> Iterator[IO[Any]]:
    """Open a file of this machine, or standard input for ``-``."""
    if path == "-":
        yield standard_input()
        return
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise symsim.SymsimError(f"{path}: is not a regular file")
        stream = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise symsim.SymsimError(f"{path}: {(error.strerror or '').lower()}") from None
    with stream:
        yield stream


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value
