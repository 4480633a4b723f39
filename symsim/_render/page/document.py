"""The HTML report: one ASCII file that needs no network, and is allowed none."""

from __future__ import annotations

import base64
import hashlib
import json
import string
from collections.abc import Sequence

from symsim._loaders.simulation import Simulation
from symsim._model.findings import Report
from symsim._model.paths import normalize
from symsim._model.phrases import count
from symsim._render.diagram.survey import survey
from symsim._render.page.data import page_data
from symsim._render.page.findings import (
    escape,
    extent_html,
    findings_html,
    read_asset,
    verdict_html,
)
from symsim._render.page.symbols import index_symbols
from symsim._render.tree import describe_subject

_STYLES = ("findings.css", "report.css", "graph.css")
_SCRIPTS = ("dom.js", "graph.js", "panel.js", "search.js", "report.js")


def render_page(
    report: Report,
    simulations: Sequence[Simulation],
) -> str:
    """Return the page. It draws the process that has most to do with the findings, if any."""
    title = report._about.title
    simulation = max(simulations, key=lambda s: _relevance(s, report), default=None)
    script = "\n".join(map(read_asset, _SCRIPTS))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return string.Template(read_asset("report.html")).substitute(
        title=escape(title or (describe_subject(simulation) if simulation else "Report")),
        subtitle=_subtitle(simulation, title, len(simulations)) if simulation else "",
        verdict=verdict_html(report),
        findings=findings_html(report.findings, unfolded=1),
        assumptions=extent_html(report),
        explorer=_explorer(simulation, report) if simulation else "",
        style="\n".join(map(read_asset, _STYLES)),
        script=script,
        digest=digest,
    )


def _relevance(simulation: Simulation, report: Report) -> tuple[int, int]:
    paths = {normalize(module.path) for module in simulation.link_map.modules}
    return sum(not paths.isdisjoint(map(normalize, f.paths[:1])) for f in report.findings), len(
        paths
    )


def _subtitle(simulation: Simulation, title: str, processes: int) -> str:
    words = count(len(simulation.link_map.modules), "module")
    if title not in ("", subject := describe_subject(simulation)):
        words += f" in the process of {subject}"
    return escape(words) + (
        f", in one of the {processes:,} processes checked" if processes > 1 else ""
    )


def _explorer(simulation: Simulation, report: Report) -> str:
    diagram = survey(simulation, report, title="")
    numbers = {node.module: n for n, node in enumerate(diagram.nodes) if node.module}
    urgent = (name for finding in report.findings for name in finding.symbols)
    index = index_symbols(simulation, numbers, urgent)
    data = page_data(diagram) | {"symbolsHeld": index.held, "symbolsTotal": index.total}
    # With no "<" in it, nothing in the data can end its element.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return string.Template(read_asset("explorer.html")).substitute(data=text, symbols=index.packed)
