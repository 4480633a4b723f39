"""Findings as HTML, for the report and for notebooks. All text goes through ``escape``."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence
from importlib import resources

from symsim._model.advice import HINT_LABELS, Hint
from symsim._model.findings import Finding, Report, fault_of
from symsim._model.phrases import count, show_symbol
from symsim._render.pictures.scene import summarise
from symsim._render.terminal import printable
from symsim._render.text import describe_extent

MAX_FINDINGS = 500
MAX_LISTED = 100
_MARKS = {"error": "&#10006;", "warning": "&#9650;", "note": "&#9679;", "": "&#10004;"}


def escape(text: str) -> str:
    """Return text as ASCII HTML that shows it and does nothing else."""
    return html.escape(printable(text)).encode("ascii", "xmlcharrefreplace").decode()


def read_asset(name: str) -> str:
    """Return one of the style sheets or scripts that lie beside this module."""
    return resources.files(__package__).joinpath(name).read_text(encoding="ascii")


def verdict_html(report: Report) -> str:
    """Return a badge with the totals."""
    worst = next((f.severity for f in report.findings if f.severity != "note"), "")
    words = escape(summarise(report.findings, report._about.clean))
    return f'<span class="symsim-badge symsim-{worst or "clean"}">{_MARKS[worst]} {words}</span>'


def findings_html(findings: Sequence[Finding], *, unfolded: int = 3) -> str:
    """Return a card for each finding, the first few unfolded."""
    cards = [
        finding_html(finding, number, unfolded=number <= unfolded)
        for number, finding in enumerate(findings[:MAX_FINDINGS], 1)
    ]
    if hidden := len(findings) - len(cards):
        cards.append(f"<p>and {count(hidden, 'more finding')}; the JSON report has them all</p>")
    return "".join(cards)


def finding_html(
    finding: Finding, number: int | None = None, *, unfolded: bool = True, evidence: bool = False
) -> str:
    """Return one finding: its line, its hints, and then the facts behind it."""
    label = f"{finding.severity} {number}" if number else finding.severity
    head = (
        f'<span class="symsim-badge">{_MARKS[finding.severity]} {label}</span> '
        f'<b>{escape(finding.message)}</b> <span class="symsim-faint">{escape(finding.rule)}</span>'
    )
    symbols = (show_symbol(name, 400) for name in finding.symbols)
    facts = (
        fold_html(
            "evidence",
            finding.evidence,
            len(finding.evidence),
            unfolded=evidence or not finding.hints,
        ),
        fold_html(count(len(finding.paths), "file"), finding.paths, len(finding.paths)),
        fold_html(count(len(finding.symbols), "symbol"), symbols, len(finding.symbols)),
    )
    return (
        f'<details class="symsim-finding symsim-{finding.severity}"{" open" * unfolded}>'
        f"<summary>{head}</summary>{''.join(map(_hint, fault_of(finding).hints))}"
        f'<div class="symsim-facts">{"".join(facts)}</div></details>'
    )


def extent_html(report: Report) -> str:
    """Return what was checked and what was not, folded."""
    skipped = [f"{each.path}: {each.reason}" for each in report.skipped]
    return "".join(
        fold_html(title, lines, len(lines))
        for title, lines in (
            (count(len(report.assumptions), "assumption"), report.assumptions),
            (f"{count(len(skipped), 'file')} skipped", skipped),
            (describe_extent(report), report.checked),
        )
    )


def fold_html(title: str, lines: Iterable[str], total: int, *, unfolded: bool = False) -> str:
    """Return a list behind its title, or nothing if it is empty."""
    items = [f"<li>{escape(line)}</li>" for _, line in zip(range(MAX_LISTED), lines, strict=False)]
    if total > len(items):
        items.append(f"<li>and {total - len(items):,} more</li>")
    body = f"<summary>{escape(title)}</summary><ul>{''.join(items)}</ul>"
    return f'<details class="symsim-fold"{" open" * unfolded}>{body}</details>' if items else ""


def _hint(hint: Hint) -> str:
    lines = "<br>".join(map(escape, (hint.text, *hint.details)))
    kind = "symsim-hint symsim-fix" if hint.kind == "fix" else "symsim-hint"
    return f'<div class="{kind}"><b>{HINT_LABELS[hint.kind]}</b><span>{lines}</span></div>'
