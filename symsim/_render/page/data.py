"""The data that the report's script works from. Files are numbered by their place in ``files``."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.faults import overlap
from symsim._model.findings import Finding, Report, fault_of
from symsim._model.linkmap import Attempt
from symsim._model.phrases import show_symbol
from symsim._render.diagram.union import survey_all
from symsim._render.diagram.values import Diagram, Edge, Node
from symsim._render.diagram.views import OVERVIEW_NODES, choose_view, without_idle_copies
from symsim._render.page.findings import MAX_FINDINGS
from symsim._render.pictures.drawing import compose
from symsim._render.terminal import printable
from symsim._render.tree import describe_subject
from symsim._rules.catalogue import load_faults
from symsim._rules.wording import describe_rule

MAX_ATTEMPTS = 200
MAX_UNDEFINED = 500


def page_data(
    diagram: Diagram, simulations: Sequence[Simulation], report: Report
) -> dict[str, Any]:
    """Return the files, the edges between them, and the views that the page offers."""
    numbers = {node.key: number for number, node in enumerate(diagram.nodes)}
    whole, diagram = diagram, without_idle_copies(diagram)
    views = {"Overview": choose_view(diagram, "overview")}
    if any(node.findings for node in diagram.nodes):
        views["Findings"] = _fitted(choose_view(diagram, "findings"))
    views["Packages"] = choose_view(diagram, "packages")
    views["No system libraries"] = choose_view(diagram, "all", fold_system=True)
    views["Everything"] = diagram
    findings = _FindingViews(whole, simulations, report, numbers)
    return {
        "files": [_file(whole, node) | _state(node, numbers) for node in whole.nodes],
        "edges": [_edge(edge, numbers) for edge in whole.edges],
        "views": {name: _view(view, numbers) for name, view in views.items()},
        "findings": list(map(findings.view, range(len(report.findings[:MAX_FINDINGS])))),
        "processes": len(simulations),
    }


class _FindingViews:
    """Draws each finding in the process that has it. A file may fare otherwise in another."""

    def __init__(
        self,
        whole: Diagram,
        simulations: Sequence[Simulation],
        report: Report,
        numbers: Mapping[str, int],
    ) -> None:
        self._whole, self._report, self._numbers = whole, report, numbers
        self._survey = functools.cache(lambda each: survey_all([each], report, title=""))
        self._files = {
            each: {printable(each.source(module)) for module in each.link_map.modules}
            for each in simulations
        }

    def view(self, position: int) -> dict[str, Any] | None:
        """Return None for a finding that is about no process, as an unreadable file is."""
        finding = self._report.findings[position]
        keys = {node.key for node in self._whole.nodes if position in node.marks}
        if not keys:
            return None
        simulation = max(self._files, key=lambda each: self._fit(each, finding, keys))
        # A clash between packages may be about files that no one process holds.
        is_spread = not self._fit(simulation, finding, keys)[0] and not (
            keys <= self._survey(simulation).by_key.keys()
        )
        diagram = self._whole if is_spread else self._survey(simulation)
        marked = diagram.with_ancestors(n.key for n in diagram.nodes if position in n.marks)
        if not marked:
            return None
        shown = _fitted(choose_view(without_idle_copies(diagram), finding))
        states = {key: _state(diagram.by_key[key], self._numbers) for key in marked}
        return _view(shown, self._numbers) | {
            "process": None if is_spread else printable(describe_subject(simulation)),
            "states": {
                self._numbers[key]: state
                for key, state in states.items()
                if state != _state(self._whole.by_key[key], self._numbers)
            },
        }

    def _fit(self, simulation: Simulation, finding: Finding, keys: set[str]) -> tuple[int, ...]:
        has_it = any(overlap(fault_of(finding), fault) for fault in load_faults(simulation))
        return has_it, len(keys & self._files[simulation]), -len(self._files[simulation])


def _fitted(diagram: Diagram) -> Diagram:
    return choose_view(diagram, "overview") if len(diagram.nodes) > OVERVIEW_NODES else diagram


def _file(diagram: Diagram, node: Node) -> dict[str, Any]:
    undefined = sorted(
        name
        for position in node.faults
        if (finding := diagram.findings[position]).rule == "unresolved-symbol"
        for name in node.marks[position].symbols or finding.symbols
    )
    binary = node.module.binary if node.module and node.status != "assumed" else None
    texts = {
        "name": node.name,
        "path": node.path,
        "realPath": node.key if node.path else "",
        "soname": (binary and binary.soname) or "",
        "owner": node.owner,
    }
    return {key: printable(text) for key, text in texts.items()} | {
        "spellings": sorted(map(printable, node.spellings - {node.path, node.key})),
        "exports": len(binary.exports) if binary else None,
        "findings": node.findings,
        "undefined": [[printable(n), printable(show_symbol(n))] for n in undefined[:MAX_UNDEFINED]],
        "undefinedCount": len(undefined),
    }


def _state(node: Node, numbers: Mapping[str, int]) -> dict[str, Any]:
    """Return how a file fares in a process."""
    texts = {"foundBy": node.found_by, "reason": node.reason, "error": node.error}
    attempts = node.attempts
    if len(attempts) > MAX_ATTEMPTS:
        attempts = (*attempts[: MAX_ATTEMPTS - 1], attempts[-1])
    return {key: printable(text) for key, text in texts.items()} | {
        "status": node.status,
        "order": node.module.index if node.module else None,
        "process": printable(node.process),
        "route": [numbers[key] for key in node.route],
        "rival": numbers.get(node.rival or ""),
        "attempts": [_attempt(attempt) for attempt in attempts],
        "moreAttempts": len(node.attempts) - len(attempts),
    }


def _edge(edge: Edge, numbers: Mapping[str, int]) -> list[object]:
    ends = numbers[edge.source], numbers[edge.target]
    return [*ends, edge.kind, edge.count, edge.crossing, printable(edge.only_in)]


def _attempt(attempt: Attempt) -> list[str]:
    texts = (attempt.outcome, attempt.path, describe_rule(attempt), attempt.reason or "")
    return [printable(text) for text in texts]


def _view(diagram: Diagram, numbers: Mapping[str, int]) -> dict[str, Any]:
    drawing = compose(diagram)
    places = {box.key: place for place, box in enumerate(drawing.boxes)}
    boxes = [
        attrs.asdict(box, filter=attrs.filters.exclude("key", "tooltip"))
        | {
            "files": [numbers[member.key] for member in node.members or (node,)],
            "finding": min(node.findings, default=None),
            "parent": places.get(node.parent or ""),
        }
        for box, node in zip(drawing.boxes, diagram.nodes, strict=True)
    ]
    return {
        "boxes": boxes,
        "arrows": [[places[a.source], places[a.target], a.look, a.label] for a in drawing.arrows],
        "boxLegend": drawing.box_legend(),
        "arrowLegend": drawing.arrow_legend(),
    }
