"""Works out which nodes and edges each finding is about, from the roles of its files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

import attrs

from symsim._model.faults import Fault
from symsim._model.findings import Finding, fault_of
from symsim._model.paths import normalize, with_slashes
from symsim._render.diagram.flows import Flow
from symsim._render.diagram.values import PASSED_OVER, SYMBOLS, Diagram, Edge, Mark, Node

_OF_AN_UNFIT_PROVIDER = ("unresolved-symbol", "missing-version")


def mark_findings(diagram: Diagram, flows: Mapping[tuple[str, str], Flow]) -> Diagram:
    """Return the diagram with each node and edge knowing its findings."""
    by_path: dict[str, list[Node]] = defaultdict(list)
    for node in diagram.nodes:
        for path in {
            node.path,
            node.module.real_path if node.module else node.path,
            *node.spellings,
        }:
            by_path[normalize(path)].append(node)
    marks: dict[str, dict[int, Mark]] = defaultdict(dict)
    for position, finding in enumerate(diagram.findings):
        for node, mark in _involved(diagram, finding, by_path).items():
            marks[node.key][position] = mark
    nodes = tuple(attrs.evolve(node, marks=marks[node.key]) for node in diagram.nodes)
    marked = _rehang_losers(attrs.evolve(diagram, nodes=nodes))
    return attrs.evolve(marked, edges=tuple(_mark_edge(e, marked, flows) for e in marked.edges))


def _involved(
    diagram: Diagram, finding: Finding, by_path: Mapping[str, Sequence[Node]]
) -> dict[Node, Mark]:
    """Return the nodes of a finding. A provider may be known only from one of its hints."""
    fault = fault_of(finding)
    absent = _missing(diagram, fault)
    marks = {node: Mark(0, "provider", is_at_fault=True) for node in absent}
    hinted = [file for hint in fault.hints if hint.kind != "fix" for file in hint.files]
    files = [*fault.files, *(file for file in hinted if file.role != "other")]
    # Where only a few can be shown, both sides come before further importers.
    files[1:] = sorted(files[1:], key=lambda file: file.role in ("importer", "other"))
    for rank, file in enumerate(files, len(absent[:1])):
        if found := by_path.get(normalize(file.path)) or _in_wheel(diagram, file.path):
            lacks = file.role == "importer" and fault.rule in _OF_AN_UNFIT_PROVIDER
            mark = Mark(rank, file.role, rank == 0 or lacks, frozenset(file.symbols))
            marks.setdefault(_choose(found, finding), mark)
    for rival in [diagram.by_key[node.rival] for node in marks if node.rival]:
        marks.setdefault(rival, Mark(len(files), "winner"))
    unfit = {
        node
        for node, mark in marks.items()
        if fault.rule in _OF_AN_UNFIT_PROVIDER and mark.role in ("provider", "winner")
        if node.module
    }
    return {
        node: mark._replace(is_culprit=node in unfit if unfit else mark.is_at_fault)
        for node, mark in marks.items()
    }


def _in_wheel(diagram: Diagram, path: str) -> list[Node]:
    """Return the nodes for a member of a wheel, which is simulated as if it were installed."""
    _, is_member, member = path.partition(".whl/")
    return [
        node
        for node in diagram.nodes
        if is_member and with_slashes(node.path).endswith(with_slashes(f"/{member}"))
    ]


def _rehang_losers(diagram: Diagram) -> Diagram:
    """Hang each losing copy from a file that suffers for the lack of it, if one does."""
    parents = {
        edge.target: edge.source
        for edge in reversed(diagram.edges)
        if edge.kind == PASSED_OVER
        if set(diagram.by_key[edge.target].findings[:1]) & set(diagram.by_key[edge.source].findings)
    }
    nodes = (attrs.evolve(n, parent=parents.get(n.key, n.parent)) for n in diagram.nodes)
    return attrs.evolve(diagram, nodes=tuple(nodes))


def _choose(nodes: Sequence[Node], finding: Finding) -> Node:
    """Choose among nodes with one path: an error is about an open that failed, if one did."""
    order = ["loaded", "failed", "refused"]
    if finding.severity == "error" and finding.rule != "duplicate-definition":
        order.reverse()
    return next((node for status in order for node in nodes if node.status == status), nodes[0])


def _missing(diagram: Diagram, fault: Fault) -> list[Node]:
    names = fault.names if fault.rule in ("missing-library", "debug-runtime") else ()
    absent = (node for node in diagram.nodes if node.status == "missing")
    return [node for node in absent if node.name in names or node.name.lower() in names]


def _mark_edge(edge: Edge, diagram: Diagram, flows: Mapping[tuple[str, str], Flow]) -> Edge:
    source, target = diagram.by_key[edge.source], diagram.by_key[edge.target]
    shared = [
        position
        for position in target.findings
        if position in source.marks
        # What the holders of the other copies do among themselves is no part of the fault.
        if diagram.findings[position].rule != "duplicate-definition"
        or position in (*source.faults, *target.faults)
    ]
    if edge.kind == SYMBOLS:
        flow = flows[edge.source, edge.target]
        taken = {p: flow.names & set(diagram.findings[p].symbols) for p in shared}
        shared = [position for position in shared if taken[position]]
        # A finding may be about weak definitions, which otherwise do not count as crossing.
        own = flow.importer.binary.exports
        named = {name for position in shared for name in taken[position] if name in own.names}
        edge = attrs.evolve(edge, crossing=len(named.union(flow.crossing)))
    elif target.status in ("missing", "refused") and not shared:
        # In a union, another process may lack the same library, and do without it.
        askers = (diagram.by_key[e.source] for e in diagram.edges if e.target == target.key)
        known = {
            position for node in askers for position in node.marks if node.process != source.process
        }
        shared = [position for position in target.findings if position not in known]
    return attrs.evolve(edge, findings=tuple(shared))
