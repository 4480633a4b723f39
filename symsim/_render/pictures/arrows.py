"""Chooses the arrows of a picture.

Drawing every request gives a tangle, since nearly all libraries need libc. So a picture has the
requests that first loaded each library, the others that no longer path implies, and whatever
belongs to a finding.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import attrs

from symsim._model.phrases import count
from symsim._render.diagram.values import PASSED_OVER, SYMBOLS, Diagram, Edge
from symsim._render.pictures.boxes import short_name

ARROW_LOOKS = {
    "needs": "needs",
    "again": "needs, already loaded",
    "opens": "opens at run time",
    "forwards": "forwards to",
    "symbols": "uses symbols of",
    "trouble": "leads to an error",
    "lost": "could have had",
    "crossing": "crossing references",
}
_KIND_WORDS = {
    "open": "opens",
    "preload": "preloads",
    "delay": "delay-loads",
    "forward": "forwards to",
}
_LOOK_OF_KIND = {"open": "opens", "delay": "opens", "forward": "forwards", PASSED_OVER: "lost"}


@attrs.frozen(kw_only=True)
class Arrow:
    """An edge as it is drawn. Those of the ``tree`` decide the layout."""

    source: str
    target: str
    look: str
    label: str = ""
    tree: bool = False


def make_arrows(diagram: Diagram) -> Iterator[Arrow]:
    """Yield at most one arrow for the requests between two nodes, and one for their symbols."""
    requests: dict[tuple[str, str], Edge] = {}
    for edge in sorted(diagram.edges, key=lambda edge: not edge.findings):
        if edge.kind != SYMBOLS and edge.source != edge.target:
            requests.setdefault((edge.source, edge.target), edge)
    flows = {(e.source, e.target): e for e in diagram.edges if e.kind == SYMBOLS}
    troubled = diagram.with_ancestors(
        node.key
        for node in diagram.nodes
        if diagram.severity((*node.faults, *node.blamed)) == "error"
    )
    implied = _implied(diagram, list(requests))
    for pair, edge in requests.items():
        tree = diagram.by_key[edge.target].parent == edge.source
        if tree or diagram.centre or _adds_something(diagram, edge, pair in implied):
            look = _look(diagram, edge, leads_to_error=tree and edge.target in troubled)
            label = _label(diagram, edge, flows.get(pair), look)
            yield Arrow(source=edge.source, target=edge.target, look=look, label=label, tree=tree)
    for pair, edge in flows.items():
        # Sound programs have crossing references too, such as those to their own malloc.
        if edge.crossing and (edge.findings or diagram.centre):
            label = count(edge.crossing, "crossing reference")
            yield Arrow(source=edge.source, target=edge.target, look="crossing", label=label)
        elif (diagram.centre or edge.findings) and pair not in requests:
            label = count(edge.count, "symbol")
            yield Arrow(source=edge.source, target=edge.target, look="symbols", label=label)


def _adds_something(diagram: Diagram, edge: Edge, is_implied: bool) -> bool:
    """Tell whether to draw a request for a library that another request has brought already."""
    source, target = diagram.by_key[edge.source], diagram.by_key[edge.target]
    if target.status == "missing":
        return True
    if edge.kind == PASSED_OVER or source.leftovers:
        return False
    if source.members or target.members:
        return not is_implied and not (source.findings or target.findings)
    return bool(edge.findings) or not is_implied


def _look(diagram: Diagram, edge: Edge, *, leads_to_error: bool) -> str:
    if edge.kind != PASSED_OVER and (leads_to_error or diagram.severity(edge.findings) == "error"):
        return "trouble"
    is_first = diagram.by_key[edge.target].parent == edge.source
    matters = is_first or edge.findings or diagram.centre
    return _LOOK_OF_KIND.get(edge.kind, "needs" if matters else "again")


def _label(diagram: Diagram, edge: Edge, flow: Edge | None, look: str) -> str:
    target = diagram.by_key[edge.target]
    if edge.only_in:
        return short_name(f"only in {edge.only_in}")
    if flow is not None and (diagram.centre or (flow.findings and not flow.crossing)):
        return count(flow.count, "symbol")
    if edge.kind in _KIND_WORDS and (look == "trouble" or edge.kind in ("preload", "delay")):
        return (
            short_name(target.reason)
            if edge.kind == "open" and target.reason
            else _KIND_WORDS[edge.kind]
        )
    return "gets" if edge.findings and target.module and target.parent != edge.source else ""


def _implied(diagram: Diagram, pairs: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
    """Return the requests that add nothing to a picture: a longer path leads to the same place."""
    reach = {node.key: 0 for node in diagram.nodes}
    bit = {key: 1 << number for number, key in enumerate(reach)}
    changed = True
    while changed:
        changed = False
        for source, target in reversed(pairs):
            wider = reach[source] | reach[target] | bit[target]
            changed |= wider != reach[source]
            reach[source] = wider
    beyond = dict.fromkeys(reach, 0)
    for source, target in pairs:
        beyond[source] |= reach[target]
    # A library that a great many need says nothing about any of them.
    users = Counter(target for _, target in pairs)
    return {
        (source, target)
        for source, target in pairs
        if beyond[source] & bit[target] or (diagram.by_key[target].system and users[target] > 3)
    }
