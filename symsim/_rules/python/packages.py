"""What the installed packages say about a fault: who owns each side, and what they declare."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence

from symsim._loaders.simulation import Simulation
from symsim._model.findings import CAUSE, GUESS, NOTE, Finding
from symsim._model.linkmap import base_name
from symsim._model.phrases import listing
from symsim._packages.distributions import Distribution
from symsim._packages.owners import Owner, find_owner
from symsim._packages.requirements import Unmet, find_unmet
from symsim._python.accelerators import toolkit_of, without_device
from symsim._python.imports import Environment
from symsim._rules.rule import Fault

OWNERS = f"{NOTE}owners: "

_WORD = re.compile(r"[^\s,;:'\"()]+")
_SHOWN_REQUIREMENTS = 2


def find_sides(simulation: Simulation, finding: Finding) -> dict[Owner, list[str]]:
    """Return the files that a finding names, in its paths or its causes, by their owners."""
    loaded = {m.name: m.path for m in reversed(simulation.link_map.modules) if not m.assumed}
    words = (w for h in finding.hints if h.startswith(CAUSE) for w in _WORD.findall(h))
    named = (loaded.get(word, word) for word in words)
    sides: dict[Owner, list[str]] = {}
    for path in dict.fromkeys((*finding.paths, *named)):
        if path.startswith("/") and (owner := find_owner(simulation.files, path)):
            sides.setdefault(owner, []).append(path)
    if finding.rule == "unresolved-symbol" and len(sides) == 1:
        # With no near miss to go by, the other side is a package that the file is linked to.
        users = (m for m in simulation.link_map.modules if m.path == finding.paths[0])
        for provider in filter(
            None, (d.provider for m in users for d in simulation.requests_of(m))
        ):
            owner = find_owner(simulation.files, provider.path)
            if owner and owner.distribution and owner not in sides:
                sides[owner] = [provider.path]
    return sides


def describe_sides(sides: dict[Owner, list[str]]) -> list[str]:
    """Return a hint that names each side's package."""
    parts = [
        f"{listing(dict.fromkeys(map(base_name, paths)), 2)} from {owner}"
        for owner, paths in sides.items()
    ]
    return [f"{OWNERS}{'; '.join(parts[:4])}"] if parts else []


def describe_requirements(environment: Environment, sides: Sequence[Owner], rule: str) -> list[str]:
    """Quote the declared requirements that are not met, and that bear on the fault."""
    installed = list(environment.finder().distributions())
    involved = [owner.distribution for owner in sides if owner.distribution]
    unmet = [
        u for each in involved for u in find_unmet(each, installed, environment.python.markers)
    ]
    keys = [each.key for each in involved]
    between = [u for u in unmet if u.installed and u.installed.key in keys]
    if between:
        return [h for u in between[:_SHOWN_REQUIREMENTS] for h in (_quote(CAUSE, u), _install(u))]
    own = [u for u in unmet if u.declarer is involved[0]]
    native = [u for u in own if u.installed and _has_native_code(u.installed)]
    hints = [_quote(NOTE, u) for u in native[:_SHOWN_REQUIREMENTS]]
    absent = [u.text for u in own if u.installed is None]
    if (
        absent
        and not environment.partial
        and len(sides) == 1
        and rule in ("missing-library", "missing-module")
    ):
        hints.append(f"{NOTE}{involved[0]} requires {listing(absent)}: not installed")
    return hints


def _has_native_code(distribution: Distribution) -> bool:
    return any(map(distribution.mentions, (".so,", ".so.", ".pyd,", ".dll,")))


def _quote(label: str, unmet: Unmet) -> str:
    return f"{label}{unmet.declarer} requires {unmet.text}, but {unmet.installed} is installed"


def _install(unmet: Unmet) -> str:
    assert unmet.installed is not None
    command = shlex.join(["pip", "install", unmet.installed.name + unmet.specifier])
    return f"{GUESS}{command}, or a release of {unmet.declarer.name} for {unmet.installed}"


def describe_gpu_build(simulation: Simulation, group: Sequence[Fault]) -> Iterator[str]:
    """Recognise a build for a GPU where there is only a CPU framework, or no toolkit."""
    fault = group[0]
    names = [f.dependency.name for f in group if f.dependency and not f.dependency.provider]
    toolkit = next(filter(None, map(toolkit_of, names)), None)
    modules = [m for m in simulation.link_map.modules if not m.assumed]
    owner = find_owner(simulation.files, fault.module.path)
    # The framework is whoever supplies the CPU twin of a missing library.
    twins = [m for m in modules if without_device(m.path) in map(without_device, names)]
    if fault.finding.rule == "unresolved-symbol" and not any(toolkit_of(m.name) for m in modules):
        symbols = fault.finding.symbols
        toolkit = "CUDA" if all("cuda" in name.lower() for name in symbols) else None
    if toolkit is None or not fault.module.step:
        return
    subject = owner or fault.module.name
    providers = (find_owner(simulation.files, twin.path) or twin.name for twin in twins)
    if framework := next((each for each in providers if each != owner), None):
        held = listing(dict.fromkeys(twin.name for twin in twins), 3)
        yield (
            f"{CAUSE}{subject} is a {toolkit} build, and {framework} is a CPU build: "
            f"it has {held}, but no {toolkit} libraries"
        )
        yield f"{GUESS}install the CPU build of {subject}, or a {toolkit} build of {framework}"
    else:
        yield f"{CAUSE}{subject} is a {toolkit} build, and those {toolkit} libraries are not here"
        yield f"{GUESS}install its CPU build, or the {toolkit} runtime and driver that it needs"
