"""The data that the report's script works from. Files are numbered by their place in ``files``."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs

from symsim._model.linkmap import Attempt
from symsim._render.diagram.values import Diagram, Node
from symsim._render.diagram.views import OVERVIEW_NODES, choose_view
from symsim._render.pictures.scene import compose
from symsim._render.terminal import printable
from symsim._rules.wording import describe_rule

MAX_ATTEMPTS = 40
_DRAWN_FINDINGS = 20


def page_data(diagram: Diagram) -> dict[str, Any]:
    """Return the files, the edges between them, and the views that the page offers."""
    numbers = {node.key: number for number, node in enumerate(diagram.nodes)}
    views = {"Overview": choose_view(diagram, "overview")}
    if diagram.findings:
        views["Findings"] = _fitted(choose_view(diagram, "findings"))
    views["Packages"] = choose_view(diagram, "packages")
    views["No system libraries"] = choose_view(diagram, "all", fold_system=True)
    views["Everything"] = diagram
    return {
        "files": [_file(node, numbers) for node in diagram.nodes],
        "edges": [
            [numbers[edge.source], numbers[edge.target], edge.kind, edge.count, edge.crossing]
            for edge in diagram.edges
        ],
        "views": {name: _view(view, numbers) for name, view in views.items()},
        "findingViews": [
            _view(_fitted(choose_view(diagram, finding)), numbers)
            for finding in diagram.findings[:_DRAWN_FINDINGS]
        ],
    }


def _fitted(diagram: Diagram) -> Diagram:
    return choose_view(diagram, "overview") if len(diagram.nodes) > OVERVIEW_NODES else diagram


def _file(node: Node, numbers: Mapping[str, int]) -> dict[str, Any]:
    binary = node.module.binary if node.module and not node.module.assumed else None
    texts = {
        "name": node.name,
        "path": node.path,
        "realPath": node.module.real_path if node.module else node.path,
        "soname": (binary and binary.soname) or "",
        "owner": node.owner,
        "foundBy": node.found_by,
        "reason": node.reason,
        "error": node.error,
    }
    attempts = node.attempts
    if len(attempts) > MAX_ATTEMPTS:
        attempts = (*attempts[: MAX_ATTEMPTS - 1], attempts[-1])
    return {key: printable(text) for key, text in texts.items()} | {
        "status": node.status,
        "order": node.module.index if node.module else None,
        "exports": len(binary.exports) if binary else None,
        "parent": numbers.get(node.parent or ""),
        "rival": numbers.get(node.rival or ""),
        "findings": node.findings,
        "attempts": [_attempt(attempt) for attempt in attempts],
        "moreAttempts": len(node.attempts) - len(attempts),
    }


def _attempt(attempt: Attempt) -> list[str]:
    texts = (attempt.outcome, attempt.path, describe_rule(attempt), attempt.reason or "")
    return [printable(text) for text in texts]


def _view(diagram: Diagram, numbers: Mapping[str, int]) -> dict[str, Any]:
    scene = compose(diagram)
    places = {box.key: place for place, box in enumerate(scene.boxes)}
    boxes = [
        attrs.asdict(box, filter=attrs.filters.exclude("key", "tooltip"))
        | {
            "files": [numbers[member.key] for member in node.members or (node,)],
            "finding": min(node.findings, default=None),
            "parent": places.get(node.parent or ""),
        }
        for box, node in zip(scene.boxes, diagram.nodes, strict=True)
    ]
    return {
        "boxes": boxes,
        "arrows": [[places[a.source], places[a.target], a.look, a.label] for a in scene.arrows],
        "boxLegend": scene.box_legend(),
        "arrowLegend": scene.arrow_legend(),
    }
