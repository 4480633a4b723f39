"""Chooses how each public value shows itself in a notebook, and all but a report as text."""

from __future__ import annotations

from symsim._api.exports import ExportListing
from symsim._api.picture import Picture
from symsim._api.process import Process
from symsim._model.binary import Binary
from symsim._model.difference import Difference
from symsim._model.errors import SymsimError
from symsim._model.explanation import Explanation
from symsim._model.findings import Finding, Report
from symsim._model.needs import Needs
from symsim._model.phrases import count
from symsim._render.difference import render_difference
from symsim._render.listing import render_def, render_listing_json
from symsim._render.needs import render_needs
from symsim._render.page import notebook
from symsim._render.pictures.drawing import compose
from symsim._render.pictures.outline import render_outline
from symsim._render.terminal import Pen, render_json
from symsim._render.text import render_exports, render_finding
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
        case Process(), "json":
            return render_json(tree_to_dict(value._simulation))
        case _, "json" if hasattr(value, "to_dict"):
            return render_json(value.to_dict())
    raise SymsimError(f"a {type(value).__name__} has no {format} format")


def _as_text(value: object, pen: Pen, verbose: bool) -> str:
    match value:
        case Finding():
            return render_finding(value, pen, verbose=verbose)
        case Explanation():
            return render_explanation(value, pen)
        case Process():
            return render_tree(value._simulation, pen, repeats=verbose)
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
            return _process_html(value)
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


def _process_html(process: Process) -> str:
    report = process._report()
    diagram = process._view("overview", None, fold_system=False, config=None)
    title = f"{diagram.title}: {count(len(process.modules), 'module')}"
    picture = notebook.picture_html(diagram, heading=False)
    return notebook.cell(notebook.report_html(report, title), picture)
