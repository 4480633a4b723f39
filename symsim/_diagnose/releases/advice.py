"""Sets up a search with the user's index, and words its result."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Hashable, Iterator, Sequence

import attrs

from symsim._diagnose.releases.pins import Changer, Pins
from symsim._diagnose.releases.search import MAX_SIMULATIONS, Cure, Search
from symsim._diagnose.releases.trial import ReleaseTrials
from symsim._diagnose.subject import Subject
from symsim._model.advice import RELEASES, Hint, Suspect
from symsim._model.errors import FileError
from symsim._model.faults import Fault
from symsim._model.phrases import listing
from symsim._model.settings import Settings
from symsim._packages.downloads import FetchError
from symsim._packages.index import Index, Release
from symsim._packages.index_settings import read_index_settings
from symsim._packages.owners import Owner
from symsim._python.interpreter import Interpreter
from symsim._python.platform_tags import platform_tags
from symsim._rules.packages.installation import Installation


@attrs.define
class _Shared:
    """What one diagnosis shares: the downloads, their limits and the cures so far."""

    indexes: dict[Hashable, Index] = attrs.Factory(dict)
    cures: dict[str, list[Pins]] = attrs.Factory(dict)

    def close(self) -> None:
        for index in self.indexes.values():
            index.downloads.close()


_shared: dict[
    int, _Shared
] = {}  # by the identity of the settings, of which a diagnosis has its own copy


@contextlib.contextmanager
def sharing_downloads(settings: Settings) -> Iterator[None]:
    """Let the trials in a block share what they fetch, and remove it afterwards."""
    with contextlib.closing(_Shared()) as _shared[id(settings)]:
        try:
            yield
        finally:
            del _shared[id(settings)]


def try_releases(
    subject: Subject, targets: Sequence[Fault], suspects: Sequence[Suspect], settings: Settings
) -> list[Hint]:
    """Return the pins that cure some faults as a tried fix, or else say what was tried."""
    process, site = subject.process, suspects[0].site
    assert process is not None
    installation = process.installation(site)
    python = installation.python
    if python is None:
        return [_note("no other release was tried, as no Python is known; name it with --python")]
    shared, platforms = _shared[id(settings)], platform_tags(python, process.simulation)
    try:
        index = _open_index(shared, installation, python, platforms)
    except (FetchError, FileError) as error:
        return [_note(f"no other release was tried: {error}")]
    changer, cures = Changer(installation=installation, index=index, site=site), shared.cures
    with contextlib.ExitStack() as stack:
        trials = ReleaseTrials(subject, targets[0], changer, platforms, settings, stack)
        search = Search(changer, trials)
        cure = search.run(targets, suspects, cures.setdefault(site, []))
    if cure is None:
        return _describe_failure(search, index, suspects, python)
    cures[site].append(cure.pins)
    return _describe_cure(changer, cure, [*index.problems, *search.problems])


def _open_index(
    shared: _Shared, installation: Installation, python: Interpreter, platforms: Sequence[str]
) -> Index:
    """The files and variables of another root are not the user's, so they choose no server."""
    is_here = installation.system.root is None
    env = {**os.environ, **(installation.system.env if is_here else {})}
    is_of_uv = any(each.installer == "uv" for each in installation.distributions)
    settings = read_index_settings(env, python.prefix if is_here else None, uv=is_of_uv)
    abi = "cp{}{}".format(*python.version) + "t" * python.is_free_threaded
    key = (settings, abi, *platforms)
    if key not in shared.indexes:
        shared.indexes[key] = Index(settings, python.markers, abi, platforms)
    return shared.indexes[key]


def _describe_cure(changer: Changer, cure: Cure, problems: Sequence[str]) -> list[Hint]:
    installation, olds = changer.installation, [changer.installed(p.name) for p in cure.pins]
    like = Owner.of(next(filter(None, olds)))
    specs = [f"{pin.name}=={pin.version}" for pin in cure.pins]
    is_same = any(o and o.version == str(p.version) for o, p in zip(olds, cure.pins, strict=True))
    options = ["--no-deps", *["--force-reinstall", "--only-binary=:all:"] * is_same]
    found = installation.cure(installation.commands.pip(like, specs, *options), topic=RELEASES)
    hints = [attrs.evolve(hint, kind="fix") for hint in found]
    if not hints:
        hints = [Hint("fix", f"install {listing(specs, 8)}", topic=RELEASES)]
    if cure.conflicts:
        hints.append(_note(f"that loads, but {listing(map(str, cure.conflicts), 3)}"))
    return [*hints, *([_note(f"not all could be tried: {problems[0]}")] if problems else [])]


def _describe_failure(
    search: Search, index: Index, suspects: Sequence[Suspect], python: Interpreter
) -> list[Hint]:
    parts = []
    if search.tried:
        parts.append(f"tried {_by_project([pin for pins in search.tried for pin in pins])}")
    if search.ruled_out:
        parts.append(f"requirements rule out {_by_project(list(search.ruled_out))}")
    if search.is_exhausted:
        parts.append(f"stopped at the limit of {MAX_SIMULATIONS} trials")
    problems = [*index.problems, *search.problems]
    if not parts and not problems:
        names = listing(each.name for each in suspects)
        parts.append(f"the index has no other suitable wheel of {names} for {python.label} here")
    hints = [_note(f"no other release was found that loads: {'; '.join(parts)}")] if parts else []
    if problems:
        more = f" (and {len(problems) - 1} more)" if problems[1:] else ""
        hints.append(_note(f"other releases could not be tried: {problems[0]}{more}"))
    return hints


def _by_project(releases: Sequence[Release]) -> str:
    versions: dict[str, list[str]] = {}
    for release in sorted(set(releases), key=lambda each: (each.name, each.version)):
        versions.setdefault(release.name, []).append(str(release.version))
    return ", and ".join(f"{name} {listing(each, 10)}" for name, each in versions.items())


def _note(text: str) -> Hint:
    return Hint.note(text, topic=RELEASES)
