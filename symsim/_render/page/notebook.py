"""Fragments of HTML for a notebook's cells. They bring their own style."""

from __future__ import annotations

import base64
import html
from collections.abc import Iterable, Sequence

from symsim._fs.display_names import shown_text
from symsim._model.binary import Binary
from symsim._model.explanation import Explanation
from symsim._model.findings import Finding, Report
from symsim._model.phrases import count, show_symbol
from symsim._model.symbols import SymbolTable
from symsim._render.diagram.values import Diagram
from symsim._render.page.document import render_page
from symsim._render.page.findings import (
    MAX_LISTED,
    escape,
    extent_html,
    finding_html,
    findings_html,
    fold_html,
    read_asset,
    verdict_html,
)
from symsim._render.pictures.drawing import Drawing, compose
from symsim._render.pictures.formats import MAX_BOXES, can_lay_out, lay_out
from symsim._render.pictures.outline import render_outline
from symsim._render.staged import copies_that_lost, path_of, shown_attempts
from symsim._rules.wording import describe_rule


def cell(*parts: str) -> str:
    """Wrap fragments as one cell's output. The last two classes keep MathJax off ``$ORIGIN``."""
    classes = "symsim tex2jax_ignore mathjax_ignore"
    return (
        f'<div class="{classes}"><style>{read_asset("findings.css")}</style>{"".join(parts)}</div>'
    )


def text_html(text: str) -> str:
    """Return lines of text as they would be printed."""
    lines = "\n".join(map(escape, text.split("\n")))
    return f'<pre style="white-space: pre-wrap">{lines}</pre>'


def report_html(report: Report, title: str = "") -> str:
    """Return the verdict, the findings and the assumptions."""
    heading = f"<b>{escape(title)}</b> " if title else ""
    return (
        f"<p>{heading}{verdict_html(report)}</p>"
        + findings_html(report.findings)
        + extent_html(report)
    )


def explorer_html(report: Report, still: str) -> str:
    """Return the report's page in a frame, and then what to show where the frame cannot work.

    The frame keeps the page's script, style and names apart from the notebook's. A viewer that
    runs no script removes it, and then the rule in findings.css no longer hides the ``still``.
    """
    page = render_page(report, report._details.about.processes(), in_cell=True)
    source = html.escape(page, quote=False).replace("'", "&#39;")
    return (
        f"<iframe title='The libraries' sandbox='allow-scripts' srcdoc='{source}'></iframe>"
        f'<div class="symsim-still">{report_html(report)}{still}</div>'
    )


def one_finding_html(finding: Finding) -> str:
    """Return a finding with its evidence in view."""
    return finding_html(finding, evidence=True)


def picture_html(diagram: Diagram, *, heading: bool = True) -> str:
    """Return a diagram as an image, or as a tree if it cannot be laid out."""
    drawing = compose(diagram, heading=heading)
    if len(drawing.boxes) > MAX_BOXES:
        return _outline_html(drawing, "It is too large to draw.")
    if not can_lay_out():
        return _outline_html(drawing, "For a picture, install pygraphviz (symsim's graph extra).")
    data = base64.b64encode(lay_out(drawing, "svg")).decode()
    alt = f"The libraries of {escape(diagram.title)}"
    return f'<img alt="{alt}" style="max-width: 100%" src="data:image/svg+xml;base64,{data}">'


def _outline_html(drawing: Drawing, remark: str) -> str:
    return f'{text_html(render_outline(drawing))}<p class="symsim-faint">{escape(remark)}</p>'


def binary_html(binary: Binary) -> str:
    """Return a file's facts, with its symbols folded."""
    rows = [
        ("kind", f"{binary.format.upper()} {binary.kind}, {binary.machine}, {binary.bits}-bit"),
        ("calls itself", binary.soname or ""),
        ("needs", ", ".join(binary.needed)),
    ]
    return (
        f"<p><b>{escape(binary.path)}</b></p>"
        + _table((), [row for row in rows if row[1]])
        + _symbols_html(binary.exports, "export")
        + _symbols_html(binary.imports, "import")
    )


def _symbols_html(table: SymbolTable, noun: str) -> str:
    names = [show_symbol(symbol.name) for symbol in table[: 10 * MAX_LISTED]]
    return fold_html(count(len(table), noun), names, len(table))


def library_html(explanation: Explanation) -> str:
    """Return the requests for a library, the places tried, and the copies that lost."""
    requests = [
        (
            r.requester.name,
            r.kind,
            path_of(r.provider)
            if r.provider
            else shown_text(r.requester._files, r.error or "nothing"),
        )
        for r in explanation.dependencies
    ]
    tried = (
        attempt
        for r in explanation.dependencies
        for attempt in shown_attempts(r.requester._files, r.attempts)
    )
    places = [
        (attempt.outcome, attempt.path, describe_rule(attempt), attempt.reason or "")
        for attempt in dict.fromkeys((*tried, *copies_that_lost(explanation)))
    ]
    return (
        f"<p><b>{escape(explanation.dependencies[0].name)}</b></p>"
        + _table(("outcome", "file", "through", ""), places)
        + _table(("asked for by", "how", "gets"), requests)
    )


def symbol_html(explanation: Explanation) -> str:
    """Return the definitions of a symbol, and the references to it."""
    defeat = "lost" if explanation.bindings else ""
    definitions = [
        (show_symbol(c.symbol.name), path_of(c.module), "won" if c.won else defeat, c.reason)
        for c in explanation.candidates
    ]
    references = [
        (
            show_symbol(b.symbol.name),
            b.importer.name,
            path_of(b.provider) if b.provider else "nothing",
        )
        for b in explanation.bindings
    ]
    names = {row[0] for row in (*definitions, *references)}
    skip = int(len(names) == 1)
    return (
        f"<p><b>{escape(names.pop() if skip else explanation.name)}</b></p>"
        + (
            _table(("symbol", "defined by", "", "why")[skip:], [r[skip:] for r in definitions])
            or "<p>No file of this process exports it.</p>"
        )
        + _table(("symbol", "wanted by", "bound to")[skip:], [r[skip:] for r in references])
    )


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(tag: str, texts: Iterable[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>"

    lines = [line("td", row) for row in rows[:MAX_LISTED]]
    if len(rows) > MAX_LISTED:
        lines.append(line("td", [f"and {len(rows) - MAX_LISTED:,} more"]))
    head = line("th", heads) if heads else ""
    return f'<table class="symsim-table">{head}{"".join(lines)}</table>' if rows else ""
