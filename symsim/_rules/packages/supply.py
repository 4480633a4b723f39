"""Explanations of a missing library by where it is to be had."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from symsim._model.hints import SYSTEM_PACKAGES, Hint
from symsim._model.library_names import is_system_path
from symsim._model.paths import base_name, folder_of, join, normalize
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._packages.known_wheels import find_wheels
from symsim._packages.owners import Owner
from symsim._packages.system_packages import any_release, install_libraries
from symsim._python.accelerators import toolkit_of, without_device
from symsim._rules.advice import changes
from symsim._rules.advice.neighbourhood import nearby_libraries, usable_copies
from symsim._rules.packages.case import Case, Explanation
from symsim._rules.packages.requirements import describe_holders
from symsim._rules.rule import is_survived


def explain_cpu_framework(case: Case) -> Iterator[Explanation]:
    """An add-on for a GPU meets a framework that was built without one."""
    modules = [m for m in case.simulation.link_map.modules if not m.assumed]
    absent = _absent(case, case.missing)
    toolkit = next(filter(None, map(toolkit_of, absent)), None)
    if case.fault.rule == "unresolved-symbol" and not any(toolkit_of(m.name) for m in modules):
        toolkit = "CUDA" if all("cuda" in name.lower() for name in case.fault.symbols) else None
    if toolkit is None or not case.fault.module.step:
        return
    # The framework is whoever supplies the CPU build of a missing library.
    requests = case.simulation.requests_of(case.fault.module)
    lacking = [*absent, *(each.name for each in requests if each.provider is None)]
    builds = [m for m in modules if without_device(m.path) in map(without_device, lacking)]
    owners = (case.owner(build.path) or build.name for build in builds)
    if framework := next((each for each in owners if each != case.importer), None):
        held = listing(dict.fromkeys(build.name for build in builds), 3)
        cause = f"{framework} has {held}, but no {toolkit} libraries"
        yield Explanation(
            headline=f"{case.who} is a {toolkit} build, and {framework} is a CPU build",
            hints=(
                Hint.cause(cause, roles(provider=builds), topic=toolkit),
                Hint.guess(
                    f"install the CPU build of {case.who}, or a {toolkit} build of {framework}"
                ),
            ),
        )
    elif case.fault.dependency and case.fault.dependency.kind == "open" and not case.importer:
        guess = f"install the {toolkit} runtime and driver, which the program opens by itself"
        yield Explanation(hints=(*_from_wheels(case, absent)[1], Hint.guess(guess)), is_final=True)
    else:
        guess = f"install its CPU build, or the {toolkit} runtime and driver that it needs"
        yield Explanation(
            headline=f"{case.who} is a {toolkit} build, and those {toolkit} libraries are not here",
            hints=(*_from_wheels(case, absent)[1], Hint.guess(guess)),
            is_final=True,
        )


def explain_copy_off_the_path(case: Case) -> Iterator[Explanation]:
    """The library is installed already."""
    if case.missing:
        for path in _copies(case, case.missing[0])[:1]:
            owner = case.owner(path)
            text = f"{base_name(path)} is installed, with {owner}, but not where {case.who} looks"
            yield Explanation(
                headline=text if owner not in (None, case.importer) else "", is_final=True
            )


def explain_absent_libraries(case: Case) -> Iterator[Explanation]:
    """Give one command of each package manager, for all that the process lacks."""
    simulation = case.simulation
    own = _absent(case, case.missing)
    if not own or simulation.is_windows or _has_own_copy(case):
        return
    requests = (each for each in simulation.link_map.dependencies if each.provider is None)
    needed = (each.name for each in requests if not is_survived(simulation, each.step))
    absent = _absent(case, list(dict.fromkeys((*needed, *own))))
    if case.fault.loader_error is None:  # the package has searched by itself, for any release
        absent = [any_release(name) if name in own else name for name in absent]
        own = list(map(any_release, own))
    in_wheels, hints = _from_wheels(case, absent)
    rest = [name for name in absent if name not in in_wheels]
    packaged, command = install_libraries(simulation.files, rest, case.fault.module.binary)
    hints = hints if any(name in in_wheels for name in own) else ()
    if supplied := [name for name in own if name in packaged]:
        hints += case.installation.cure(command, topic=SYSTEM_PACKAGES)
    if not hints:
        return
    if unknown := [name for name in own if name not in (*in_wheels, *packaged)]:
        hints += (Hint.note(f"no package is known to have {listing(unknown)}"),)
    headline = f"{case.importer} needs the system to have {listing(supplied)}"
    if not supplied:
        headline = f"{case.importer} was linked with {listing(own)}, and does not ship that"
    is_packaged = case.importer and case.importer.kind != "dpkg"
    yield Explanation(headline=headline if is_packaged else "", hints=hints, is_final=not unknown)


def explain_unshipped(case: Case) -> Iterator[Explanation]:
    """A Python package was built with a library that nobody is known to supply."""
    absent = _absent(case, case.missing) if case.fault.module.binary.format == "elf" else ()
    if case.importer in map(case.owner, case.paths("other")):
        return  # it does ship the library, under another name
    if absent and case.importer and case.importer.distribution and case.fault.module.step:
        cause = (
            f"{case.importer} was linked with {listing(absent)} where it was built, and does not "
            "ship that; no package is known to have it"
        )
        guess = (
            f"install another release of {case.importer.name}, or build it and that library here"
        )
        yield Explanation(hints=(Hint.cause(cause), Hint.guess(guess)), is_weak=True)


def _from_wheels(case: Case, names: Sequence[str]) -> tuple[list[str], tuple[Hint, ...]]:
    """Return those of some libraries that well-known wheels have, and how to get them."""
    installation, simulation = case.installation, case.simulation
    wheels = find_wheels(names, [each.name for each in simulation.link_map.dependencies])
    beside = [case.importer, *map(Owner.of, installation.distributions[-1:])]
    like = next((each for each in beside if each and each.distribution), None)
    if not (wheels and like and like.distribution):
        return [], ()
    specs = list(dict.fromkeys(wheel.requirement for wheel in wheels.values()))
    hints = installation.cure(installation.commands.install(like, *specs))
    for spec in specs:
        hints += describe_holders(installation, re.split("[<=]", spec)[0])
    attempts = (
        a for each in simulation.link_map.dependencies if each.name in wheels for a in each.attempts
    )
    searched = {normalize(folder_of(attempt.path)) for attempt in attempts}
    folders = (normalize(join(like.distribution.site, each.folder)) for each in wheels.values())
    if unseen := [folder for folder in dict.fromkeys(folders) if folder not in searched]:
        then = changes.describe_adding(simulation, *unseen).text
        hints += (Hint.note(f"then {then}", topic="requirement"),)
    return list(wheels), hints


def _has_own_copy(case: Case) -> bool:
    """Tell a cause on the file's own search path, which the system's copy would only hide."""
    attempts = case.fault.dependency.attempts if case.fault.dependency else ()
    own = {folder_of(a.path) for a in attempts if a.source and not is_system_path(a.path)}
    return len(case.missing) == 1 and any(folder_of(path) in own for path in case.paths("other"))


def _absent(case: Case, names: Sequence[str]) -> list[str]:
    return [name for name in names if not _copies(case, name)]


def _copies(case: Case, name: str) -> list[str]:
    nearby = [*case.paths("other"), *nearby_libraries(case.simulation, case.fault.module)]
    for wheel in find_wheels([name], ()).values():
        nearby += (normalize(join(site, wheel.folder, name)) for site in case.installation.sites)
    return usable_copies(case.simulation, (path for path in nearby if base_name(path) == name))
