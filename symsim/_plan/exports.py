"""Plans the check of what a library, or each library of a release, exports."""

from __future__ import annotations

import functools
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import attrs

from symsim._formats.bundles import is_one_file
from symsim._formats.export_list import list_of_names, read_export_list
from symsim._formats.export_listing import as_baseline, read_baseline, read_library
from symsim._formats.probe import without_content_hash
from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from symsim._fs.system import StrPath, System, as_iterable, files_of, subject_path, vary
from symsim._loaders.windows.names import origin_of
from symsim._model.binary import Binary
from symsim._model.errors import FileError, SymsimError
from symsim._model.export_list import Baseline, ExportList, PublicApi
from symsim._model.findings import Skipped
from symsim._model.paths import base_name, below, is_absolute, normalize
from symsim._model.phrases import listing
from symsim._plan.contents import Contents, archive_around, is_collection, mount_around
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

    @property
    def public(self) -> dict[str, Binary]:
        return {path: each for path, each in self.libraries.items() if not is_private_copy(each)}


class _Users(NamedTuple):
    """The files, folders and archives that were named as users, and all that they hold."""

    places: list[str]
    contents: Contents


def plan_exports(
    request: Request,
    path: str,
    expected: StrPath | Iterable[str] | None,
    baseline: str | None,
    users: Sequence[StrPath],
    api: PublicApi,
    typed: Sequence[str],
) -> Plan:
    """The arguments are those of ``check_exports``. A baseline is a file of this machine.

    ``typed`` has the public patterns that were given for this very check.
    """
    files, own_files = request.overlay(), request.overlay(FileSystem())
    mount_around(files, path)
    if baseline and archive_around(own_files, inner := os.path.abspath(baseline)):
        mount_around(own_files, baseline := inner)
    system = vary(request.system, files=files)
    used_by = _read_users(system, files, users)
    if baseline and (_is_release(files, path) or _is_release(own_files, baseline)):
        if expected is not None:
            raise SymsimError("a list of expected exports is for one library, not a release")
        new, old = _read_release(files, path), _read_release(own_files, baseline)
        skipped = _find_idle_patterns(api, list(old.public.values()))
        skipped = skipped or _find_typos(typed, [*new.public.values(), *old.public.values()])
        return Plan(_compare_releases(system, new, old, used_by), skipped=skipped)
    if is_collection(files, path):
        raise FileError(path, "is no single library; give a baseline to compare it with")
    library = read_library(files, path)
    wanted = None if expected is None else _read_expected(expected, library)
    former = None if baseline is None else _read_baseline(own_files, baseline, library)
    for user in used_by.contents.binaries:
        if user.path in used_by.places and user.format != library.format:
            formats = f"{user.format.upper()}, and {library.path} is {library.format.upper()}"
            raise FileError(user.path, f"cannot be a user: it is {formats}")
    skipped = _find_idle_patterns(api, [former or library] if former or wanted else [])
    skipped = skipped or _find_typos(typed, [library, former or library])
    return Plan([_scenario(system, library, wanted, former, used_by)], skipped=skipped)


def _is_release(files: Overlay, path: str) -> bool:
    return is_collection(files, path) or is_one_file(files, path)


def _read_users(system: System, files: Overlay, places: Sequence[StrPath]) -> _Users:
    users = _Users([subject_path(system, place) for place in places], Contents(files))
    for place in users.places:
        users.contents.add(place)
    return users


def _find_typos(patterns: Sequence[str], libraries: Sequence[Binary | Baseline]) -> list[Skipped]:
    """One misspelled pattern among good ones leaves a part of the API unchecked."""
    names = {name for each in libraries for name in each.exports.names}
    idle = (p for p in patterns if not any(map(PublicApi(public=(p,)).__contains__, names)))
    advice = "correct it, or leave it out"
    return [Skipped(p, "no export fits this pattern", incomplete=True, advice=advice) for p in idle]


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
    users: _Users,
) -> Scenario:
    errors = users.contents.errors
    survey = Survey()
    if users.places:
        survey = survey_users(system, library, users.contents.binaries, old)
    index = ExportIndex(library)
    exports = Exports(
        files=files_of(system), index=index, expected=expected, old=old, uses=survey.uses
    )
    covers = {path: path for path in (library.path, *(use.path for use in survey.uses))}
    caveats = [*survey.assumptions, *_list_caveats(exports)]
    skipped = []
    if users.places and not (survey.uses or errors):
        name = library.soname or base_name(library.path)
        advice = "give the release that they use as --baseline, or name the files that use this one"
        reason = f"nothing there uses {name}"
        skipped = [Skipped(each, reason, incomplete=True, advice=advice) for each in users.places]
    return Scenario(
        ("exports", "files"),
        (exports, *errors),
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
    return _Release(libraries, contents, _is_release(files, path))


def _compare_releases(
    system: System, new: _Release, old: _Release, users: _Users
) -> list[Scenario]:
    """Return a scenario for each pair of libraries, and one for what is left over."""
    pairs = pair_libraries(new.public, old.public)
    paired = {library for pair in pairs for library in pair}
    damaged = {base_name(error.path) for error in new.contents.errors}
    # A library that a wheel's repair has renamed since is still shipped.
    held = damaged | {
        without_content_hash(base_name(path)) for path in new.libraries if path not in new.public
    }
    lost = [
        LostLibrary(library)
        for library in (old.public.values() if new.is_whole else ())
        if library not in paired and library.exports and base_name(library.path) not in held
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
    return list_of_names(as_iterable(expected, "a path or a list of names"))


def _read_baseline(files: FileSystem, path: str, library: Binary) -> Baseline:
    old = read_baseline(files, path)
    if old.format != library.format:
        formats = f"{old.format.upper()}, and {library.path} is {library.format.upper()}"
        raise FileError(old.path, f"cannot be the baseline: it is {formats}")
    return old
