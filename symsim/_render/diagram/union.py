"""Builds one diagram of many processes, with one node for each file."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import attrs

from symsim._fs.display_names import is_stub, shown_text
from symsim._fs.files import FileSystem
from symsim._loaders.simulation import Simulation
from symsim._model.findings import Report
from symsim._packages.owners import find_owner
from symsim._render.diagram.flows import Flow
from symsim._render.diagram.marks import mark_findings
from symsim._render.diagram.survey import assemble, chart
from symsim._render.diagram.values import Diagram, Edge, Node
from symsim._render.staged import shown_attempts
from symsim._render.terminal import printable
from symsim._render.tree import describe_subject

# A file that one process loads and another passes over is shown as loaded.
_STATUSES = ("loaded", "failed", "refused", "assumed", "missing", "lost")


class _Chart(NamedTuple):
    """Nodes, requests and flows, with no finding marked yet.

    ``answers`` has the first file that each requester got under each name.
    """

    nodes: dict[str, Node]
    edges: dict[tuple[str, str, str], Edge]
    flows: dict[tuple[str, str], Flow]
    answers: dict[tuple[str, str], str]


def survey_all(simulations: Sequence[Simulation], report: Report, title: str) -> Diagram:
    """Return the diagram of some processes. A file's key is its real path, or ARCHIVE/MEMBER."""
    whole = _Chart({}, {}, {}, {})
    find = functools.cache(find_owner)  # most files are in many processes
    copies = [copy for each in simulations for copy in _add(whole, each, *chart(each, find))]
    for copy in copies:  # last, as a file hangs from one that gets it, if any does
        _add_node(whole, copy)
    nodes, edges = list(whole.nodes.values()), list(whole.edges.values())
    return mark_findings(assemble(title, nodes, edges, whole.flows, report), whole.flows)


def _add(
    whole: _Chart,
    simulation: Simulation,
    nodes: Sequence[Node],
    edges: Sequence[Edge],
    flows: dict[tuple[str, str], Flow],
) -> list[Node]:
    """Add a process, except for the copies that it passes over. Return those."""
    # The program that we make up to open a lone library would join unrelated files.
    kept = [n for n in nodes if not (n.module and n.module.assumed and not n.module.index)]
    keys = {node.key: key_of(simulation, node) for node in kept}
    title, own = describe_subject(simulation), dict[str, Node]()
    for node in (_as_given(simulation.files, each) for each in kept):
        key, parent = keys[node.key], own.get(node.parent or "")
        is_member = node.path and simulation.files.source(node.path) != node.path
        own[node.key] = attrs.evolve(
            node,
            key=key,
            path=key if is_member else node.path,
            parent=parent.key if parent else None,
            rival=keys.get(node.rival or ""),
            spellings=frozenset((key, node.path)) - {""},
            process=title,
            route=(*parent.route, parent.key) if parent else (),
        )
        if node.status != "lost":
            _add_node(whole, own[node.key])
    for edge in (e for e in edges if e.source in keys and e.target in keys):
        source, target = keys[edge.source], keys[edge.target]
        if (source, target, edge.kind) not in whole.edges and source != target:
            asked = (source, own[edge.target].name)
            differs = edge.kind == "needed" and whole.answers.setdefault(asked, target) != target
            whole.edges[source, target, edge.kind] = attrs.evolve(
                edge, source=source, target=target, only_in=title if differs else ""
            )
    for (source, target), flow in flows.items():
        if source in keys and target in keys and keys[source] != keys[target]:
            first = whole.flows.setdefault(pair := (keys[source], keys[target]), flow)
            if not (flow.names <= first.names and flow.crossing <= first.crossing):
                names, crossing = first.names | flow.names, first.crossing | flow.crossing
                whole.flows[pair] = attrs.evolve(first, names=names, crossing=crossing)
    return [node for node in own.values() if node.status == "lost"]


def _add_node(whole: _Chart, node: Node) -> None:
    """A file keeps its first place in the tree, and is described where it fares best."""
    known = whole.nodes.setdefault(node.key, node)
    best = min(known, node, key=lambda each: _STATUSES.index(each.status))
    spellings = known.spellings | node.spellings
    whole.nodes[node.key] = attrs.evolve(best, parent=known.parent, spellings=spellings)


def _as_given(files: FileSystem, node: Node) -> Node:
    """Return a node with no word of the folders in which archives are laid out."""
    if is_stub(node.path):
        return attrs.evolve(node, status="assumed", path="", found_by="", attempts=(), system=True)
    attempts = shown_attempts(files, node.attempts)
    return attrs.evolve(node, attempts=attempts, error=shown_text(files, node.error))


def key_of(simulation: Simulation, node: Node) -> str:
    """Return what names a node in any process."""
    if is_stub(node.path):
        return printable(f"{node.name} (stub)")
    if node.module:
        return printable(simulation.source(node.module))
    files = simulation.files
    return printable(files.source(files.real_path(node.path)) if node.path else node.name)
