"""``check_exports`` and ``list_exports``: what a library exports, and whether that will do."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from symsim._api.config import make_settings
from symsim._demangle import demangle_all
from symsim._diagnose.driver import diagnose
from symsim._diagnose.exports import ExportsSubject
from symsim._diagnose.subject import Subject
from symsim._formats.export_list import list_of_names, read_export_list
from symsim._formats.export_listing import as_baseline, listing_to_dict, read_baseline, read_library
from symsim._fs.files import FileSystem
from symsim._fs.system import StrPath, System, files_of, subject_path, vary
from symsim._fs.wheel import WheelFiles
from symsim._loaders.windows.names import origin_of
from symsim._model.binary import Binary
from symsim._model.display import Displayable
from symsim._model.errors import FileError, SymsimError
from symsim._model.export_list import Baseline, ExportList
from symsim._model.findings import About, Report, Skipped, conclude
from symsim._model.paths import base_name, below, is_absolute, normalize
from symsim._model.symbols import Symbol
from symsim._rules.exports.facts import ExportIndex, Exports
from symsim._rules.exports.importers import Survey, survey_users
from symsim._rules.exports.pairing import LostLibrary, is_private_copy, pair_libraries
from symsim._scan.contents import Contents, is_collection


class _Release(NamedTuple):
    """Libraries by their paths inside a folder or archive, which ``is_whole``; or just one."""

    libraries: dict[str, Binary]
    contents: Contents
    is_whole: bool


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
        path: The library, or its import library. With a baseline, also a folder or an archive.
        expected: A .def file, an import library, a version script or a plain list; or the names.
        baseline: An older build, or what ``symsim exports --format json`` printed for one. The
            libraries of a folder, wheel or archive are each paired with their successor.
        used_by: Programs, libraries, or folders of them, whose imports must still be answered.

    The other options are those of ``check``.
    """
    settings = make_settings(select=select, ignore=ignore, notes=notes, config=config)
    system = system or System.host()
    places = [used_by] if isinstance(used_by, str | os.PathLike) else list(used_by)
    located = subject_path(system, path)
    older = None if baseline is None else os.fspath(baseline)
    with WheelFiles(files_of(system)) as files, WheelFiles(FileSystem()) as own_files:
        if older and (is_collection(files, located) or is_collection(own_files, older)):
            if expected is not None:
                raise SymsimError("a list of expected exports is for one library, not a release")
            new, old = _read_release(files, located), _read_release(own_files, older)
            subjects = _compare_releases(vary(system, files=files), new, old, places)
        else:
            if is_collection(files, located):
                raise FileError(located, "is no single library; give a baseline to compare it with")
            library = read_library(files, located)
            wanted = None if expected is None else _read_expected(expected, library)
            former = None if older is None else _read_baseline(older, library)
            subjects = [_subject(system, library, wanted, former, places)]
        report = diagnose(subjects, settings)
    inputs = [os.fspath(p) for p in (path, expected, baseline) if isinstance(p, str | os.PathLike)]
    about = About(
        clean="no export is missing or changed", filters=settings.filters, targets=tuple(inputs)
    )
    return conclude(report, about)


def _subject(
    system: System,
    library: Binary,
    expected: ExportList | None,
    old: Baseline | None,
    users: Sequence[StrPath],
) -> Subject:
    survey = survey_users(system, library, users, old) if users else Survey()
    index = ExportIndex(library)
    exports = Exports(
        files=files_of(system), index=index, expected=expected, old=old, uses=survey.uses
    )
    return ExportsSubject(exports, survey.errors).assuming(survey.assumptions)


def _read_release(files: WheelFiles, path: str) -> _Release:
    contents = Contents(files)
    contents.add(path := os.path.abspath(path) if not is_absolute(path) else path)
    libraries = {
        below(normalize(each.path), normalize(path)) or base_name(each.path): each
        for each in contents.binaries
        if each.kind == "library" and origin_of(base_name(each.path)) != "api-set"
    }
    if not (libraries or contents.errors):
        raise FileError(path, "it holds no library")
    return _Release(libraries, contents, is_collection(files, path))


def _compare_releases(
    system: System, new: _Release, old: _Release, users: Sequence[StrPath]
) -> list[Subject]:
    """Return a subject for each pair of libraries, and one for what is left over."""
    public = ({p: b for p, b in r.libraries.items() if not is_private_copy(b)} for r in (new, old))
    ours, theirs = public
    pairs = pair_libraries(ours, theirs)
    paired = {library for pair in pairs for library in pair}
    damaged = {base_name(error.path) for error in new.contents.errors}
    lost = [
        LostLibrary(library)
        for library in (theirs.values() if new.is_whole else ())
        if library not in paired and library.exports and base_name(library.path) not in damaged
    ]
    rest = Subject(["exports", "files"], *lost, *new.contents.errors, *old.contents.errors)
    rest.skipped += new.contents.skipped
    rest.skipped += [
        Skipped(each.path, "it is a private copy" if is_private_copy(each) else "it is new")
        for each in new.libraries.values()
        if each not in paired
    ]
    return [*(_subject(system, a, None, as_baseline(b), users) for a, b in pairs), rest]


def _read_expected(expected: StrPath | Iterable[str], library: Binary) -> ExportList:
    if isinstance(expected, str | os.PathLike):
        return read_export_list(FileSystem(), os.fspath(expected), base_name(library.path))
    return list_of_names(expected)


def _read_baseline(path: StrPath, library: Binary) -> Baseline:
    old = read_baseline(FileSystem(), os.fspath(path))
    if old.format != library.format:
        formats = f"{old.format.upper()}, and {library.path} is {library.format.upper()}"
        raise FileError(old.path, f"cannot be the baseline: it is {formats}")
    return old


class ExportListing(Displayable):
    """What ``list_exports`` returns. It also renders as ``raw``, which does not demangle."""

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
    system: System | None = None,
    report: Report | None = None,
) -> ExportListing:
    """List what a library exports, or only the names that hold a text or fit a wildcard.

    The listing's JSON also has the keys of a ``report`` on the library, if one is given.
    """
    files = files_of(system) if system else FileSystem()
    library = read_library(files, subject_path(system, path) if system else os.fspath(path))
    return ExportListing(library, _select(list(library.exports), filter), report)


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
