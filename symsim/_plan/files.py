"""Plans one file as it will be used: a program with all that it loads, a library as a plug-in.

A library may rely on its program's RPATH or symbols, so one that another target loads is judged
only in that process.
"""

from __future__ import annotations

import attrs

from symsim._formats.binaries import read_binary
from symsim._formats.probe import without_content_hash
from symsim._fs.system import vary
from symsim._loaders.recipes import make_recipe
from symsim._loaders.simulation import Simulation
from symsim._loaders.start import simulate
from symsim._model.findings import Skipped
from symsim._model.macho import MachOBinary, apple_name
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._plan.hosts.conventions import conventions_for
from symsim._plan.hosts.launch import host_for, launch_packaged
from symsim._plan.hosts.neighbours import Neighbours
from symsim._plan.hosts.unix import Hosting, HostSearch
from symsim._plan.packaged import is_left_to_the_user
from symsim._plan.plan import Plan
from symsim._plan.platforms import skip_if_foreign
from symsim._plan.request import Request
from symsim._plan.scenario import Allowance, Scenario, of_process
from symsim._rules.catalogue import load_faults
from symsim._rules.process import missing_library, missing_version

# A wheel's back end was linked on another distribution, whose version tags ours may lack.
_OTHER_DISTRIBUTION = Allowance("full", rules=[missing_version.RULE.name], effects=["risky"])
_OF_A_GUESSED_HOST = Allowance("unasked", steps=[0], effects=["risky", "harmless"])


def plan_file(
    request: Request, path: str, neighbours: Neighbours | None = None, *, is_packaged: bool = False
) -> Plan:
    """Plan a program or library. One that was found in a folder has ``neighbours``.

    It ``is_packaged`` if it lies among Python packages, whose code prepares the way for it.
    """
    binary = read_binary(request.files, path, request.system.platform)
    if isinstance(binary, MachOBinary) and request.system.platform is None:
        systems = (vary(request.system, platform=apple_name(each)) for each in binary.machines)
        requests = (attrs.evolve(request, system=system) for system in systems)
        plans = [plan_file(each, path, neighbours, is_packaged=is_packaged) for each in requests]
        return Plan([scenario for plan in plans for scenario in plan.scenarios])
    host = host_for(request, binary) if neighbours else request.host
    simulation = simulate(make_recipe(request.system, path, host, request.opens))
    if binary.format == "pe":
        return Plan([of_process(simulation)])
    is_elf = binary.format == "elf"
    if is_elf and (skipped := skip_if_foreign(simulation, binary, is_named=not neighbours)):
        return Plan(skipped=[skipped])
    if not load_faults(simulation):
        return Plan([of_process(simulation)])
    near = neighbours.near(path, "library") if neighbours and is_packaged else []
    copies = {base_name(each): each for each in reversed(near)}
    missing = _missing(simulation)
    # No host is sought for a back end that lacks what no host could bring.
    has_copy = any(base_name(name) in copies for name in missing)
    is_hopeless = not (has_copy or conventions_for((), missing))
    if is_packaged and is_hopeless and is_left_to_the_user(request.files, path, missing):
        return Plan([_as_optional(path, simulation, missing)])
    if binary.kind == "program":
        simulation, guesses = launch_packaged(simulation, lambda r: copies.get(base_name(r.name)))
        hosting = Hosting(simulation=simulation, host=host, assumptions=tuple(guesses))
    else:
        hosting = HostSearch(
            path=path, request=request, host=host, neighbours=neighbours, is_packaged=is_packaged
        ).find(simulation)
    missing = [name for name in _missing(hosting.simulation) if name not in hosting.expected]
    if is_packaged and is_left_to_the_user(request.files, path, missing):
        return Plan([_as_optional(path, hosting.simulation, missing)])
    # A back end that lacks a library of its package still need not have those of others.
    spared = [n for n in missing if is_packaged and is_left_to_the_user(request.files, path, [n])]
    unasked = {*hosting.expected, *spared}
    allowances = [Allowance("unasked", rules=[missing_library.RULE.name], names=unasked)]
    if hosting.host != host:
        allowances.append(_OF_A_GUESSED_HOST)
    if is_packaged:
        allowances.append(_OTHER_DISTRIBUTION)
    scenario = of_process(hosting.simulation, allowances=allowances, guesses=hosting.assumptions)
    # A library that dyld refuses for its architecture is at fault, and needs no process of its own.
    attempts = (a for each in scenario.process.link_map.dependencies for a in each.attempts)
    unfit = (a.path for a in attempts if a.outcome == "refused" and a.wrong_machine and not is_elf)
    covers = {**scenario.covers, **{request.files.real_path(each): each for each in unfit}}
    return Plan([attrs.evolve(scenario, covers=covers)])


def _as_optional(path: str, simulation: Simulation, missing: list[str]) -> Scenario:
    """Leave a back end unjudged. A scan still has its process."""
    skipped = [Skipped(path, f"it is optional, and lacks {listing(missing)}")]
    # A renamed copy is of use only to those that were patched to ask for it.
    renamed = (m for m in simulation.link_map.modules if without_content_hash(m.name) != m.name)
    reason = f"it is bundled for {base_name(path)}, which is optional"
    skipped += [Skipped(module.real_path, reason) for module in renamed]
    return Scenario(skipped=skipped, whole=lambda: simulation)


def _missing(simulation: Simulation) -> list[str]:
    faults = (f for f in load_faults(simulation) if f.rule == missing_library.RULE.name)
    return list(dict.fromkeys(fault.names[0] for fault in faults))
