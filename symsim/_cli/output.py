"""Prints results in the chosen format, and works out the exit status."""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import symsim
from symsim._cli.options import find_config


class _Result(Protocol):
    def render(self, format: str, /, *, verbose: bool, color: bool) -> str: ...


def wants_color() -> bool:
    """Colour is only for a terminal, and NO_COLOR turns it off."""
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return wanted and sys.stdout.isatty()


def show(result: _Result, args: argparse.Namespace) -> None:
    """Print a result in the format that was asked for."""
    verbose = getattr(args, "verbose", False)
    print(result.render(chosen_format(args), verbose=verbose, color=wants_color()))


def deliver(result: _Result, args: argparse.Namespace) -> None:
    """Print a result, or write it to the file of ``-o``."""
    with printing_to(args.output):
        show(result, args)


def chosen_format(args: argparse.Namespace) -> str:
    """Return ``--format``, for which the name of a JSON file can stand."""
    is_json = args.format == "text" and (args.output or "").lower().endswith(".json")
    return "json" if is_json else str(args.format)


@contextlib.contextmanager
def printing_to(path: str | None) -> Iterator[None]:
    """Send what is printed to the file of ``-o``, if there is one."""
    if path is None:
        yield
        return
    with contextlib.redirect_stdout(io.StringIO()) as text:
        yield
    try:
        if os.path.isfile(path):
            with open(path, "rb") as old:
                if old.read(4).startswith((b"\x7fELF", b"MZ")):
                    raise symsim.SymsimError(
                        f"{path}: is a binary, and symsim will not write over one"
                    )
        Path(path).write_text(text.getvalue(), "utf-8", "surrogateescape")
    except OSError as error:
        cause = (error.strerror or "").lower()
        raise symsim.SymsimError(f"{path}: cannot be written: {cause}") from None


def print_report(report: symsim.Report, args: argparse.Namespace) -> int:
    """Print a report, and return the exit status."""
    if args.output:
        chosen = None if args.format == "text" else args.format
        report.save(args.output, format=chosen, verbose=args.verbose)
    else:
        show(report, args)
    return exit_status(report, args)


def exit_status(report: symsim.Report, args: argparse.Namespace) -> int:
    """Return 1 if a finding is as grave as ``--fail-on``, unless ``--accept-all`` accepts it."""
    if args.accept_all:
        config = args.config or find_config() or "symsim.toml"
        report.accept_all(config)
        added = {finding.key for finding in report.findings if finding.severity != "note"}
        complain(f"symsim: {len(added)} more accepted in {config}")
        return 0
    failing = ("error", args.fail_on or report.fail_on)
    return int(any(finding.severity in failing for finding in report.findings))


def complain(message: str) -> None:
    """Print a line on standard error. A name in it cannot drive the terminal."""
    shown = (c if c.isprintable() else c.encode("unicode_escape").decode() for c in message)
    print("".join(shown), file=sys.stderr)
