"""mismatched-build: a plug-in loads, and was built for another release or copy of its host."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

import attrs

from symsim._evidence.signs import Framework, Interface
from symsim._formats.binaries import read_binary
from symsim._formats.probe import is_same_build, without_content_hash
from symsim._formats.strings import find_any_text
from symsim._fs.files import FileSystem
from symsim._fs.system import System, vary
from symsim._model.advice import Advice, Suspect
from symsim._model.errors import FileError
from symsim._model.faults import Effect, Fault
from symsim._model.hints import Hint
from symsim._model.library_names import library_stem
from symsim._model.paths import base_name, below, enclosing_sites
from symsim._model.phrases import count
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._packages.distributions import Distribution, distributions_in
from symsim._packages.owners import Owner, find_installers, find_owner
from symsim._python.packages import is_extension
from symsim._rules.explanations import find_rule
from symsim._rules.packages.installation import Installation
from symsim._rules.packages.requirements import find_objectors
from symsim._rules.rule import check

RULE = find_rule("mismatched-build")


@attrs.frozen(kw_only=True)
class OldBuild:
    """The extension modules of one package that are too old for the interface of ``host``."""

    paths: tuple[str, ...]
    owner: Owner | None
    interface: Interface
    host: Distribution


@attrs.frozen(kw_only=True)
class OtherCore:
    """A plug-in that needs its ``own`` copy of a framework, where there is an ``other``."""

    plug_in: str
    own: str
    other: str
    owners: tuple[Owner, Owner]
    framework: Framework


def find_old_builds(
    files: FileSystem,
    interface: Interface,
    sites: Sequence[str],
    paths: Sequence[str],
    homes: Sequence[str],
) -> list[OldBuild]:
    """Return the packages that are too old: those in ``homes`` if any are, or else all."""
    distributions = (each for site in sites for each in distributions_in(files, site))
    host = next((each for each in distributions if each.key == interface.package), None)
    major = host.version.partition(".")[0] if host else ""
    if host is None or not major.isdecimal() or int(major) < interface.since:
        return []
    near = [path for path in paths if any(below(path, home) for home in homes)]
    by_owner: dict[Owner | None, list[str]] = {}
    for group in (near, paths):
        if not by_owner:
            for path in group:
                if _is_old(files, interface, path):
                    by_owner.setdefault(find_owner(files, path), []).append(path)
    return [
        OldBuild(paths=tuple(old), owner=owner, interface=interface, host=host)
        for owner, old in by_owner.items()
        if owner is None or owner.name.lower() != interface.package
    ]


def _is_old(files: FileSystem, interface: Interface, path: str) -> bool:
    with contextlib.suppress(FileError):
        if is_extension(files, path) and find_any_text(files, path, [interface.old]):
            return not find_any_text(files, path, [interface.new])
    return False


def find_other_core(
    files: FileSystem, framework: Framework, plug_ins: Sequence[str], libraries: Sequence[str]
) -> list[OtherCore]:
    """Return a plug-in whose package bundles the framework, if another package does too."""
    cores = [path for path in libraries if framework.core.match(base_name(path))]
    owners = {path: owner for path in cores if (owner := find_owner(files, path))}
    for plug_in in plug_ins:
        needed, ours = read_binary(files, plug_in).needed, find_owner(files, plug_in)
        for own in (path for path in owners if base_name(path) in needed and owners[path] == ours):
            for other in (path for path in owners if owners[path] != ours):
                if _stem(own) == _stem(other) and not is_same_build(files, own, other):
                    pair = (owners[own], owners[other])
                    return [
                        OtherCore(
                            plug_in=plug_in, own=own, other=other, owners=pair, framework=framework
                        )
                    ]
    return []


def _stem(path: str) -> str | None:
    return library_stem(without_content_hash(base_name(path)))


@check(OldBuild, RULE.name, advise=lambda build, _fault: [advise_on_old_build(build)])
def _judge_old_build(build: OldBuild, _settings: Settings) -> Iterator[Fault]:
    yield report_old_build(build)


def report_old_build(build: OldBuild, effect: Effect = "broken") -> Fault:
    """Return the fault of a package that is too old for an interface."""
    name, since = build.interface.name, build.interface.since
    who = build.owner or base_name(build.paths[0])
    return Fault(
        rule=RULE.name,
        kind="interface",
        effect=effect,
        message=f"{who} was built for {name} {since - 1}, and {build.host.version} is installed",
        files=roles(subject=build.paths),
        names=(build.owner.name,) if build.owner else (),
        evidence=(
            f"the name {build.interface.old}, and not {build.interface.new}, is in "
            f"{count(len(build.paths), 'extension module')}",
        ),
        hints=(
            Hint.cause(f"{name} {since} changed its C interface, and runs no module built before"),
        ),
    )


def advise_on_old_build(build: OldBuild, installation: Installation | None = None) -> Advice:
    """Going back is sure to help, but others may need the new interface; so upgrading leads."""
    host, interface = build.host, build.interface
    if installation is None:
        system, is_windows = vary(System(), files=host.files), build.paths[0].endswith(".pyd")
        sites = (*enclosing_sites(build.paths[0])[:1], host.site)  # either may be the user's own
        found = [Installation.around(system, site, is_windows=is_windows) for site in sites]
        installation = next((each for each in found[::-1] if each.python), found[-1])
    files, commands = installation.files, installation.commands
    user, provider = (
        next(iter(find_installers(files, path)), None)
        for path in (build.paths[0], files.join(host.site, interface.package, "__init__.py"))
    )
    provider = user if user and user.record else provider or Owner.of(host)
    forwards = installation.cure(commands.upgrade(user)) if user else ()
    back = installation.cure(commands.install(provider, f"{interface.package}<{interface.since}"))
    objectors = find_objectors(installation, host.key, f"{interface.since - 1}.999")
    if objectors:
        back = ()
    suspects = [
        Suspect(
            name=each.key, site=each.site, is_provider=each is host, is_too_old=each is not host
        )
        for each in (user and user.distribution, provider.distribution and host)
        if isinstance(each, Distribution) and installation.is_real
    ]
    return Advice(
        hints=(
            *(forwards or [Hint.guess(f"rebuild it for {interface.name} {interface.since}")]),
            *(attrs.evolve(hint, text=f"or go back: {hint.text}") for hint in back),
            *(Hint.note(f"going back would not do: {each}") for each in objectors[:1]),
        ),
        suspects=tuple(suspects),
    )


@check(OtherCore, RULE.name)
def _judge_other_core(found: OtherCore, _settings: Settings) -> Iterator[Fault]:
    name, (ours, theirs) = found.framework.name, found.owners
    yield Fault(
        rule=RULE.name,
        kind="framework",
        message=f"{base_name(found.plug_in)} is for the {name} of {ours}, not for that of {theirs}",
        files=roles(subject=found.plug_in, loser=found.own, winner=found.other),
        evidence=(f"the plug-in needs {found.own}", f"{theirs.name} has {found.other}"),
        hints=(
            Hint.cause(
                f"{name} was pointed at the plug-ins of {ours.name}, "
                f"which bring a second {name} into the process"
            ),
            Hint.guess(found.framework.cure),
        ),
    )
