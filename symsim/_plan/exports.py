"""Plans the check of what a library, or each library of a release, exports."""

from __future__ import annotations

import functools
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import attrs

from symsim._formats.export_list import list_of_names, read_export_list
from symsim._formats.export_listing import as_baseline, read_baseline, read_library
from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from symsim._fs.system import StrPath, System, files_of, vary
from symsim._loaders.windows.names import origin_of
from symsim._model.binary import Binary
from symsim._model.errors import FileError, SymsimError
from symsim._model.export_list import Baseline, ExportList, PublicApi
from symsim._model.findings import Skipped
from symsim._model.paths import base_name, below, is_absolute, normalize
from symsim._model.phrases import listing
from symsim._plan.contents import Contents, is_collection
from symsim._plan.plan import Plan
from symsim._plan.request import Request
from symsim._plan.scenario import Scenario
from symsim._rules.exports.facts import ExportIndex, Exports, lacks_versions
from symsim._rules.exports.importers import Survey, survey_users
from symsim._rules.exports.pairing import LostLibrary, is_private_copy, pair_libraries
from symsim._rules.exports.summary import summarise


class _Release(NamedTuple):
    """Libraries by their paths inside a folder or archive, which ``is_whole``; or just one."""

    libraries: dict[str, Binary]
    contents: Contents
    is_whole: bool


def plan_exports(
    request: Request,
    path: str,
    expected: StrPath | Iterable[str] | None,
    baseline: str | None,
    users: Sequence[StrPath],
    api: PublicApi,
) -> Plan:
    """The arguments are those of ``check_exports``. A baseline is a file of this machine."""
    files, own_files = request.overlay(), request.overlay(FileSystem())
    if baseline and (is_collection(files, path) or is_collection(own_files, baseline)):
        if expected is not None:
            raise SymsimError("a list of expected exports is for one library, not a release")
        new, old = _read_release(files, path), _read_release(own_files, baseline)
        scenarios = _compare_releases(vary(request.system, files=files), new, old, users)
        return Plan(scenarios, skipped=_find_idle_patterns(api, old.libraries.values()))
    if is_collection(files, path):
        raise FileError(path, "is no single library; give a baseline to compare it with")
    library = read_library(files, path)
    wanted = None if expected is None else _read_expected(expected, library)
    former = None if baseline is None else _read_baseline(baseline, library)
    scenario = _scenario(request.system, library, wanted, former, users)
    compared = [former or library] if former or wanted else []
    return Plan([scenario], skipped=_find_idle_patterns(api, compared))


def _find_idle_patterns(api: PublicApi, compared: Collection[Binary | Baseline]) -> list[Skipped]:
    """A misspelled pattern leaves nothing to compare, which must not pass."""
    names = (name for each in compared for name in each.exports.names)
    if not compared or api == PublicApi() or any(name in api for name in names):
        return []
    reason, advice = "no export is public by these patterns", "try them on a listing"
    return [Skipped(listing((*api.public, *api.private)), reason, incomplete=True, advice=advice)]


def _scenario(
    system: System,
    library: Binary,
    expected: ExportList | None,
    old: Baseline | None,
    users: Sequence[StrPath],
) -> Scenario:
    survey = survey_users(system, library, users, old) if users else Survey()
    index = ExportIndex(library)
    exports = Exports(
        files=files_of(system), index=index, expected=expected, old=old, uses=survey.uses
    )
    covers = {path: path for path in (library.path, *(use.path for use in survey.uses))}
    caveats = [*survey.assumptions, *_list_caveats(exports)]
    skipped = []
    if users and not (survey.uses or survey.errors):
        name = library.soname or base_name(library.path)
        advice = "give the release that they use as --baseline, or name the files that use this one"
        reason = f"nothing there uses {name}"
        skipped = [
            Skipped(os.fspath(each), reason, incomplete=True, advice=advice) for each in users
        ]
    return Scenario(
        ("exports", "files"),
        (exports, *survey.errors),
        covers=covers,
        caveats=caveats,
        skipped=skipped,
        summarise=functools.partial(summarise, exports),
    )


def _list_caveats(exports: Exports) -> Iterator[str]:
    library, expected = exports.library, exports.expected
    if expected and lacks_versions(library) and any(e.version for e in expected.entries):
        yield (
            f"{library.path} has no symbol versions, so the list's version nodes are taken not to "
            "matter; to get them, link with --version-script"
        )
    if exports.old is not None:
        yield (
            "what a name does not show is taken to be the same: the parameters of C functions, and "
            "the layout of types"
        )


def _read_release(files: Overlay, path: str) -> _Release:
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
) -> list[Scenario]:
    """Return a scenario for each pair of libraries, and one for what is left over."""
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
    unpaired = (
        Skipped(each.path, "it is a private copy" if is_private_copy(each) else "it is new")
        for each in new.libraries.values()
        if each not in paired
    )
    facts = (*lost, *new.contents.errors, *old.contents.errors)
    rest = Scenario(("exports", "files"), facts, skipped=[*new.contents.skipped, *unpaired])
    scenarios = [_scenario(system, a, None, as_baseline(b), users) for a, b in pairs]
    if not all(each.skipped for each in scenarios):  # the users need not use every library
        scenarios = [attrs.evolve(each, skipped=()) for each in scenarios]
    return [*scenarios, rest]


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
