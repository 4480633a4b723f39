"""Smaller diagrams of one process. Whatever is folded away, the files of a finding stay in view."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import attrs

from symsim._model.errors import SymsimError
from symsim._model.findings import Finding
from symsim._model.phrases import count
from symsim._render.diagram.values import PASSED_OVER, SYMBOLS, Diagram, Edge, Mark, Node
from symsim._render.terminal import printable

VIEWS = ("overview", "all", "findings", "packages")
# As many boxes as fit on a screen at a size that can be read.
OVERVIEW_NODES = 40
_FEW_NODES = 6
_SHOWN_FINDINGS = 6
_SHOWN_FILES_OF_A_FINDING = 3


def choose_view(
    diagram: Diagram,
    view: str | Finding,
    *,
    around: Collection[str] = (),
    fold_system: bool = False,
) -> Diagram:
    """Return one of ``VIEWS``, or the paths to one finding. ``around`` holds keys of nodes."""
    if not isinstance(view, Finding) and view not in VIEWS:
        raise SymsimError(f"view must be a finding or one of {', '.join(VIEWS)}, not {view!r}")
    if around:
        diagram = _neighbourhood(diagram, around)
    if isinstance(view, Finding):
        diagram = _paths_to(diagram, [diagram.findings.index(view)])
    elif view == "findings":
        diagram = _paths_to(diagram, range(len(diagram.findings)))
    if fold_system:
        diagram = _fold(diagram, _system_group, _marked(diagram))
    if view == "packages":
        return _fold(diagram, _package_group, _marked(diagram))
    return _overview(diagram) if view == "overview" else diagram


def without_idle_copies(diagram: Diagram) -> Diagram:
    """Leave out the copies that were passed over, except those that a finding is about."""
    keys = {node.key for node in diagram.nodes if node.status != "lost" or node.findings}
    edges = (e for e in diagram.edges if e.kind != PASSED_OVER or diagram.by_key[e.target].findings)
    return _only(attrs.evolve(diagram, edges=tuple(edges)), keys)


def _paths_to(diagram: Diagram, positions: Iterable[int]) -> Diagram:
    wanted = set(positions)
    keys = [node.key for node in diagram.nodes if wanted.intersection(node.findings)]
    return _only(diagram, diagram.with_ancestors([diagram.nodes[0].key, *keys]))


def _neighbourhood(diagram: Diagram, centres: Collection[str]) -> Diagram:
    edges = tuple(e for e in diagram.edges if e.source in centres or e.target in centres)
    keys = {*centres, *(key for edge in edges for key in (edge.source, edge.target))}
    keys.update(node.key for node in diagram.nodes if node.rival in centres)
    edges += tuple(
        edge
        for edge in diagram.edges
        if edge.kind == PASSED_OVER and diagram.by_key[edge.target].rival in centres
        if edge not in edges
    )
    return _only(attrs.evolve(diagram, edges=edges, centre=next(iter(centres))), keys)


def _only(diagram: Diagram, keys: Collection[str]) -> Diagram:
    return attrs.evolve(
        diagram,
        nodes=tuple(
            node if node.parent in keys else attrs.evolve(node, parent=None)
            for node in diagram.nodes
            if node.key in keys
        ),
        edges=tuple(e for e in diagram.edges if e.source in keys and e.target in keys),
    )


def _overview(diagram: Diagram) -> Diagram:
    """Fold just enough for one screen: by package if that tells a story, else by depth."""
    if len(diagram.nodes) <= OVERVIEW_NODES:
        return diagram
    diagram = without_idle_copies(diagram)
    kept = _marked(diagram, _SHOWN_FINDINGS, _SHOWN_FILES_OF_A_FINDING)
    folded = _fold(diagram, lambda node: _system_group(node) or _package_group(node), kept)
    mostly_system = sum(node.system for node in diagram.nodes) > len(diagram.nodes) * 3 // 4
    if mostly_system and len(folded.nodes) - len(kept) < _FEW_NODES:
        folded = diagram
    return folded if len(folded.nodes) <= OVERVIEW_NODES else _fold_branches(folded, kept)


def _marked(diagram: Diagram, findings: int | None = None, files: int | None = None) -> set[str]:
    """Return the keys that no fold may hide: the root, the centre, and the way to each finding."""
    keys = [diagram.nodes[0].key]
    for position in range(len(diagram.findings))[:findings]:
        nodes = [node for node in diagram.nodes if position in node.findings]
        nodes.sort(key=lambda node: node.marks[position].rank)
        keys += [node.key for node in nodes[:files]]
        keys += [node.key for node in nodes if position in node.blamed][:files]
    if diagram.centre is not None and diagram.centre in diagram.by_key:
        keys.append(diagram.centre)
    return diagram.with_ancestors(keys)


def _system_group(node: Node) -> str | None:
    return "system libraries" if node.system else None


def _package_group(node: Node) -> str | None:
    if node.status in ("missing", "refused", "lost", "group"):
        return None
    if node.status == "assumed":
        return _system_group(node)
    return node.owner or re.sub(r"[^/\\]*$", "", node.path)


def _fold_branches(diagram: Diagram, kept: Collection[str]) -> Diagram:
    """Keep as many of the weightiest files as fit, and gather the rest under those."""
    shown = diagram.with_ancestors(key for key in kept if key in diagram.by_key)
    for key, _ in _weigh(diagram).most_common(OVERVIEW_NODES):
        wider = shown | diagram.with_ancestors([key])
        if len(wider) + len(set(_gather(diagram, wider).values())) <= OVERVIEW_NODES:
            shown = wider
    groups = {key: f"below {head}" for key, head in _gather(diagram, shown).items()}
    return _merge(diagram, groups, leftovers=True)


def _weigh(diagram: Diagram) -> Counter[str]:
    """Score each node by its bytes, its users and the symbols that it gives, each as a share."""
    users, symbols = Counter[str](), Counter[str]()
    for edge in diagram.edges:
        if edge.kind == SYMBOLS:
            users[edge.target] += 1
            symbols[edge.target] += edge.count
    weights = Counter(dict.fromkeys(diagram.by_key, 0))
    for measure in (Counter({node.key: node.size for node in diagram.nodes}), users, symbols):
        total = measure.total() or 1
        weights.update({key: 1_000_000 * value // total for key, value in measure.items()})
    return weights


def _gather(diagram: Diagram, shown: Collection[str]) -> dict[str, str]:
    """Return the shown node under which each other one is gathered."""
    heads: dict[str, str] = {}
    for node in diagram.nodes:
        if node.key not in shown:
            heads[node.key] = heads.get(node.parent or "", node.parent or "")
    # A file that is left over alone would get a box, so it joins a group further up.
    sizes = Counter(heads.values())
    for key, head in list(heads.items()):
        while head and sizes[head] < 2 and (above := diagram.by_key[head].parent):
            heads[key] = head = above
    return heads


def _fold(
    diagram: Diagram, group_of: Callable[[Node], str | None], kept: Collection[str]
) -> Diagram:
    groups = {n.key: group for n in diagram.nodes if n.key not in kept and (group := group_of(n))}
    return _merge(diagram, groups)


def _merge(diagram: Diagram, groups: Mapping[str, str], *, leftovers: bool = False) -> Diagram:
    """Replace the nodes of each group by one, unless there is only one."""
    sizes = Counter(groups.values())
    moved = {key: f"[{printable(group)}]" for key, group in groups.items() if sizes[group] > 1}
    gathered: dict[str, list[Node]] = {}
    for node in diagram.nodes:
        gathered.setdefault(moved.get(node.key, node.key), []).append(node)
    nodes = []
    for key, (first, *rest) in gathered.items():
        node = _group(key, groups[first.key], [first, *rest], leftovers) if rest else first
        parent, rival = (moved.get(k or "", k) for k in (first.parent, node.rival))
        nodes.append(attrs.evolve(node, parent=parent, rival=rival))
    return attrs.evolve(diagram, nodes=tuple(nodes), edges=_merge_edges(diagram.edges, moved))


def _group(key: str, group: str, nodes: Sequence[Node], leftovers: bool) -> Node:
    members = tuple(member for node in nodes for member in node.members or (node,))
    owners = {member.owner for member in members}
    return Node(
        key=key,
        name=count(len(members), "more file") if leftovers else group,
        status="group",
        owner=owners.pop() if len(owners) == 1 else "",
        system=all(member.system for member in members),
        marks=_merge_marks(members),
        size=sum(member.size for member in members),
        members=members,
        leftovers=leftovers,
    )


def _merge_marks(members: Iterable[Node]) -> dict[int, Mark]:
    """A group has its foremost member's part in each finding, and the symbols of all."""
    merged: dict[int, Mark] = {}
    for position, mark in (pair for member in members for pair in member.marks.items()):
        known = merged.get(position, mark)
        merged[position] = min(known, mark, key=lambda each: each.rank)._replace(
            is_at_fault=known.is_at_fault or mark.is_at_fault,
            is_culprit=known.is_culprit or mark.is_culprit,
            symbols=known.symbols | mark.symbols,
        )
    return merged


def _merge_edges(edges: Iterable[Edge], moved: Mapping[str, str]) -> tuple[Edge, ...]:
    merged: dict[tuple[str, str, str], Edge] = {}
    for edge in edges:
        source, target = moved.get(edge.source, edge.source), moved.get(edge.target, edge.target)
        if source == target:
            continue
        blank = attrs.evolve(edge, source=source, target=target, count=0, crossing=0)
        known = merged.get((source, target, edge.kind), blank)
        merged[source, target, edge.kind] = attrs.evolve(
            known,
            count=known.count + edge.count,
            crossing=known.crossing + edge.crossing,
            only_in=edge.only_in and known.only_in,
            rule=known.rule if known.rule == edge.rule else "",
            findings=tuple(sorted({*known.findings, *edge.findings})),
        )
    return tuple(merged.values())
