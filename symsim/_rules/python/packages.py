"""What the installed packages say about a fault: who owns each side, and what they declare."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Sequence

from symsim._loaders.simulation import Simulation
from symsim._model.advice import Hint, HintKind
from symsim._model.faults import Fault
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._packages.distributions import Distribution
from symsim._packages.owners import Owner, find_owner
from symsim._packages.requirements import Unmet, find_unmet
from symsim._python.accelerators import toolkit_of, without_device
from symsim._python.imports import Environment
from symsim._python.interpreter import Interpreter
from symsim._rules.rule import ProcessFault

_SHOWN_REQUIREMENTS = 2


def find_sides(
    simulation: Simulation, group: Sequence[Fault], hints: Iterable[Hint]
) -> dict[Owner, list[str]]:
    """Return the files of some faults and of their causes, by their owners."""
    causes = (file.path for hint in hints if hint.kind == "cause" for file in hint.files)
    sides: dict[Owner, list[str]] = {}
    for path in dict.fromkeys((*(path for fault in group for path in fault.paths), *causes)):
        if owner := find_owner(simulation.files, path):
            sides.setdefault(owner, []).append(path)
    fault = group[0]
    if isinstance(fault, ProcessFault) and fault.rule == "unresolved-symbol" and len(sides) == 1:
        # With no near miss to go by, the other side is a package that the file is linked to.
        for provider in filter(None, (d.provider for d in simulation.requests_of(fault.module))):
            owner = find_owner(simulation.files, provider.path)
            if owner and owner.distribution and owner not in sides:
                sides[owner] = [provider.path]
    return sides


def describe_sides(sides: dict[Owner, list[str]]) -> list[Hint]:
    """Return a hint that names each side's package."""
    parts = [
        f"{listing(dict.fromkeys(map(base_name, paths)), 2)} from {owner}"
        for owner, paths in sides.items()
    ]
    return [Hint.note(f"owners: {'; '.join(parts[:4])}", topic="owners")] if parts else []


def describe_requirements(
    environment: Environment, sides: Sequence[Owner], rule: str
) -> list[Hint]:
    """Quote the declared requirements that are not met, and that bear on the fault."""
    installed = list(environment.finder().distributions())
    involved = [owner.distribution for owner in sides if owner.distribution]
    unmet = [
        u for each in involved for u in find_unmet(each, installed, environment.python.markers)
    ]
    keys = [each.key for each in involved]
    between = [u for u in unmet if u.installed and u.installed.key in keys]
    if between:
        shown, python = between[:_SHOWN_REQUIREMENTS], environment.python
        return [hint for u in shown for hint in (_quote("cause", u), _install(u, python))]
    own = [u for u in unmet if u.declarer is involved[0]]
    native = [u for u in own if u.installed and _has_native_code(u.installed)]
    hints = [_quote("note", u) for u in native[:_SHOWN_REQUIREMENTS]]
    absent = [u.text for u in own if u.installed is None]
    if (
        absent
        and not environment.partial
        and len(sides) == 1
        and rule in ("missing-library", "missing-module")
    ):
        hints.append(Hint.note(f"{involved[0]} requires {listing(absent)}: not installed"))
    return hints


def _has_native_code(distribution: Distribution) -> bool:
    return any(map(distribution.mentions, (".so,", ".so.", ".pyd,", ".dll,")))


def _quote(kind: HintKind, unmet: Unmet) -> Hint:
    text = f"{unmet.declarer} requires {unmet.text}, but {unmet.installed} is installed"
    return Hint(kind, text, topic="requirement")


def _install(unmet: Unmet, python: Interpreter) -> Hint:
    assert unmet.installed is not None
    words = ["pip", "install", unmet.installed.name + unmet.specifier]
    text = f"{shlex.join(words)}, or a release of {unmet.declarer.name} for {unmet.installed}"
    command = [] if python.is_stub else [python.executable, "-m", *words]
    return Hint.guess(text, command, topic="requirement")


def describe_gpu_build(simulation: Simulation, group: Sequence[ProcessFault]) -> Iterator[Hint]:
    """Recognise a build for a GPU where there is only a CPU framework, or no toolkit."""
    fault = group[0]
    names = [f.dependency.name for f in group if f.dependency and not f.dependency.provider]
    toolkit = next(filter(None, map(toolkit_of, names)), None)
    modules = [m for m in simulation.link_map.modules if not m.assumed]
    owner = find_owner(simulation.files, fault.module.path)
    # The framework is whoever supplies the CPU build of a missing library.
    cpu_builds = [m for m in modules if without_device(m.path) in map(without_device, names)]
    if fault.rule == "unresolved-symbol" and not any(toolkit_of(m.name) for m in modules):
        symbols = fault.symbols
        toolkit = "CUDA" if all("cuda" in name.lower() for name in symbols) else None
    if toolkit is None or not fault.module.step:
        return
    subject = owner or fault.module.name
    providers = (find_owner(simulation.files, build.path) or build.name for build in cpu_builds)
    if framework := next((each for each in providers if each != owner), None):
        held = listing(dict.fromkeys(build.name for build in cpu_builds), 3)
        yield (
            Hint.cause(
                f"{subject} is a {toolkit} build, and {framework} is a CPU build: "
                f"it has {held}, but no {toolkit} libraries",
                roles(provider=cpu_builds),
            )
        )
        yield Hint.guess(f"install the CPU build of {subject}, or a {toolkit} build of {framework}")
    else:
        yield Hint.cause(
            f"{subject} is a {toolkit} build, and those {toolkit} libraries are not here"
        )
        yield Hint.guess(
            f"install its CPU build, or the {toolkit} runtime and driver that it needs"
        )
