"""Findings as HTML, for the report and for notebooks. All text goes through ``escape``."""

from __future__ import annotations

import html
from collections.abc import Sequence
from importlib import resources

from symsim._model.findings import Finding, Report, fault_of
from symsim._model.hints import HEADLINE, HINT_LABELS, Hint, cures_first
from symsim._model.paths import is_windows_path
from symsim._model.phrases import count, show_symbol
from symsim._model.shell import quote_command
from symsim._render.finding_text import label_of
from symsim._render.terminal import printable
from symsim._render.text import summarise

MAX_FINDINGS = 500
MAX_LISTED = 100
_MAX_HELD = 20_000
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
    worst = worst or ("" if report.ok else "warning")
    words = escape(summarise(report))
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
    label = f"{label_of(finding)} {number}" if number else finding.severity
    hints = fault_of(finding).hints
    headline = next((hint for hint in hints if hint.topic == HEADLINE), None)
    title = escape(headline.text if headline else finding.message)
    head = (
        f'<span class="symsim-badge">{_MARKS[finding.severity]} {label}</span> '
        f'<b>{title}</b> <span class="symsim-faint">{escape(finding.rule)}</span>'
    )
    others = [hint for hint in hints if hint.kind in ("cause", "note") and hint is not headline]
    rows = list(map(_hint, (*cures_first(hints), *others)))
    rows += [_row("failure: ", escape(finding.message))] if headline else []
    symbols = [show_symbol(name, 400) for name in finding.symbols[:_MAX_HELD]]
    facts = (
        fold_html("evidence", finding.evidence, unfolded=evidence or not finding.hints),
        fold_html(count(len(finding.paths), "file"), finding.paths),
        fold_html(count(len(finding.symbols), "symbol"), symbols, len(finding.symbols)),
    )
    return (
        f'<details class="symsim-finding symsim-{finding.severity}"{" open" * unfolded}>'
        f"<summary>{head}</summary>{''.join(rows)}"
        f'<div class="symsim-facts">{"".join(facts)}</div></details>'
    )


def extent_html(report: Report) -> str:
    """Return what was checked and what was not, folded."""
    skipped = [f"{each.path}: {each.reason}" for each in report.skipped if not each.incomplete]
    unchecked = [f"{s.path}: {s.reason}; {s.advice}" for s in report.skipped if s.incomplete]
    shown = fold_html("not checked", unchecked, unfolded=True)
    return shown + "".join(
        fold_html(title, lines)
        for title, lines in (
            (count(len(report.assumptions), "assumption"), report.assumptions),
            (f"{count(len(skipped), 'file')} skipped", skipped),
            (f"{count(len(report.checked), 'file')} checked", report.checked),
        )
    )


def fold_html(title: str, lines: Sequence[str], total: int = 0, *, unfolded: bool = False) -> str:
    """Return a list behind its title, or nothing if it is empty. A long one has a second fold."""
    items = [f"<li>{escape(line)}</li>" for line in lines[:_MAX_HELD]]
    total = max(total, len(lines))
    if total > len(items):
        items.append(f"<li>{total - len(items):,} others did not fit</li>")
    if rest := "".join(items[MAX_LISTED:]):
        more = f"<summary>and {total - MAX_LISTED:,} more</summary><ul>{rest}</ul>"
        items[MAX_LISTED:] = [f'<li><details class="symsim-more">{more}</details></li>']
    body = f"<summary>{escape(title)}</summary><ul>{''.join(items)}</ul>"
    return f'<details class="symsim-fold"{" open" * unfolded}>{body}</details>' if items else ""


def _hint(hint: Hint) -> str:
    lines = "<br>".join(map(escape, (hint.text, *hint.details)))
    if hint.kind not in ("fix", "guess"):
        return _row(HINT_LABELS[hint.kind], lines)
    words = hint.command or ()
    copied = quote_command(words, is_windows=any(map(is_windows_path, words))) or hint.text
    return _row(HINT_LABELS[hint.kind], lines, copied, is_tried=hint.kind == "fix")


def _row(label: str, text: str, copied: str = "", *, is_tried: bool = False) -> str:
    """The report's script gives a button to each row that has something to be ``copied``."""
    marks = f'class="symsim-hint{" symsim-fix" * is_tried}"'
    marks += f' data-copy="{escape(copied)}"' if copied else ""
    return f"<div {marks}><b>{label}</b><span>{text}</span></div>"
