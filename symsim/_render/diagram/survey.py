"""Builds the whole diagram of a process."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from symsim._fs.files import FileSystem
from symsim._loaders.simulation import Simulation
from symsim._model.findings import Report
from symsim._model.library_names import is_system_path
from symsim._model.linkmap import Attempt, Dependency, Module
from symsim._model.paths import base_name
from symsim._packages.owners import Owner, find_owner
from symsim._render.diagram.flows import Flow, find_flows
from symsim._render.diagram.marks import mark_findings
from symsim._render.diagram.values import PASSED_OVER, SYMBOLS, Diagram, Edge, Node, Status
from symsim._render.terminal import printable
from symsim._rules.wording import describe_rule, is_refused

_Chart = tuple[list[Node], list[Edge], dict[tuple[str, str], Flow]]
_FindOwner = Callable[[FileSystem, str], Owner | None]


def survey(simulation: Simulation, report: Report, title: str) -> Diagram:
    """Return every module, missing library and losing copy, marked with the report's findings."""
    nodes, edges, flows = chart(simulation)
    return mark_findings(assemble(title, nodes, edges, flows, report), flows)


def chart(simulation: Simulation, find: _FindOwner = find_owner) -> _Chart:
    """Return a process's nodes, the edges of its requests, and its flows of symbols."""
    return simulation.remember(chart, lambda: _chart(simulation, find))


def _chart(simulation: Simulation, find: _FindOwner) -> _Chart:
    builder = _Builder(simulation, find)
    for module in simulation.link_map.modules:
        builder.add_module(module)
    for request in simulation.link_map.dependencies:
        builder.add_request(request)
    flows = {
        (builder.keys[flow.importer], builder.keys[flow.provider]): flow
        for flow in find_flows(simulation)
    }
    return list(builder.nodes.values()), list(builder.edges), flows


def assemble(
    title: str,
    nodes: Sequence[Node],
    edges: Sequence[Edge],
    flows: dict[tuple[str, str], Flow],
    report: Report,
) -> Diagram:
    """Return a diagram with an edge for each flow, and its findings still to be marked."""
    every_edge = (*edges, *_flow_edges(flows))
    return Diagram(title=title, nodes=tuple(nodes), edges=every_edge, findings=report.findings)


def describe_search(simulation: Simulation, module: Module) -> str:
    """Return the words for the rule that found a module; none for the program."""
    arrival = simulation.arrival(module)
    if arrival is None:
        return ""
    return describe_rule(arrival.attempts[-1]) if arrival.attempts else arrival.rule or ""


def _flow_edges(flows: dict[tuple[str, str], Flow]) -> Iterator[Edge]:
    for (source, target), flow in flows.items():
        count, crossing = len(flow.names), len(flow.crossing)
        yield Edge(source=source, target=target, kind=SYMBOLS, count=count, crossing=crossing)


class _Builder:
    def __init__(self, simulation: Simulation, find: _FindOwner) -> None:
        self._simulation = simulation
        self._owner: Callable[[str], str] = lambda path: str(find(simulation.files, path) or "")
        self.nodes: dict[str, Node] = {}
        self.edges: dict[Edge, None] = {}
        self._absentees: dict[tuple[Status, str], str] = {}
        self._taken: dict[str, int] = {}
        modules = simulation.link_map.modules
        self._real_paths = {module.real_path for module in modules if module.loaded}
        # Where a path comes twice, the module that stayed gets the plain key.
        loaded_first = sorted(modules, key=lambda module: not module.loaded)
        self.keys = {module: self._new_key(module.path) for module in loaded_first}

    def add_module(self, module: Module) -> None:
        simulation = self._simulation
        arrival, opening = simulation.arrival(module), simulation.opening(module.step)
        status: Status = "loaded" if module.loaded else "failed"
        self.nodes[self.keys[module]] = Node(
            key=self.keys[module],
            name=module.name,
            status="assumed" if module.assumed else status,
            path=module.path,
            owner="" if module.assumed else self._owner(module.path),
            found_by=describe_search(simulation, module),
            reason=(opening and opening.reason) or "",
            system=module.system,
            parent=self.keys[module.parent or simulation.program] if module.index else None,
            module=module,
            size=0 if module.assumed else simulation.files.stamp(module.path)[2],
            attempts=arrival.attempts if arrival else (),
        )

    def add_request(self, request: Dependency) -> None:
        source = self.keys[request.requester]
        target = self.keys[request.provider] if request.provider else self._add_failure(request)
        self._link(source, target, request.kind, request.rule or "")
        if request.provider is not None and request.provider.assumed:
            return
        for copy in self._simulation.passed_over(request):
            if self._simulation.real_path(copy.path) not in self._real_paths:
                lost = self._add_file("lost", copy, request, rival=target)
                self._link(source, lost, PASSED_OVER, copy.rule)

    def _add_failure(self, request: Dependency) -> str:
        facts = {"attempts": request.attempts, "error": request.error or ""}
        if is_refused(request):
            refused = next(a for a in reversed(request.attempts) if a.outcome == "refused")
            return self._add_file("refused", refused, request, **facts)
        name = request.name.lower() if self._simulation.is_windows else request.name
        return self._add_absentee("missing", name, request, name=request.name, **facts)

    def _add_file(self, status: Status, attempt: Attempt, request: Dependency, **facts: Any) -> str:
        real_path = self._simulation.real_path(attempt.path)
        return self._add_absentee(
            status,
            real_path,
            request,
            name=base_name(attempt.path),
            path=attempt.path,
            owner=self._owner(attempt.path),
            found_by=describe_rule(attempt),
            system=is_system_path(real_path),
            **facts,
        )

    def _add_absentee(
        self, status: Status, identity: str, request: Dependency, **facts: Any
    ) -> str:
        """Add a node for something that is not in the process, once however many ask for it."""
        if (status, identity) not in self._absentees:
            key = self._new_key(facts.get("path") or facts["name"])
            parent = self.keys[request.requester]
            self.nodes[key] = Node(key=key, status=status, parent=parent, **facts)
            self._absentees[status, identity] = key
        return self._absentees[status, identity]

    def _link(self, source: str, target: str, kind: str, rule: str) -> None:
        self.edges[Edge(source=source, target=target, kind=kind, rule=rule)] = None

    def _new_key(self, text: str) -> str:
        key = plain = printable(text)
        while key in self._taken:
            self._taken[plain] += 1
            key = f"{plain} ({self._taken[plain]})"
        self._taken[key] = 1
        return key
