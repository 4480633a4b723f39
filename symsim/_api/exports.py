"""``check_exports``: does a library still export what is wanted of it?"""

from __future__ import annotations

import os
from collections.abc import Iterable

from symsim._formats.binaries import read_binary
from symsim._formats.export_list import list_of_names, read_export_list
from symsim._formats.export_listing import read_baseline
from symsim._fs.files import FileSystem
from symsim._fs.system import StrPath, System, files_of, subject_path
from symsim._loaders.windows.disk import Disk
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.export_list import Baseline, ExportList
from symsim._model.findings import Report
from symsim._model.pe import PeBinary
from symsim._model.settings import Settings
from symsim._rules.advice.exports import explain_shortfall
from symsim._rules.broken_forwarder import report_forwarders
from symsim._rules.exports.against_baseline import judge_against_baseline
from symsim._rules.exports.against_list import judge_against_list, lacks_versions
from symsim._rules.exports.against_users import Use, judge_against_users
from symsim._rules.exports.export_limit import report_limit
from symsim._rules.exports.importers import survey_users
from symsim._rules.exports.index import ExportIndex
from symsim._rules.exports.missing_export import ExportFault


def check_exports(
    path: StrPath,
    /,
    *,
    expected: StrPath | Iterable[str] | None = None,
    baseline: StrPath | None = None,
    used_by: StrPath | Iterable[StrPath] = (),
) -> Report:
    """Check the exports of a DLL or an ELF library before it is shipped.

    Args:
        path: The library.
        expected: A .def file, a version script or a plain list; or the names themselves.
        baseline: An older build, or what ``symsim exports --format json`` printed for one.
        used_by: Programs, libraries, or folders of them, whose imports must still be answered.
    """
    system = System.host()
    library = read_binary(files_of(system), subject_path(system, path))
    users = [used_by] if isinstance(used_by, str | os.PathLike) else list(used_by)
    return judge_exports(
        library, system, Settings(), expected=expected, baseline=baseline, users=users
    )


def judge_exports(
    library: Binary,
    system: System,
    settings: Settings,
    *,
    expected: StrPath | Iterable[str] | None = None,
    baseline: StrPath | None = None,
    users: Iterable[StrPath] = (),
) -> Report:
    """Return the report on a library's exports."""
    index, files = ExportIndex(library), files_of(system)
    shortfalls: list[ExportFault] = []
    findings, assumptions = [], []
    uses: list[Use] = []
    wanted = None if expected is None else _read_expected(expected)
    if wanted is not None:
        shortfalls += judge_against_list(index, wanted)
        if lacks_versions(library) and any(entry.version for entry in wanted.entries):
            assumptions.append(
                f"{library.path} has no symbol versions, so the list's version nodes are taken not "
                "to matter; to get them, link with --version-script"
            )
    old = None if baseline is None else _read_baseline(baseline, library)
    if users:
        survey = survey_users(system, library, users, old)
        uses = survey.uses
        findings += survey.findings
        assumptions += survey.assumptions
    if old is not None:
        matter = _ordinals_matter(wanted, uses)
        shortfalls += judge_against_baseline(index, old, ordinals_matter=matter)
        assumptions.append(
            "what a name does not show is taken to be the same: the parameters of C functions, "
            "and the layout of types"
        )
    shortfalls = _join(shortfalls, list(judge_against_users(index, uses, old)))
    if isinstance(library, PeBinary):
        findings += [
            *report_forwarders(
                Disk(files), library, dead_ends=True, users=_importers(library, uses)
            ),
            *report_limit(library),
        ]
    explained = [
        explain_shortfall(files, library, s) if settings.keeps(s.finding) else s.finding
        for s in shortfalls
    ]
    assumptions += [
        f"{f.message}; the linker is taken to have chosen the numbers, and users to import by name"
        for f in explained
        if f.rule == "changed-export" and f.severity == "note"
    ]
    return settings.report([*explained, *findings], assumptions)


def _join(general: list[ExportFault], of_users: list[ExportFault]) -> list[ExportFault]:
    """A user that a renumbering is known to harm replaces the warning that some user may be."""
    harmed = {n for s in of_users if s.finding.rule == "changed-export" for n in s.finding.symbols}
    return [
        s for s in general if s.finding.severity == "error" or harmed.isdisjoint(s.finding.symbols)
    ] + of_users


def _ordinals_matter(wanted: ExportList | None, uses: Iterable[Use]) -> bool:
    pinned = (entry.ordinal for entry in (wanted.entries if wanted else ()))
    imported = (symbol.ordinal for use in uses for symbol in use.symbols)
    return any(ordinal is not None for ordinal in (*pinned, *imported))


def _importers(dll: PeBinary, uses: Iterable[Use]) -> dict[str, list[str]]:
    """Return the files that import each export, whether by name or by ordinal."""
    importers: dict[str, list[str]] = {}
    for use in uses:
        for export in filter(None, (dll.directory.find(symbol.name) for symbol in use.symbols)):
            importers.setdefault(export.name, []).append(use.path)
    return importers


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
