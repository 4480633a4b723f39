"""Processes and links as networkx graphs, with attributes that its writers take as they are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from symsim._link.session import Session
from symsim._link.table import Unit
from symsim._link.trail import cause_of
from symsim._link.undefined import resolve_name
from symsim._model.findings import Report
from symsim._render.diagram.values import Diagram, Edge, Node
from symsim._render.terminal import printable, render_json

if TYPE_CHECKING:
    import networkx

Plain = str | int | bool


def build_graph(diagram: Diagram) -> networkx.MultiDiGraph[str]:
    """Return the graph. ``Process.graph`` documents the attributes."""
    import networkx

    graph: networkx.MultiDiGraph[str] = networkx.MultiDiGraph(name=printable(diagram.title))
    for node in diagram.nodes:
        graph.add_node(node.key, **_escaped(_node_attributes(diagram, node)))
    for edge in diagram.edges:
        graph.add_edges_from(
            [(edge.source, edge.target, _escaped(_edge_attributes(diagram, edge)))]
        )
    return graph


def render_graphml(diagram: Diagram) -> str:
    """Return the graph as GraphML."""
    import networkx

    lines = networkx.generate_graphml(build_graph(diagram), named_key_ids=True)
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *lines])


def render_node_link(diagram: Diagram) -> str:
    """Return the graph as networkx's node-link JSON."""
    return render_json(node_link_data(diagram))


def node_link_data(diagram: Diagram) -> dict[str, Any]:
    """Return the graph as plain data, in networkx's node-link form."""
    import networkx

    return dict(networkx.node_link_data(build_graph(diagram), edges="edges"))


def _node_attributes(diagram: Diagram, node: Node) -> dict[str, Plain]:
    return {
        "name": node.name,
        "path": node.path,
        "status": node.status,
        "owner": node.owner,
        "found_by": node.found_by,
        "order": node.module.index if node.module else -1,
        "system": node.system,
        "files": node.files,
        "findings": _rules(diagram, node.findings),
        "severity": diagram.severity(node.findings),
    }


def _edge_attributes(diagram: Diagram, edge: Edge) -> dict[str, Plain]:
    return {
        "kind": edge.kind,
        "rule": edge.rule,
        "count": edge.count,
        "crossing": edge.crossing,
        "findings": _rules(diagram, edge.findings),
    }


def _rules(diagram: Diagram, positions: Iterable[int]) -> str:
    return ",".join(sorted({diagram.findings[position].rule for position in positions}))


def _escaped(attributes: Mapping[str, Plain]) -> dict[str, Plain]:
    return {k: printable(v) if isinstance(v, str) else v for k, v in attributes.items()}


if TYPE_CHECKING:
    import networkx


def build_link_graph(session: Session, report: Report) -> networkx.MultiDiGraph[str]:
    """Return the graph. ``Link.graph`` documents the attributes."""
    import networkx

    graph: networkx.MultiDiGraph[str] = networkx.MultiDiGraph(name=printable(session.job.output))
    table, rules = session.table, dict[str, set[str]]()
    for finding in report.findings:
        for path in finding.paths:
            rules.setdefault(path, set()).add(finding.rule)
    for order, unit in enumerate(table.units):
        graph.add_node(
            _key(unit),
            name=printable(unit.name),
            path=printable(unit.path),
            member=printable(unit.member.name) if unit.member else "",
            kind="library" if unit.library else "member" if unit.member else "object",
            order=order,
            system=unit.input.word.implicit,
            findings=",".join(sorted(rules.get(unit.path, ()))),
        )
    for unit in table.units:
        user, symbol = cause_of(session, unit)
        if isinstance(user, Unit):
            graph.add_edge(_key(user), _key(unit), kind="pulls", symbol=printable(symbol or ""))
        names = (resolve_name(session, name) for name, _ in table.references(unit))
        providers = Counter(filter(None, (table.provider(name) for name in names if name)))
        for provider, number in providers.items():
            graph.add_edge(_key(unit), _key(provider), kind="symbols", count=number)
    return graph


def _key(unit: Unit) -> str:
    return printable(unit.label)
