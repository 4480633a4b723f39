"""``check``: many targets, one report."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import IO, TYPE_CHECKING, Any

from symsim._fs.system import StrPath, System

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from symsim._api.config import Opens
    from symsim._judge.run import Progress
    from symsim._model.findings import Report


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
    fail_on: str | None = None,
) -> Report:
    """Report what is wrong with programs, libraries, folders, wheels or archives.

    Args:
        paths: The targets. A Python script's imports are followed. Any other text file, or an open
            file, is read for the failures that it shows. With none, the system must be an image,
            and its entry point is taken.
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
        progress: Called with the number of targets done and their total, as each is done. By
            default, a terminal or a notebook shows a bar.
        try_releases: Fetch other releases of the Python packages at fault from their index, and
            simulate each, to find pins that cure it. Progress goes to the logger ``symsim``.
        max_version: The newest versions that the targets may need of the machine, as ``needs``
            names them: ``GLIBC_2.28``, ``GLIBCXX_3.4.25``, ``MSVC_14.29``, ``WINDOWS_10.0.17763``.
        fail_on: The least severity that makes the verdict ``fail``: ``error`` or ``warning``.
    """
    folders = (
        path for path in paths if isinstance(path, str | os.PathLike) and os.path.isdir(path)
    )
    if executor is None and (paths[1:] or any(folders)):
        from symsim._judge.pool import prepare_worker

        prepare_worker()  # it starts up while this process imports the rest
    from symsim._api.config import make_settings
    from symsim._api.targets import find_targets

    settings = make_settings(
        select=select,
        ignore=ignore,
        notes=notes,
        config=config,
        try_releases=try_releases,
        max_version=max_version,
        fail_on=fail_on,
    )
    targets = find_targets(paths, settings, system=system, host=host, python=python, opens=opens)
    return targets.check(settings, executor, progress)
