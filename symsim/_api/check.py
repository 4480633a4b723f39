"""``check``: many targets, one report."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from symsim._api.config import make_settings
from symsim._fs.system import StrPath, System, files_of, subject_path
from symsim._loaders.recipes import find_host
from symsim._model.errors import SymsimError
from symsim._model.findings import Report
from symsim._model.linkmap import folder_of
from symsim._model.steps import Open
from symsim._scan.jobs import Job, Request
from symsim._scan.plan import plan_jobs
from symsim._scan.run import run_jobs

if TYPE_CHECKING:
    from concurrent.futures import Executor


def check(
    *paths: StrPath,
    system: System | None = None,
    host: StrPath | None = None,
    python: StrPath | None = None,
    opens: Iterable[StrPath] = (),
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    notes: bool = False,
    config: StrPath | None = None,
    executor: Executor | None = None,
) -> Report:
    """Report what is wrong with programs, libraries, folders or wheels.

    Args:
        paths: The targets.
        system: The machine; by default ``System.host()``.
        host: The program that opens each library; by default a bare one.
        python: The interpreter for extension modules and wheels; by default one that suits them.
        opens: Libraries to open, local, after each program starts and before each library.
        select: Report only these rules.
        ignore: Leave out these rules.
        notes: Report notes too.
        config: A pyproject.toml whose ``[tool.symsim]`` applies.
        executor: Runs the targets, in place of one local process for each core. Its workers need
            symsim, and must see the files under the same paths.
    """
    system = system or System.host()
    names = [opens] if isinstance(opens, str | os.PathLike) else opens
    request = Request(
        system=system,
        settings=make_settings(select=select, ignore=ignore, notes=notes, config=config),
        host=find_host(system, host),
        python=None if python is None else os.fspath(python),
        opens=tuple(Open(name=os.fspath(name)) for name in names),
    )
    return run_jobs(*plan_check(paths, request), executor=executor)


def plan_check(paths: Sequence[StrPath], request: Request) -> tuple[list[Job], list[str]]:
    """Return the jobs for the paths that a user named, and assumptions about what is left out."""
    if not paths:
        raise SymsimError("there is nothing to check: give at least one path")
    files = files_of(request.system)
    located: dict[tuple[str, str], str] = {}
    for given in paths:
        path = subject_path(request.system, given)
        # Links within one folder, as from libz.so.1 to libz.so.1.3, are one target.
        located.setdefault((folder_of(path), files.real_path(path)), path)
    return plan_jobs(list(located.values()), request)
