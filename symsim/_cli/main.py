"""Parses the command line, runs one command, and turns every failure into a line and a code."""

from __future__ import annotations

import argparse
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

import symsim
from symsim._cli.output import complain

COMMANDS = {
    "check": "report what is wrong with programs, libraries, folders or wheels",
    "tree": "show every library that loads, and the rule that found it",
    "why": "explain one symbol or library: who wants it, who won, who lost",
    "import": "simulate Python imports, without running them",
    "exports": "list a library's exports, or check them before shipping",
    "link": "simulate a compiler or linker command",
    "find": "search files and folders for the definition of a symbol",
    "graph": "draw a process, or save it",
    "diff": "compare two processes",
    "explain": "describe a rule",
}
_COULD_NOT_RUN = 2
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def console() -> int:
    """Run the command line as a process of its own, which can spare the garbage collector's work.

    What is parsed is many long-lived containers, and next to no garbage.
    """
    gc.set_threshold(200_000, 20, 100)
    code = main()
    gc.freeze()
    return code


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line. Return 0 if all is well, 1 for findings, 2 if it could not run."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except symsim.SymsimError as error:
        return _give_up(str(error))
    except MemoryError:
        return _give_up("there is not enough memory")
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except Exception as error:  # an exit status of 1 would pass for a finding
        if os.environ.get("SYMSIM_TRACEBACK"):
            raise
        what = f"{type(error).__name__}: {error}"
        return _give_up(f"a bug in symsim ({what}); set SYMSIM_TRACEBACK=1 to see where")
    return code


def _give_up(message: str) -> int:
    complain(f"symsim: error: {message}")
    return _COULD_NOT_RUN


def _run(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="symsim",
        description="Simulates the loader: which libraries load, what each symbol binds to, and "
        "what to fix. It never runs or loads what it inspects.",
        epilog="Exit status: 0 nothing found, 1 findings, 2 could not run.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:  # only the chosen command's code is imported
            module = importlib.import_module(f"symsim._cli.commands.{name}_command")
            module.add_arguments(command)
            return int(module.run(command.parse_args(argv[1:])))
    if parser.parse_args(argv).version:
        print(f"symsim {symsim.__version__}")
        return 0
    parser.print_help(sys.stderr)
    return _COULD_NOT_RUN
