"""Parses the command line, runs one command, and turns every failure into a line and a code.

Most imports are inside the functions, as they must wait until ``console`` has cleaned ``sys.path``.
"""

import gc
import sys

import symsim
from symsim._cli.isolation import (
    clean_module_path,
    restart_without_loader_variables,
    undo_locale_coercion,
)

COMMANDS = {
    "check": "find the faults of programs, libraries, folders or archives, or explain an error",
    "run": "run a command once, record what it loads, and diagnose that",
    "tree": "show every library that loads, and the rule that found it",
    "why": "explain one symbol or library: who wants it, who won, who lost",
    "import": "simulate Python imports, without running them",
    "exports": "list a library's exports, or check them before shipping",
    "needs": "list the libraries and lowest versions that a build requires of the machine",
    "link": "simulate a compiler or linker command",
    "find": "search files and folders for the definition of a symbol",
    "graph": "draw a process or a whole install, or save it",
    "diff": "compare two processes",
    "explain": "describe a rule",
}
_COULD_NOT_RUN = 2
_INTERRUPTED = 130


def console() -> int:
    """Run the command line as a process of its own, which it may therefore rearrange."""
    try:
        clean_module_path()
        undo_locale_coercion()
        if sys.argv[1:] and sys.argv[1] in COMMANDS:
            restart_without_loader_variables()
        from symsim._cli.signals import FatalSignal, stopping_on_signals
        from symsim._cli.streams import reserve_standard_descriptors

        reserve_standard_descriptors()
        # What is parsed is many long-lived containers, and next to no garbage.
        gc.set_threshold(200_000, 20, 100)
        fatal = FatalSignal()
        with stopping_on_signals():
            return fatal.exit_status(main())
    except KeyboardInterrupt as stop:
        return getattr(stop, "status", _INTERRUPTED)
    finally:
        gc.freeze()


def main(argv: list[str] | None = None) -> int:
    """Run the command line, and return its exit status: negative for a signal, as ``run`` may."""
    from symsim._cli.output import with_errors_reported
    from symsim._cli.streams import guarded_streams

    with guarded_streams():
        return with_errors_reported(lambda: _run(list(sys.argv[1:] if argv is None else argv)))


def _run(argv: list[str]) -> int:
    import argparse
    import importlib

    from symsim._cli.output import check_output_file
    from symsim._cli.progress import logging_progress

    parser = argparse.ArgumentParser(
        prog="symsim",
        description="Simulates the loader: which libraries load, what each symbol binds to, and "
        "what to fix. Only `run` executes anything.",
        epilog="Exit status: 0 pass, 1 fail, 2 could not run, 3 incomplete.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:  # only the chosen command's code is imported
            module = importlib.import_module(f"symsim._cli.commands.{name}_command")
            module.add_arguments(command)
            args = command.parse_args(argv[1:])
            check_output_file(args)
            with logging_progress(getattr(args, "try_releases", False)):
                return int(module.run(args))
    if parser.parse_args(argv).version:
        print(f"symsim {symsim.__version__}")
        return 0
    parser.print_help(sys.stderr)
    return _COULD_NOT_RUN
