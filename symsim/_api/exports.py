"""``check_exports`` and ``list_exports``: what a library exports, and whether that will do."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

import attrs

from symsim._api.config import make_settings
from symsim._api.config_file import public_api
from symsim._api.targets import prepare_for_files
from symsim._demangle import demangle_all
from symsim._formats.export_listing import listing_to_dict, read_library
from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from symsim._fs.system import StrPath, System, as_path, files_of, subject_path
from symsim._judge.run import Runner
from symsim._model.binary import Binary
from symsim._model.display import Displayable
from symsim._model.errors import SymsimError
from symsim._model.findings import About, Report
from symsim._model.paths import join, normalize
from symsim._model.symbols import Symbol
from symsim._plan.contents import archive_around, mount_around
from symsim._plan.exports import plan_exports
from symsim._plan.plan import Plan, Task
from symsim._plan.request import Request
from symsim._report.build import build_report
from symsim._rules.exports import unused_export


def check_exports(
    path: StrPath,
    /,
    *,
    expected: StrPath | Iterable[str] | None = None,
    baseline: StrPath | None = None,
    used_by: StrPath | Iterable[StrPath] = (),
    public: Iterable[str] = (),
    private: Iterable[str] = (),
    unused: bool = False,
    system: System | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    notes: bool = False,
    config: StrPath | None = None,
    fail_on: str | None = None,
) -> Report:
    """Check the exports of a library before it is shipped.

    Args:
        path: The library, or its import library. With a baseline, also a folder or an archive.
        expected: A .def file, an import library, a version script or a plain list; or the names.
        baseline: An older build, or its listing as JSON or as a .def file. The
            libraries of a folder, wheel or archive are each paired with their successor.
        used_by: Programs, libraries, folders or archives, whose imports must still be answered.
        public: Wildcards for raw or C++ names. If there are any, only those that fit are compared.
        private: The same for the names that are not compared.
        unused: List the exports that no file of ``used_by`` takes, as a note.

    The other options are those of ``check``.
    """
    settings = make_settings(
        select=select, ignore=ignore, notes=notes, config=config, fail_on=fail_on
    )
    users = [used_by] if isinstance(used_by, str | os.PathLike) else list(used_by)
    if unused and not users:
        raise SymsimError("to tell which exports are unused, name their users with --used-by")
    given, stored = public_api(public, private), settings.api
    api = public_api(given.public or stored.public, given.private + stored.private)
    listed = (unused_export.RULE.name,) if unused else settings.listed
    settings = attrs.evolve(settings, api=api, listed=listed)
    system = prepare_for_files(system, [path, *users])
    located = _as_member(system, path) or subject_path(system, path)
    planner = functools.partial(
        plan_exports,
        path=located,
        expected=expected,
        baseline=None if baseline is None else as_path(baseline),
        users=users,
        api=api,
        typed=given.public,
    )
    plan = Plan(tasks=[Task(planner, Request(system=system), located)], artefacts=[located])
    inputs = [os.fspath(p) for p in (path, expected, baseline) if isinstance(p, str | os.PathLike)]
    about = About(clean="no export is missing or changed", inputs=tuple(inputs))
    return build_report(Runner(settings).run(plan), settings, about)


class ExportListing(Displayable):
    """What ``list_exports`` returns. It also renders as ``raw`` names, and as a ``def`` file."""

    def __init__(
        self, library: Binary, symbols: Sequence[Symbol], report: Report | None, /
    ) -> None:
        self._library, self._symbols, self._report = library, tuple(symbols), report

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        """The exports, by ordinal and then by name."""
        return self._symbols

    def to_dict(self) -> dict[str, Any]:
        """Return the listing as plain data. Saved as JSON, it can serve as a baseline."""
        report = self._report.to_dict() if self._report else {}
        return report | listing_to_dict(self._library, self._symbols)


def list_exports(
    path: StrPath,
    /,
    *,
    filter: str | None = None,
    public: Iterable[str] = (),
    private: Iterable[str] = (),
    system: System | None = None,
    report: Report | None = None,
) -> ExportListing:
    """List what a library exports, or only the names that hold a text or fit a wildcard.

    ``public`` and ``private`` are as for ``check_exports``. The listing's JSON also has the keys of
    a ``report`` on the library, if one is given.
    """
    if not isinstance(filter, str | None):
        raise SymsimError(f"filter must be a string, not {filter!r}")
    system = system and prepare_for_files(system, [path])
    located = _as_member(system or System(cwd=os.curdir), path)
    with Overlay(files_of(system) if system else FileSystem()) as files:
        mount_around(files, located or "")
        given = located or (subject_path(system, path) if system else as_path(path))
        library = read_library(files, given)
    api = public_api(public, private)
    symbols = [symbol for symbol in library.exports if symbol.name in api]
    return ExportListing(library, _select(symbols, filter), report)


def _as_member(system: System, path: StrPath) -> str | None:
    """Return the absolute form of a path such as ``ARCHIVE/MEMBER``."""
    whole = normalize(join(system.cwd, as_path(path)))
    return whole if archive_around(files_of(system), whole) else None


def _select(exports: Sequence[Symbol], text: str | None) -> list[Symbol]:
    """Return the exports in a fixed order. The text may be in the raw name or the demangled one."""
    exports = sorted(exports, key=lambda s: (s.ordinal or 0, s.name, s.version or ""))
    if text is None:
        return exports
    spellings = demangle_all(symbol.name for symbol in exports)
    return [
        symbol
        for symbol, spelling in zip(exports, spellings, strict=True)
        if any(text in name or fnmatchcase(name, text) for name in (symbol.name, spelling))
        or ("::" in text and fnmatchcase(spelling, f"* {text}"))  # MSVC puts the type first
    ]
