"""``check``: many targets, one report."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from typing import IO, TYPE_CHECKING, Any

from symsim._api.config import Opens, as_steps, make_settings
from symsim._api.streams import is_stream, stream_name
from symsim._formats.archive_kinds import is_archive_name
from symsim._fs.system import StrPath, System, files_of, subject_path, with_host_dlls
from symsim._loaders.recipes import find_host
from symsim._loaders.simulation import Simulation
from symsim._model.errors import FileError, SymsimError
from symsim._model.findings import About, Report, conclude
from symsim._model.paths import ancestors, base_name, folder_of, join, normalize
from symsim._model.phrases import count
from symsim._scan.jobs import Job, Request
from symsim._scan.plan import plan_check
from symsim._scan.run import run_here, run_plan, run_spread

if TYPE_CHECKING:
    from concurrent.futures import Executor

_JOBS_TRIED = 10


def check(
    *paths: StrPath | IO[Any],
    system: System | None = None,
    host: StrPath | None = None,
    python: StrPath | None = None,
    opens: Opens = (),
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    notes: bool = False,
    config: StrPath | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], object] | None = None,
    try_releases: bool = False,
    max_version: Iterable[str] = (),
) -> Report:
    """Report what is wrong with programs, libraries, folders, wheels or archives.

    Args:
        paths: The targets. A Python script's imports are followed. Any other text file, or an open
            file, is read for the failures that it shows.
        system: The machine; by default ``System.host()``.
        host: The program that opens each library; by default a bare one.
        python: The interpreter for extension modules and wheels; by default one that suits them.
        opens: Libraries to open after each program starts and before each library. Each is a
            name, or a pair of a name and its scope: ``local`` or ``global``.
        select: Report only these rules.
        ignore: Leave out these rules.
        notes: Report notes too.
        config: A symsim.toml, or a pyproject.toml whose ``[tool.symsim]`` applies.
        executor: Runs the targets, in place of one local process for each core. Its workers need
            symsim, and must see the files under the same paths.
        progress: Called with the number of targets done and their total, as each is done.
        try_releases: Fetch other releases of the Python packages at fault from pip's index, and
            simulate each, to find pins that cure it. Progress goes to the logger ``symsim``.
        max_version: The newest versions that the targets may need of the machine, as ``needs``
            names them: ``GLIBC_2.28``, ``GLIBCXX_3.4.25``, ``MSVC_14.29``.
    """
    settings = make_settings(
        select=select,
        ignore=ignore,
        notes=notes,
        config=config,
        try_releases=try_releases,
        max_version=max_version,
    )
    system = with_host_dlls(system or System.host(), settings.host_dlls)
    request = Request(
        system=system,
        settings=settings,
        host=_find_host(system, settings.host if host is None else host),
        python=None if python is None else os.fspath(python),
        opens=as_steps(opens),
    )
    if not paths:
        raise SymsimError("there is nothing to check: give at least one path")
    located = _locate([p for p in paths if isinstance(p, str | os.PathLike)], request)
    plan = plan_check(located, request)
    for stream in filter(is_stream, paths):
        from symsim._scan.pasted.planning import plan_text

        plan.jobs.append(plan_text(stream, stream_name(stream), request))
    jobs = plan.jobs
    if len(paths) == 1 and len(jobs) == 1 and not jobs[0].group and executor is None:
        report = run_plan(plan, request, functools.partial(run_here, guarded=False))
    elif try_releases and executor is None:  # so that all jobs share the downloads and their limit
        report = run_plan(plan, request, run_here, progress)
    else:
        report = run_plan(plan, request, functools.partial(run_spread, executor=executor), progress)
    if settings.max_versions:
        from symsim._scan.needs import with_limits_judged

        report = with_limits_judged(report, system, located, settings)
    title = count(len(jobs), "target") if len(jobs) != 1 else base_name(jobs[0].path)
    processes = functools.partial(_processes_behind, report, jobs)
    return conclude(
        report, About(title=title, filters=request.settings.filters, processes=processes)
    )


def _find_host(system: System, host: StrPath | None) -> str | None:
    """A host may be a member of an archive, which is opened only by that archive's job."""
    path = "" if host is None else normalize(join(system.cwd, os.fspath(host)))
    archives = filter(is_archive_name, ancestors(path))
    return path if any(map(files_of(system).is_file, archives)) else find_host(system, host)


def _processes_behind(report: Report, jobs: Sequence[Job]) -> Sequence[Simulation]:
    """Simulate again the target that the worst finding is about, for the HTML report."""
    by_path = {job.path: job for job in jobs}
    named = (by_path[p] for finding in report.findings for p in finding.paths if p in by_path)
    for job in itertools.islice(itertools.chain(named, jobs), _JOBS_TRIED):
        with contextlib.suppress(FileError):  # the report says that it cannot be read
            if found := job.simulations():
                return found
    return ()


def _locate(paths: Sequence[StrPath], request: Request) -> list[str]:
    files = files_of(request.system)
    located: dict[tuple[str, str], str] = {}
    for given in paths:
        path = subject_path(request.system, given)
        # Links within one folder, as from libz.so.1 to libz.so.1.3, are one target.
        located.setdefault((folder_of(path), files.real_path(path)), path)
    return list(located.values())
