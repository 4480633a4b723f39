"""A process as text: its title, and its libraries as a tree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from symsim._loaders.simulation import Simulation
from symsim._model.linkmap import Dependency, Module
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._model.records import SCHEMA_VERSION
from symsim._render.terminal import Pen
from symsim._rules.wording import describe_rule, is_refused

_MAX_INDENT = 40
_KIND_WORDS = {"open": "opened", "delay": "delay-loaded", "forward": "forwarded to"}


def render_tree(simulation: Simulation, pen: Pen, *, repeats: bool = False) -> str:
    """Return the tree. With ``repeats``, a request for a loaded library is shown too."""
    lines = [pen(simulation.program.path, "strong")]
    pending = _branches(simulation, simulation.program, "", repeats=repeats)
    while pending:
        request, indent, is_last = pending.pop()
        is_first = _brought_it(simulation, request)
        branch = pen(indent + ("`-- " if is_last else "|-- "), "faint")
        lines.append(branch + _describe(request, pen, is_first=is_first))
        if request.provider is not None and is_first:
            deeper = (indent + ("    " if is_last else "|   "))[-4 * _MAX_INDENT :]
            pending += _branches(simulation, request.provider, deeper, repeats=repeats)
    link_map = simulation.link_map
    lines += [pen(f"assumed: {assumption}", "faint") for assumption in link_map.assumptions]
    if link_map.failed_steps:
        text = "the load fails; symsim check says why"
        if simulation.program.assumed:
            text = "it does not load by itself; symsim check says why, or finds its host"
        lines.append(pen(text, "error"))
    return "\n".join(lines)


def tree_to_dict(simulation: Simulation) -> dict[str, Any]:
    """Return the modules and requests as plain data."""
    link_map = simulation.link_map
    return {
        "schema_version": SCHEMA_VERSION,
        "modules": [
            {
                "path": module.path,
                "real_path": module.real_path,
                "soname": module.binary.soname,
                "step": module.step,
                "loaded": module.loaded,
                "assumed": module.assumed,
            }
            for module in link_map.modules
        ],
        "dependencies": [request.to_dict() for request in link_map.dependencies],
        "assumptions": list(link_map.assumptions),
    }


def _brought_it(simulation: Simulation, request: Dependency) -> bool:
    return request.provider is not None and simulation.arrival(request.provider) is request


def _branches(
    simulation: Simulation, module: Module, indent: str, *, repeats: bool
) -> list[tuple[Dependency, str, bool]]:
    """Return a module's requests, last first, for a stack."""
    shown: Sequence[Dependency] = [
        request
        for request in simulation.requests_of(module)
        if repeats or request.provider is None or _brought_it(simulation, request)
    ]
    return [(request, indent, i == 0) for i, request in enumerate(reversed(shown))]


def _describe(request: Dependency, pen: Pen, *, is_first: bool) -> str:
    provider = request.provider
    notes = (
        []
        if request.kind in ("needed", "interpreter")
        else [_KIND_WORDS.get(request.kind, request.kind)]
    )
    if provider is None:
        last = request.attempts[-1] if is_refused(request) else None
        problem = f"{last.path} refused: {last.reason}" if last else "not found"
        style = "faint" if request.kind == "auxiliary" else "error"
        text = f"{pen(request.name)} => {pen(problem, style)}"
    elif not is_first:
        return pen(f"{request.name} [already loaded]", "faint")
    else:
        target = "" if provider.path == request.name else f" => {pen(provider.path)}"
        text = pen(request.name, "strong") + target
        notes.append(
            describe_rule(request.attempts[-1]) if request.attempts else request.rule or ""
        )
        if provider.assumed:
            notes.append("assumed")
        if not provider.loaded and request.kind == "open":
            notes.append("the open failed")
    return text + (pen(f" [{', '.join(notes)}]", "faint") if notes else "")


def describe_subject(simulation: Simulation) -> str:
    """Return the name of the program, or of what a bare program opens."""
    requests = simulation.link_map.dependencies
    opened = [base_name(request.name) for request in requests if request.kind == "open"]
    if simulation.program.assumed and opened:
        return listing(dict.fromkeys(opened), 3)
    return simulation.title or simulation.program.name
