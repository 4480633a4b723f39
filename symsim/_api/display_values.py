"""Chooses how each public value shows itself in a notebook, and all but a report as text."""

from __future__ import annotations

from typing import Any

import attrs

from symsim._api.exports import ExportListing
from symsim._api.picture import Picture
from symsim._api.process import Process
from symsim._api.scan import Scan
from symsim._model.binary import Binary
from symsim._model.difference import Difference
from symsim._model.errors import SymsimError
from symsim._model.explanation import Explanation
from symsim._model.findings import Finding, Report
from symsim._model.needs import Needs
from symsim._model.phrases import count
from symsim._model.records import SCHEMA_VERSION
from symsim._render.difference import render_difference
from symsim._render.graph import node_link_data
from symsim._render.listing import render_def, render_listing_json
from symsim._render.needs import render_needs
from symsim._render.page import notebook
from symsim._render.pictures.drawing import compose
from symsim._render.pictures.outline import render_outline
from symsim._render.terminal import Pen, render_json
from symsim._render.text import render_exports, render_finding, render_report
from symsim._render.tree import render_tree, tree_to_dict
from symsim._render.why import render_explanation


def render_value(value: object, format: str, pen: Pen, *, verbose: bool) -> str:
    """Return anything but a report in one of its formats."""
    match value, format:
        case _, "text":
            return _as_text(value, pen, verbose)
        case ExportListing(), "raw":
            return render_exports(value.symbols, pen, raw=True)
        case ExportListing(), "def":
            return render_def(value._library, value.symbols)
        case ExportListing(), "json":
            return render_listing_json(value.to_dict())
        case _, "json" if hasattr(value, "to_dict"):
            return render_json(value.to_dict())
    raise SymsimError(f"a {type(value).__name__} has no {format} format")


def as_data(value: Any) -> dict[str, Any]:
    """Return the plain data of the values that have no ``to_dict`` of their own."""
    data: dict[str, Any]
    match value:
        case Process():
            return tree_to_dict(value._simulation)
        case Scan():
            processes = [{"title": each._title()} | each.to_dict() for each in value.processes]
            data = {"returncode": value.returncode, "processes": processes}
        case Picture():
            return node_link_data(value._diagram)
        case Binary():
            data = {name: getattr(value, name) for name in attrs.fields_dict(Binary)}
            data["needed"] = list(value.needed)
            data |= {key: [s.to_dict() for s in data[key]] for key in ("exports", "imports")}
        case _:  # a link
            members = [list(pair) for pair in value.members]
            data = {"linker": value.linker, "libraries": list(value.libraries)}
            data |= {"members": members, "needed": list(value.needed)}
    return {"schema_version": SCHEMA_VERSION} | data


def _as_text(value: object, pen: Pen, verbose: bool) -> str:
    match value:
        case Finding():
            return render_finding(value, pen, verbose=verbose)
        case Explanation():
            return render_explanation(value, pen)
        case Process():
            return render_tree(value._simulation, pen, repeats=verbose)
        case Scan():
            report = render_report(value._report(), pen, verbose=verbose)
            return f"{pen(_describe_scan(value), 'strong')}\n{report}"
        case Picture():
            return render_outline(compose(value._diagram))
        case Binary():
            return repr(value)
        case Difference():
            return render_difference(value, pen, verbose=verbose)
        case Needs():
            return render_needs(value, pen, verbose=verbose)
        case ExportListing():
            return render_exports(value.symbols, pen)
    return _link_text(value, pen, verbose)


def _link_text(value: object, pen: Pen, verbose: bool) -> str:
    # Late, so that printing a report does not wait for all that simulates a linker.
    from symsim._api.find import Definitions
    from symsim._api.link import Link
    from symsim._link.trail import Trail
    from symsim._render.link import render_link, render_search, render_trail

    if isinstance(value, Definitions):
        return render_search(value._search, pen, is_list=value._is_list, verbose=verbose)
    if isinstance(value, Link):
        return "\n\n".join(render_link(session, pen) for session in value._sessions)
    return render_trail(value, pen) if isinstance(value, Trail) else repr(value)


def as_html(value: object) -> str:
    """Return a value as a notebook shows it."""
    match value:
        case Report():
            return notebook.cell(notebook.report_html(value))
        case Finding():
            return notebook.cell(notebook.one_finding_html(value))
        case Explanation() if value.dependencies:
            return notebook.cell(notebook.library_html(value))
        case Explanation() if value:
            return notebook.cell(notebook.symbol_html(value))
        case Process():
            return _overview_html(value, f"{value._title()}: {count(len(value.modules), 'module')}")
        case Scan():
            return _overview_html(value, _describe_scan(value))
        case Picture() if report := value._report:
            still = notebook.picture_html(value._diagram, heading=False)
            return notebook.cell(notebook.explorer_html(report, still))
        case Picture():
            return notebook.cell(notebook.picture_html(value._diagram))
        case Binary():
            return notebook.cell(notebook.binary_html(value))
    return notebook.cell(_link_verdict(value), notebook.text_html(str(value)))


def _link_verdict(value: object) -> str:
    from symsim._api.link import Link

    if isinstance(value, Link):
        return notebook.report_html(value.check())
    return ""


def _describe_scan(scan: Scan) -> str:
    processes = count(len(scan.processes), "process", "processes")
    return f"{scan._title()}: {processes}, {count(len(scan.binaries), 'file')}"


def _overview_html(subject: Process | Scan, title: str) -> str:
    parts = [notebook.report_html(subject._report(), title)]
    if subject._simulations():
        parts.append(notebook.picture_html(subject.draw()._diagram, heading=False))
    return notebook.cell(*parts)
