"""``diagnose``: from an exception or its text to the cause."""

from __future__ import annotations

import io
import os
import sys
import traceback

from symsim._api.check import check
from symsim._api.targets import Targets
from symsim._fs.system import StrPath, System, vary
from symsim._model.errors import SymsimError
from symsim._model.findings import Report
from symsim._model.library_names import is_library_name
from symsim._model.settings import Settings
from symsim._model.steps import Open
from symsim._plan.plan import Plan
from symsim._plan.request import Request
from symsim._plan.scenario import Scenario
from symsim._plan.text import task_for_text

_NAME = "the error"
_READ_AT_START = ("LD_LIBRARY_PATH", "LD_PRELOAD")


class _Text(io.StringIO):
    name = _NAME


def diagnose(
    error: BaseException | str, /, *, system: System | None = None, python: StrPath | None = None
) -> Report:
    """Report the cause of a failure to load a library or to find a symbol.

    A failure that cannot be reproduced is a finding too. Text that shows none raises an error.

    Args:
        error: An exception, or what any program printed.
        system: The machine; by default ``System.host()``. With neither this nor ``python``, an
            exception is judged in this very process, with the libraries that it has loaded.
        python: The interpreter; by default the one that the paths in the text lead to.
    """
    if not isinstance(error, BaseException | str):
        raise SymsimError(f"an error is an exception or a str, not a {type(error).__name__}")
    text = error if isinstance(error, str) else text_of(error)
    if isinstance(error, str) or system or python:
        return check(_Text(text), system=system, python=python)
    return diagnose_here(text)


def text_of(error: BaseException) -> str:
    """Return an exception's traceback, and what the command printed if it is about a command."""
    printed = getattr(error, "stderr", None)
    printed = os.fsdecode(printed) if isinstance(printed, str | bytes) else ""
    text = "".join([printed, "\n", *traceback.format_exception(error)])
    # The loader's message names what is missing, and only the last frame what was being opened.
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    values = frames[-1].f_locals.values() if frames and isinstance(error, OSError) else ()
    paths = (each for each in values if isinstance(each, str) and is_library_name(each))
    opened = next(filter(os.path.isfile, paths), None)
    return f"{text.rstrip()} (in {os.path.abspath(opened)})\n" if opened else text


def diagnose_here(text: str) -> Report:
    """Judge an error of this process, in the state that the process is in."""
    request, guesses = _own_request()
    task = task_for_text(request, _Text(text), _NAME, is_live=True)
    plan = Plan([Scenario(guesses=guesses)], tasks=[task], artefacts=[_NAME])
    targets = Targets(plan, _NAME, request)
    targets.simulate()  # the process may have changed by the time that the report is drawn
    return targets.check(Settings())


def _own_request() -> tuple[Request, list[str]]:
    """Return this process as a request, and what the user should know of it."""
    from symsim._evidence.live import own_recipe

    try:
        recipe = own_recipe()
    except SymsimError as error:
        system, opens = System.host(), tuple[Open, ...]()
        said = [f"this process has loaded nothing that matters (it cannot be read: {error})"]
    else:
        system, opens = recipe.system, tuple(s for s in recipe.steps if isinstance(s, Open))
        said = [
            f"the loader read {name} when this process started, so the later change to "
            "os.environ has no effect"
            for name in _READ_AT_START
            if system.env.get(name) != os.environ.get(name)
        ]
    # The standard folders are found again. These are what the program has put before or after.
    known = (sys.base_prefix, sys.prefix)
    added = [os.path.abspath(f) for f in sys.path if isinstance(f, str) and not f.startswith(known)]
    system = vary(system, env={**system.env, "PYTHONPATH": os.pathsep.join(added)})
    return Request(system=system, python=sys.executable, opens=opens), said
