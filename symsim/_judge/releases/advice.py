"""Sets up a search with the user's index, and words its result."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence

import attrs

from symsim._children import child_environment
from symsim._judge.releases.pins import Changer, Pins
from symsim._judge.releases.search import MAX_SIMULATIONS, Cure, PinSearch
from symsim._judge.releases.trial import ReleaseTrials
from symsim._model.advice import Suspect
from symsim._model.faults import Fault
from symsim._model.hints import RELEASES, Hint
from symsim._model.phrases import listing
from symsim._model.settings import Settings
from symsim._packages.index import Index, Release
from symsim._packages.installers import FetchError, Installer, Pip, Uv
from symsim._plan.scenario import Scenario
from symsim._python.interpreter import Interpreter
from symsim._python.platform_tags import platform_tags
from symsim._rules.packages.installation import Installation


@attrs.define
class _Shared:
    """What one diagnosis shares: the downloads, their limits and the cures so far."""

    indexes: dict[Installer, Index] = attrs.Factory(dict)
    cures: dict[str, list[Pins]] = attrs.Factory(dict)

    def close(self) -> None:
        for index in self.indexes.values():
            index.close()


# By the identity of the settings, of which a diagnosis has its own copy.
_shared: dict[int, _Shared] = {}


@contextlib.contextmanager
def sharing_downloads(settings: Settings) -> Iterator[None]:
    """Let the trials in a block share what they fetch, and remove it afterwards."""
    with contextlib.closing(_Shared()) as _shared[id(settings)]:
        try:
            yield
        finally:
            del _shared[id(settings)]


def try_releases(
    scenario: Scenario, targets: Sequence[Fault], suspects: Sequence[Suspect], settings: Settings
) -> list[Hint]:
    """Return the pins that cure some faults as a tried fix, or else say what was tried."""
    process, site = scenario.process, suspects[0].site
    if scenario.imports:
        installation = Installation.of(scenario.imports.script.environment)
    else:
        installation = Installation.around(process.system, site, is_windows=process.is_windows)
    python = installation.python
    if python is None:
        return [_note("no other release was tried, as no Python is known; name it with --python")]
    shared, platforms = _shared[id(settings)], platform_tags(python, process)
    try:
        installer = _find_installer(installation, python, platforms, suspects)
    except FetchError as error:
        return [_note(f"no other release was tried: {error}")]
    if installer not in shared.indexes:
        shared.indexes[installer] = Index(installer)
    index = shared.indexes[installer]
    changer, cures = Changer(installation=installation, index=index, site=site), shared.cures
    search = PinSearch(changer, ReleaseTrials(scenario, targets[0], changer, platforms, settings))
    cure = search.run(targets, suspects, cures.setdefault(site, []))
    if cure is None:
        return _describe_failure(search, index, suspects, python)
    cures[site].append(cure.pins)
    return _describe_cure(changer, cure, [*index.problems, *search.problems])


def _find_installer(
    installation: Installation,
    python: Interpreter,
    platforms: Sequence[str],
    suspects: Sequence[Suspect],
) -> Installer:
    """Return the tool that installed the suspects, as the user would run it."""
    system, project, env = installation.system, installation.project, child_environment()
    pip = Pip(
        version=python.markers["python_full_version"],
        abi="cp{}{}".format(*python.version) + ("t" if python.is_free_threaded else ""),
        platforms=tuple(platforms),
        env=env,
    )
    if system.root is not None or python.is_windows != (os.name == "nt"):
        # Another machine's files and variables are not the user's, so they choose no server.
        if not (env.get("PIP_INDEX_URL") or env.get("PIP_NO_INDEX")):
            raise FetchError("another system's index is not known; name it in PIP_INDEX_URL")
        return pip
    # The inspected process's variables hold settings, but must not choose the code that we run.
    env |= {n: v for n, v in system.env.items() if not n.startswith(("LD_", "PYTHON", "PATH"))}
    names = {each.name for each in suspects}
    tools = {each.installer or "pip" for each in installation.distributions if each.key in names}
    if project and project.tool:
        tools = {project.tool}
    if tools == {"pip"}:
        return attrs.evolve(pip, env=env, cwd=system.cwd, prefix=python.prefix)
    if tools != {"uv"}:
        raise FetchError(f"the index of {listing(sorted(tools))} is not known")
    try:
        locked = project.locked_indexes(installation.files) if project and project.tool else {}
    except ValueError:
        raise FetchError("uv.lock cannot be read, so the index is not known") from None
    cwd = project.folder if project else system.cwd
    return Uv(version=pip.version, env=env, cwd=cwd, locked_indexes=locked)


def _describe_cure(changer: Changer, cure: Cure, problems: Sequence[str]) -> list[Hint]:
    installation, project = changer.installation, changer.installation.project
    olds = [old for pin in cure.pins if (old := changer.installed(pin.name))]
    specs = [f"{pin.name}=={pin.version}" for pin in cure.pins]
    is_same = any(f"{old.key}=={old.version}" in specs for old in olds)
    remedy = installation.commands.from_index(olds[0], "reinstall" if is_same else "install", specs)
    if project and project.tool and (cure.conflicts or (is_same and specs[1:])):
        remedy = f"lock {listing(specs, 8)} with {project.tool}, overriding what forbids that"
    found = installation.cure(remedy or f"install {listing(specs, 8)}", topic=RELEASES)
    hints = [attrs.evolve(hint, kind="fix") for hint in found]
    if cure.conflicts:
        hints.append(_note(f"that loads, but {listing(map(str, cure.conflicts), 3)}"))
    for old in olds:
        if old.has_direct_url:
            doubt = "make sure that the index has the same project"
            hints.append(_note(f"{old} was installed from {old.origin}: {doubt}"))
    return [*hints, *([_note(f"not all could be tried: {problems[0]}")] if problems else [])]


def _describe_failure(
    search: PinSearch, index: Index, suspects: Sequence[Suspect], python: Interpreter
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
