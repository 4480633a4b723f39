"""``check``: many targets, one report."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from typing import IO, TYPE_CHECKING, Any

from symsim._api.config import Opens, as_steps, make_settings
from symsim._api.streams import is_stream, stream_name
from symsim._diagnose.process import ProcessSubject
from symsim._formats.archive_kinds import is_archive_name
from symsim._fs.system import StrPath, System, files_of, subject_path, with_host_dlls
from symsim._loaders.recipes import find_host
from symsim._model.errors import SymsimError
from symsim._model.findings import About, Report, conclude
from symsim._model.paths import ancestors, base_name, folder_of, join, normalize
from symsim._model.phrases import listing
from symsim._model.settings import Settings
from symsim._scan.explore import explore
from symsim._scan.jobs import Request
from symsim._scan.plan import plan_check
from symsim._scan.run import run_here, run_plan, run_spread

if TYPE_CHECKING:
    from concurrent.futures import Executor

Progress = Callable[[int, int], object]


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
    progress: Progress | None = None,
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
    targets = Targets(paths, settings, system=system, host=host, python=python, opens=opens)
    return targets.check(executor, progress)


class Targets:
    """What was given to ``check`` or ``scan``, with its plan."""

    def __init__(
        self,
        paths: Sequence[StrPath | IO[Any]],
        settings: Settings,
        *,
        system: System | None,
        host: StrPath | None,
        python: StrPath | None,
        opens: Opens,
    ) -> None:
        system = with_host_dlls(system or System.host(), settings.host_dlls)
        self._request = request = Request(
            system=system,
            settings=settings,
            host=_find_host(system, settings.host if host is None else host),
            python=None if python is None else os.fspath(python),
            opens=as_steps(opens),
        )
        if not paths:
            raise SymsimError("there is nothing to check: give at least one path")
        self._located = _locate([p for p in paths if isinstance(p, str | os.PathLike)], request)
        self._plan = plan_check(self._located, request)
        self._names = [*self._located]
        for stream in filter(is_stream, paths):
            from symsim._scan.pasted.planning import plan_text

            self._names.append(stream_name(stream))
            self._plan.jobs.append(plan_text(stream, self._names[-1], request))
        jobs = self._plan.jobs
        self._is_single = len(paths) == 1 and len(jobs) == 1 and not jobs[0].group
        self.title = listing(dict.fromkeys(map(base_name, self._names)), 3)

    def check(self, executor: Executor | None, progress: Progress | None) -> Report:
        plan, request, settings = self._plan, self._request, self._request.settings
        if self._is_single and executor is None:
            report = run_plan(plan, request, functools.partial(run_here, guarded=False))
        elif settings.try_releases and executor is None:  # so that the jobs share their downloads
            report = run_plan(plan, request, run_here, progress)
        else:
            spread = functools.partial(run_spread, executor=executor)
            report = run_plan(plan, request, spread, progress)
        if settings.max_versions:
            from symsim._scan.needs import with_limits_judged

            report = with_limits_judged(report, request.system, self._located, settings)
        about = About(
            title=self.title,
            filters=settings.filters,
            targets=tuple(self._names),
            processes=lambda: [each.simulation for each in self.explore(None)],
        )
        return conclude(report, about)

    def explore(self, progress: Progress | None) -> Sequence[ProcessSubject]:
        """Simulate the processes, for a scan or for the HTML report."""
        return explore(self._plan, self._request, progress, guarded=not self._is_single)


def _find_host(system: System, host: StrPath | None) -> str | None:
    """A host may be a member of an archive, which is opened only by that archive's job."""
    path = "" if host is None else normalize(join(system.cwd, os.fspath(host)))
    archives = filter(is_archive_name, ancestors(path))
    return path if any(map(files_of(system).is_file, archives)) else find_host(system, host)


def _locate(paths: Sequence[StrPath], request: Request) -> list[str]:
    files = files_of(request.system)
    located: dict[tuple[str, str], str] = {}
    for given in paths:
        path = subject_path(request.system, given)
        # Links within one folder, as from libz.so.1 to libz.so.1.3, are one target.
        located.setdefault((folder_of(path), files.real_path(path)), path)
    return list(located.values())
