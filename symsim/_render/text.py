"""Reports as a compiler would print them, and a library's exports as a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._demangle import demangle_all
from symsim._model.advice import HINT_LABELS, Hint
from symsim._model.faults import SEVERITIES
from symsim._model.findings import Finding, Report, fault_of, make_finding
from symsim._model.phrases import count
from symsim._model.symbols import Symbol
from symsim._render.terminal import Pen

_SHOWN_PATHS = 4
_SHOWN_ASSUMPTIONS = 5
_SAID_ONCE = ("owners", "requirement", "order", "swallowed")


def render_report(report: Report, pen: Pen, *, verbose: bool = False) -> str:
    """Return the findings, the assumptions and a closing line. ``verbose`` shortens nothing."""
    blocks = [render_finding(f, pen, verbose=verbose) for f in _without_repeats(report.findings)]
    shown = report.assumptions if verbose else report.assumptions[:_SHOWN_ASSUMPTIONS]
    closing = [pen(f"assumed: {assumption}", "faint") for assumption in shown]
    if hidden := len(report.assumptions) - len(shown):
        closing.append(pen(f"and {count(hidden, 'more assumption')} (--verbose)", "faint"))
    severities = [finding.severity for finding in report.findings]
    totals = [count(severities.count(s), s) for s in SEVERITIES if s in severities]
    if set(severities) <= {"note"}:
        totals.insert(0, pen(report._about.clean, "good"))
    if verbose:
        closing += [pen(f"checked: {path}", "faint") for path in report.checked]
        closing += [pen(f"skipped: {each.path}: {each.reason}", "faint") for each in report.skipped]
    closing.append(f"{', '.join(totals)} ({pen(describe_extent(report))})")
    return "\n\n".join([*blocks, "\n".join(closing)])


def describe_extent(report: Report) -> str:
    """Return how many files a report rests on, and any filter in force."""
    skipped = f", {len(report.skipped):,} skipped" if report.skipped else ""
    counts = f"{count(len(report.checked), 'file')} checked{skipped}"
    return "; ".join(filter(None, (counts, report._about.filters)))


def _without_repeats(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Say a note or guess on a shared topic only once, and the same fixes only once in a row."""
    previous: list[Hint] = []
    said: set[Hint] = set()
    for finding in findings:
        fault = fault_of(finding)
        hints = [hint for hint in fault.hints if hint not in said]
        said.update(h for h in hints if h.kind in ("note", "guess") and h.topic in _SAID_ONCE)
        fixes = [hint for hint in hints if hint.kind == "fix"]
        if len(fixes) > 1 and fixes == previous:
            hints = [*(hint for hint in hints if hint.kind != "fix"), Hint("fix", "as above")]
        previous = fixes
        yield make_finding(attrs.evolve(fault, hints=tuple(hints)))


def render_finding(finding: Finding, pen: Pen, *, verbose: bool = False) -> str:
    """Return one finding."""
    label = pen(f"{finding.severity}[{finding.rule}]", finding.severity)
    lines = [f"{label}: {pen(finding.message, 'strong')}"]
    fault = fault_of(finding)
    has_copies = fault.kind in ("cure", "displaced")  # their evidence names the two
    in_evidence = {f.path for f in fault.files if has_copies and f.role in ("winner", "loser")}
    unlabelled = [path for path in finding.paths if path not in in_evidence]
    paths = unlabelled if verbose else unlabelled[:_SHOWN_PATHS]
    lines += [f"  {pen('-->', 'faint')} {pen(path)}" for path in paths]
    if hidden := len(unlabelled) - len(paths):
        lines.append(f"      and {count(hidden, 'more file')}")
    lines += [f"   {pen('|', 'faint')} {pen(line)}" for line in finding.evidence]
    if verbose:
        lines += [f"   {pen('|', 'faint')} symbol: {pen(name)}" for name in finding.symbols]
    for hint in fault.hints:
        opening = pen(HINT_LABELS[hint.kind], "good" if hint.kind == "fix" else "note")
        lines.append(f"   {pen('=', 'faint')} {opening}{pen(hint.text)}")
        lines += [f"       {pen(line)}" for line in hint.details]
    return "\n".join(lines)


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
