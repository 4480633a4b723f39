"""``check_exports`` and ``list_exports``: what a library exports, and whether that will do."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from symsim._api.config import make_settings
from symsim._api.load import read
from symsim._demangle import demangle_all
from symsim._diagnose.driver import diagnose
from symsim._diagnose.exports import ExportsSubject
from symsim._formats.binaries import read_binary
from symsim._formats.export_list import list_of_names, read_export_list
from symsim._formats.export_listing import listing_to_dict, read_baseline
from symsim._fs.files import FileSystem
from symsim._fs.system import StrPath, System, files_of, subject_path
from symsim._model.binary import Binary
from symsim._model.display import Displayable
from symsim._model.errors import FileError
from symsim._model.export_list import Baseline, ExportList
from symsim._model.findings import About, Report, conclude
from symsim._model.symbols import Symbol
from symsim._rules.exports.facts import ExportIndex, Exports
from symsim._rules.exports.importers import Survey, survey_users


def check_exports(
    path: StrPath,
    /,
    *,
    expected: StrPath | Iterable[str] | None = None,
    baseline: StrPath | None = None,
    used_by: StrPath | Iterable[StrPath] = (),
    system: System | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    notes: bool = False,
    config: StrPath | None = None,
) -> Report:
    """Check the exports of a DLL or an ELF library before it is shipped.

    Args:
        path: The library.
        expected: A .def file, a version script or a plain list; or the names themselves.
        baseline: An older build, or what ``symsim exports --format json`` printed for one.
        used_by: Programs, libraries, or folders of them, whose imports must still be answered.

    The other options are those of ``check``.
    """
    settings = make_settings(select=select, ignore=ignore, notes=notes, config=config)
    system = system or System.host()
    library = read_binary(files_of(system), subject_path(system, path))
    wanted = None if expected is None else _read_expected(expected)
    old = None if baseline is None else _read_baseline(baseline, library)
    places = [used_by] if isinstance(used_by, str | os.PathLike) else list(used_by)
    survey = survey_users(system, library, places, old) if places else Survey()
    exports = Exports(
        files=files_of(system),
        index=ExportIndex(library),
        expected=wanted,
        old=old,
        uses=survey.uses,
    )
    report = diagnose([ExportsSubject(exports, survey.errors)], settings, survey.assumptions)
    about = About(clean="no export is missing or changed", filters=settings.filters)
    return conclude(report, about)


def _read_expected(expected: StrPath | Iterable[str]) -> ExportList:
    if isinstance(expected, str | os.PathLike):
        return read_export_list(FileSystem(), os.fspath(expected))
    return list_of_names(expected)


def _read_baseline(path: StrPath, library: Binary) -> Baseline:
    old = read_baseline(FileSystem(), os.fspath(path))
    if old.format != library.format:
        formats = f"{old.format.upper()}, and {library.path} is {library.format.upper()}"
        raise FileError(old.path, f"cannot be the baseline: it is {formats}")
    return old


class ExportListing(Displayable):
    """What ``list_exports`` returns. It also renders as ``raw``, which does not demangle."""

    def __init__(self, library: Binary, symbols: Sequence[Symbol], /) -> None:
        self._library, self._symbols = library, tuple(symbols)

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        """The exports, by ordinal and then by name."""
        return self._symbols

    def to_dict(self) -> dict[str, Any]:
        """Return the listing as plain data. Saved as JSON, it can serve as a baseline."""
        return listing_to_dict(self._library, self._symbols)


def list_exports(
    path: StrPath, /, *, filter: str | None = None, system: System | None = None
) -> ExportListing:
    """List what a library exports, or only the names that hold a text or fit a wildcard."""
    library = read(path, system=system)
    return ExportListing(library, _select(list(library.exports), filter))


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
