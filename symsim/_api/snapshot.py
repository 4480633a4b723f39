"""Takes a snapshot of a process, or of all those of a scan."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from symsim._fs.cache import digest_of
from symsim._fs.display_names import plain_path
from symsim._fs.files import FileSystem
from symsim._loaders.simulation import Simulation
from symsim._model.findings import Finding, Report, fault_of, make_finding
from symsim._model.linkmap import Module
from symsim._model.snapshot import Library, Snapshot, Uses
from symsim._render.diagram.survey import describe_search
from symsim._render.diagram.values import Diagram, Node
from symsim._rules.wording import is_refused

# No other variable is saved: a snapshot is made to be shared, and the rest may hold secrets.
_ELF_VARIABLES = (
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "LD_BIND_NOW",
    "LD_DYNAMIC_WEAK",
    "GLIBC_TUNABLES",
)
_WINDOWS_VARIABLES = ("PATH",)
_Bound = tuple[int, int, Set[str]]  # an importer's position, its provider's or -1, and the names


def take_snapshot(simulation: Simulation, diagram: Diagram, report: Report) -> Snapshot:
    """Return what a comparison needs to know. This reads every byte of every library."""
    kept = _first_tries(simulation)
    nodes = [
        node
        for node in diagram.nodes
        if node.status != "lost" and (node.module is None or kept[node.module] is node.module)
    ]
    positions = {node.module: position for position, node in enumerate(nodes) if node.module}
    unchecked = report._details.unchecked if simulation.system.overlay else ()
    return Snapshot(
        title=diagram.title,
        variables=_variables(simulation),
        libraries=tuple(_library(simulation.files, node) for node in nodes),
        bindings=_as_uses(_bindings(simulation, positions, kept)),
        findings=tuple(_as_stored((*report.findings, *unchecked))),
    )


def snapshot_all(simulations: Sequence[Simulation], report: Report) -> Snapshot:
    """Return one snapshot of many processes, with each file once. It has no real program."""
    libraries = [Library(path="", status="assumed")]
    positions: dict[str, int] = {}
    bindings: list[_Bound] = []
    for simulation in simulations:
        own = {}
        for module in simulation.link_map.modules:
            source = simulation.source(module)
            if source not in positions:
                positions[source] = len(libraries)
                libraries.append(_library_of(simulation, module))
            own[module] = positions[source]
        for request in simulation.link_map.dependencies:
            if request.provider is None and request.name not in positions:
                positions[request.name] = len(libraries)
                status = "refused" if is_refused(request) else "missing"
                libraries.append(Library(path=request.name, status=status))
        bindings += _bindings(simulation, own, {module: module for module in own})
    return Snapshot(
        title="",
        variables=_variables(simulations[0]) if simulations else {},
        libraries=tuple(libraries),
        bindings=_as_uses(bindings),
        findings=tuple(_as_stored((*report.findings, *report._details.unchecked))),
    )


def _library_of(simulation: Simulation, module: Module) -> Library:
    files, status = simulation.files, "loaded" if module.loaded else "failed"
    return Library(
        path=plain_path(files, module.path),
        status="assumed" if module.assumed else status,
        owner=module.owner or "",
        found_by=describe_search(simulation, module),
        system=module.system,
        sha256="" if module.assumed else digest_of(files, module.path),
    )


def _variables(simulation: Simulation) -> dict[str, str]:
    wanted = _WINDOWS_VARIABLES if simulation.is_windows else _ELF_VARIABLES
    return {name: value for name, value in simulation.system.env.items() if name.upper() in wanted}


def _as_stored(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Each missing library is a finding of its own here, so that a comparison shows which one."""
    for finding in findings:
        yield from (
            map(make_finding, fault_of(finding).parts) if fault_of(finding).parts else [finding]
        )


def _first_tries(simulation: Simulation) -> dict[Module, Module]:
    """Map each module to the one that stands for its file, which a failed open may repeat."""
    files: dict[str, Module] = {}
    modules = sorted(simulation.link_map.modules, key=lambda module: not module.loaded)
    for module in modules:
        files.setdefault(module.real_path, module)
    return {module: module if module.loaded else files[module.real_path] for module in modules}


def _library(files: FileSystem, node: Node) -> Library:
    return Library(
        path=node.path or node.name,
        status=node.status,
        owner=node.owner,
        found_by=node.found_by,
        system=node.system,
        sha256=digest_of(files, node.path) if node.status in ("loaded", "failed") else "",
    )


def _bindings(
    simulation: Simulation, positions: Mapping[Module, int], kept: Mapping[Module, Module]
) -> Iterator[_Bound]:
    for group in simulation.link_map.groups:
        if group.importer in positions:
            provider = positions[kept[group.provider]] if group.provider else -1
            yield positions[group.importer], provider, group.names


def _as_uses(bindings: Iterable[_Bound]) -> tuple[Uses, ...]:
    groups: dict[tuple[int, int], list[Set[str]]] = {}
    for importer, provider, bound in bindings:
        groups.setdefault((importer, provider), []).append(bound)
    return tuple(
        Uses(
            importer=importer,
            provider=None if provider < 0 else provider,
            symbols=tuple(sorted(set[str]().union(*names))),
        )
        for (importer, provider), names in sorted(groups.items())
    )
