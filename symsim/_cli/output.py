"""Prints results in the chosen format, and works out the exit status."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from typing import Protocol

import symsim
from symsim._cli.options import find_config
from symsim._cli.streams import OutputError

_STATUSES = {"pass": 0, "fail": 1, "incomplete": 3}
_COULD_NOT_RUN = 2
_INTERRUPTED = 130
_BROKEN_PIPE = 141


class _Result(Protocol):
    def render(self, format: str, /, *, verbose: bool, color: bool) -> str: ...
    def save(self, path: str, /, *, format: str | None, verbose: bool) -> None: ...


def with_errors_reported(action: Callable[[], int]) -> int:
    """Return an action's exit status. Any failure becomes one line, and a status of its own."""
    try:
        try:
            return action()
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt as stop:
        return getattr(stop, "status", _INTERRUPTED)
    except OutputError as error:
        if error.is_broken_pipe:
            return _BROKEN_PIPE
        message = str(error)
    except symsim.SymsimError as error:
        message = str(error)
    except MemoryError:
        message = "there is not enough memory"
    except Exception as error:  # an exit status of 1 would pass for a finding
        if os.environ.get("SYMSIM_TRACEBACK"):
            raise
        what = f"{type(error).__name__}: {error}"
        message = f"a bug in symsim ({what}); set SYMSIM_TRACEBACK=1 to see where"
    complain(f"symsim: error: {message}")
    return _COULD_NOT_RUN


def check_output_file(args: argparse.Namespace) -> None:
    """Before any work is done, refuse a file to write that is an input, or cannot be written."""
    options = dict(vars(args))
    outputs = [options.pop(name, None) for name in ("output", "save")]
    for path in (path for path in outputs if path and path != "-"):
        if os.path.isfile(path):
            for other in filter(os.path.isfile, _inputs(options)):
                if os.path.samefile(path, other):
                    raise symsim.SymsimError(f"{path}: is an input, and symsim will not replace it")
        _check_writable(path)
    if options.get("accept_all"):
        _check_writable(_accepting_config(args))


def _inputs(options: dict[str, object]) -> Iterator[str]:
    """Yield whatever in the command line may name a file, and the settings and standard input."""
    values = [*options.values(), find_config(), "/dev/stdin"]
    for value in values:
        if isinstance(value, list | tuple):
            values += value
        elif isinstance(value, str):
            yield from (value, value.removeprefix("@"))


def _check_writable(path: str) -> None:
    folder = os.path.dirname(os.path.realpath(path))
    is_stream = os.path.exists(path) and not os.path.isfile(path)
    if os.path.isdir(path):
        cause = "is a directory"
    elif not (is_stream or os.path.isdir(folder)):
        cause = "no such file or directory"
    elif not os.access(path if is_stream else folder, os.W_OK):
        cause = "permission denied"
    else:
        return
    raise symsim.SymsimError(f"{path}: cannot be written: {cause}")


def wants_color() -> bool:
    """Colour is only for a terminal, and NO_COLOR turns it off."""
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return wanted and sys.stdout.isatty()


def deliver(result: _Result, args: argparse.Namespace, format: str | None = None) -> None:
    """Print a result, or write it to the file of ``-o``, whose name may choose the format."""
    format, verbose = format or args.format, getattr(args, "verbose", False)
    if args.output:
        result.save(args.output, format=None if format == "text" else format, verbose=verbose)
    else:
        print(result.render(format, verbose=verbose, color=wants_color()))


def print_report(report: symsim.Report, args: argparse.Namespace) -> int:
    """Print a report, and return the exit status. With ``-o``, the log still shows why.

    But the streams of a command that was run then stay its own.
    """
    deliver(report, args)
    if args.output and not hasattr(args, "command"):
        print(report.render("text", verbose=args.verbose), file=sys.stderr)
        complain(f"symsim: {report.verdict}; the report is in {args.output}")
    return exit_status(report, args)


def _accepting_config(args: argparse.Namespace) -> str:
    return str(args.config or find_config() or "symsim.toml")


def exit_status(report: symsim.Report, args: argparse.Namespace) -> int:
    """Return the status for a verdict, unless ``--accept-all`` accepts what is against it."""
    if args.accept_all:
        config = _accepting_config(args)
        complain(f"symsim: {report.accept_all(config)} more accepted in {config}")
        return 0
    return _STATUSES[report.verdict]


def complain(message: str) -> None:
    """Print a line on standard error. A name in it cannot drive the terminal."""
    shown = (c if c.isprintable() else c.encode("unicode_escape").decode() for c in message)
    print("".join(shown), file=sys.stderr)
