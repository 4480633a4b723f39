"""Reports as a compiler would print them, and a library's exports as a table."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from symsim._demangle import demangle_all
from symsim._model.export_list import Comparison
from symsim._model.faults import SEVERITIES
from symsim._model.findings import Finding, Report, Verdict, fault_of
from symsim._model.paths import base_name
from symsim._model.phrases import count
from symsim._model.symbols import Symbol
from symsim._render.finding_text import lay_out
from symsim._render.terminal import Pen

_USUAL_LINES = 12  # for a report of one finding
_SCREEN_LINES = 25  # which the findings of a comparison share
_SHOWN_LIBRARIES = 8
_SHOWN_ASSUMPTIONS = 5
_ASSUMPTION_WIDTH = 300
_LISTED = 20  # of artefacts that pass, and of files that are not checked
_STYLES = {"pass": "good", "fail": "error", "incomplete": "warning"}


def render_report(report: Report, pen: Pen, *, verbose: bool = False) -> str:
    """Return the findings, what was not checked, and the verdict. ``verbose`` shortens nothing."""
    details = report._details
    share = _SCREEN_LINES // max(1, len(details.told)) if details.comparisons else None
    blocks = [lay_out(finding, pen, verbose=verbose, room=share) for finding in details.told]
    room = _SHOWN_ASSUMPTIONS + 1
    if len(blocks) == 1 and not report.ok:
        room = min(room, max(1, _USUAL_LINES - len(blocks[0].lines) - 2))
    assumed = [f"assumed: {line}" for line in (report.assumptions if verbose else details.guesses)]
    closing = [pen(line, "faint") for line in (assumed if verbose else _briefly(assumed, room))]
    if verbose:
        closing += [pen(f"checked: {path}", "faint") for path in report.checked]
        aside = (each for each in report.skipped if not each.incomplete)
        closing += [pen(f"skipped: {each.path}: {each.reason}", "faint") for each in aside]
    closing += _unchecked_lines(report, pen, verbose=verbose)
    closing += _verdict_lines(details.verdicts, pen, verbose=verbose)
    more = "; -v has the rest" if any(block.is_cut for block in blocks) else ""
    summary = pen(summarise(report), "good" if report.ok and not blocks else None)
    closing.append(f"{summary} ({pen(describe_extent(report))}){more}")
    opening = list(_comparison_lines(details.comparisons, pen, verbose))
    parts = (opening, *(b.lines for b in blocks), closing)
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _comparison_lines(comparisons: Sequence[Comparison], pen: Pen, verbose: bool) -> Iterator[str]:
    """Yield the counts of the libraries that have lost the most, and the sums for the rest."""
    differing = [c for c in comparisons if c.added or c.removed or c.changed or not comparisons[1:]]
    differing.sort(key=lambda each: -len(each.removed) - len(each.changed))
    shown = differing if verbose else differing[:_SHOWN_LIBRARIES]
    rows = [(base_name(each.path), [each]) for each in shown]
    if rest := [each for each in comparisons if each not in shown]:
        title = ("other library", "other libraries") if shown else ("library", "libraries")
        rows.append((count(len(rest), *title), rest))
    for name, row in rows:
        words = ("added", "removed", "changed")
        sums = (f"{sum(len(getattr(each, word)) for each in row):,} {word}" for word in words)
        yield f"{pen(name, 'strong')}: {', '.join(sums)}"


def _unchecked_lines(report: Report, pen: Pen, *, verbose: bool) -> Iterator[str]:
    unchecked = [each for each in report.skipped if each.incomplete]
    shown = unchecked if verbose else unchecked[:_LISTED]
    for advice, alike in itertools.groupby(shown, key=lambda each: each.advice):
        for each in alike:
            yield f"{pen('not checked', 'warning')}: {pen(each.path)}: {pen(each.reason)}"
        if advice:
            yield f"   {pen('=', 'faint')} {pen('try: ', 'note')}{pen(advice)}"
    if hidden := len(unchecked) - len(shown):
        yield f"and {count(hidden, 'more file')} (--verbose)"


def _verdict_lines(verdicts: Mapping[str, Verdict], pen: Pen, *, verbose: bool) -> Iterator[str]:
    passed = sum(verdict == "pass" for verdict in verdicts.values())
    is_counted = passed > _LISTED and not verbose
    for path, verdict in verdicts.items():
        if verdict != "pass" or not is_counted:
            yield f"{pen(verdict, _STYLES[verdict])}: {pen(path)}"
    if is_counted:
        yield f"{pen('pass', 'good')}: {count(passed, 'target')}"


def _briefly(assumed: Sequence[str], room: int) -> list[str]:
    """Return as many assumptions as fit in some lines, and a count of the rest."""
    fits = len(assumed) <= min(room, _SHOWN_ASSUMPTIONS)
    shown = [
        line if len(line) <= _ASSUMPTION_WIDTH else line[:_ASSUMPTION_WIDTH] + "... (--verbose)"
        for line in assumed[: room if fits else max(1, room - 1)]
    ]
    rest = f"and {count(len(assumed) - len(shown), 'more assumption')} (--verbose)"
    return shown if fits else [f"{shown[0]}; {rest}"] if room == 1 else [*shown, rest]


def summarise(report: Report) -> str:
    """Return words such as "1 error, 2 warnings". They open with "incomplete" if that is so."""
    if report.verdict != "incomplete":
        return count_findings(report.findings, report._details.about.clean)
    totals = count_findings(report.findings, "")
    unchecked = count(sum(each.incomplete for each in report.skipped), "part")
    return ", ".join(filter(None, (f"incomplete: {unchecked} not checked", totals)))


def count_findings(findings: Sequence[Finding], clean: str = "no loader fault found") -> str:
    """Return the totals. A finding that is told as the cause of another is not counted."""
    totals = Counter(each.severity for each in findings if not fault_of(each).is_cause)
    words = [count(totals[severity], severity) for severity in SEVERITIES if totals[severity]]
    return ", ".join([clean, *words] if clean and set(totals) <= {"note"} else words)


def describe_extent(report: Report) -> str:
    """Return how many files a report rests on, and what the settings keep out of it."""
    details = report._details
    skipped = f", {len(report.skipped):,} skipped" if report.skipped else ""
    counts = f"{count(len(report.checked), 'file')} checked{skipped}"
    accepted = f"{count(len(details.accepted), 'finding')} accepted" if details.accepted else ""
    return "; ".join(filter(None, (counts, accepted, details.filters)))


def render_finding(finding: Finding, pen: Pen, *, verbose: bool = False) -> str:
    """Return one finding."""
    return "\n".join(lay_out(finding, pen, verbose=verbose).lines)


def render_exports(exports: Sequence[Symbol], pen: Pen, *, raw: bool = False) -> str:
    """Return a line for each export."""
    names = [symbol.name for symbol in exports]
    shown = names if raw else demangle_all(names)
    return "\n".join(_line(symbol, name, pen) for symbol, name in zip(exports, shown, strict=True))


def _line(symbol: Symbol, name: str, pen: Pen) -> str:
    number = "" if symbol.ordinal is None else f"{symbol.ordinal:5}  "
    kind = "forward" if symbol.forwarder else symbol.kind
    if symbol.version:
        name += ("@@" if symbol.default_version else "@") + symbol.version
    remark = f"-> {symbol.forwarder}" if symbol.forwarder else ""
    if symbol.binding != "global":
        remark = f"[{symbol.binding}]"
    return f"{pen(f'{number}{kind:8}', 'faint')}  {pen(name)} {pen(remark, 'faint')}".rstrip()
