"""A link as a networkx graph, with only plain values as attributes."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from symsim._link.session import Session
from symsim._link.table import Unit
from symsim._link.trail import cause_of
from symsim._link.undefined import resolve_name
from symsim._model.findings import Report
from symsim._render.terminal import printable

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
