"""The HTML report: one ASCII file that needs no network, and is allowed none."""

from __future__ import annotations

import base64
import hashlib
import json
import string
from collections.abc import Sequence

from symsim._loaders.simulation import Simulation
from symsim._model.findings import Report
from symsim._model.phrases import count
from symsim._render.diagram.union import survey_all
from symsim._render.page.data import page_data
from symsim._render.page.findings import (
    escape,
    extent_html,
    findings_html,
    fold_html,
    read_asset,
    verdict_html,
)
from symsim._render.page.symbols import index_symbols
from symsim._render.text import describe_extent
from symsim._render.tree import describe_subject

_STYLES = ("findings.css", "report.css", "graph.css")
_SCRIPTS = (
    "dom.js",
    "address.js",
    "graph.js",
    "unfold.js",
    "viewport.js",
    "panel.js",
    "search.js",
    "explorer.js",
    "report.js",
)
_UNFOLDED = 10


def render_page(report: Report, simulations: Sequence[Simulation], *, in_cell: bool = False) -> str:
    """Return the page, with one graph and one search for all the processes.

    ``in_cell`` fits it to a frame in a notebook, which has a fixed height and no address.
    """
    title, verdicts = report._details.about.title, report._details.verdicts
    targets = [f"{v}: {path}" for path, v in verdicts.items()] or report._details.about.inputs
    subjects = list(map(describe_subject, simulations))
    extent = [describe_extent(report)]
    if subjects[1:]:
        extent.append(count(len(subjects), "process", "processes"))
    elif subjects and title not in ("", *subjects):
        extent.append(f"in the process of {subjects[0]}")
    script = "\n".join(map(read_asset, _SCRIPTS))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return string.Template(read_asset("report.html")).substitute(
        title=escape(title or next(iter(subjects), "Report")),
        subtitle=escape(", ".join(extent)),
        targets=fold_html(count(len(targets), "target"), targets, unfolded=1 < len(targets) < 9),
        verdict=verdict_html(report),
        findings=findings_html(report.findings, unfolded=1 if in_cell else _UNFOLDED),
        place="in-cell" if in_cell else "",
        extent=extent_html(report),
        explorer=_explorer(simulations, report),
        style="\n".join(map(read_asset, _STYLES)),
        script=script,
        digest=digest,
    )


def _explorer(simulations: Sequence[Simulation], report: Report) -> str:
    diagram = survey_all(simulations, report, title="")
    if not diagram.nodes:
        return ""
    numbers = {node.key: number for number, node in enumerate(diagram.nodes)}
    urgent = (name for finding in report.findings for name in finding.symbols)
    losers = {node.key for node in diagram.nodes if node.status == "lost" and node.findings}
    index = index_symbols(simulations, numbers, urgent, losers)
    data = page_data(diagram, simulations, report)
    data |= {"symbolsHeld": index.held, "symbolsTotal": index.total}
    # With no "<" in it, nothing in the data can end its element.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return string.Template(read_asset("explorer.html")).substitute(data=text, symbols=index.packed)
