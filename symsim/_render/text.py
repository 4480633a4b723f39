"""Reports as a compiler would print them, and a library's exports as a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._demangle import demangle_all
from symsim._model.advice import HEADLINE, RELEASES, Hint
from symsim._model.faults import SEVERITIES, Fault
from symsim._model.findings import Finding, Report, fault_of, make_finding
from symsim._model.phrases import count
from symsim._model.symbols import Symbol
from symsim._render.finding_text import lay_out
from symsim._render.terminal import Pen

_USUAL_LINES = 12  # for a report of one finding
_SHOWN_ASSUMPTIONS = 5
_ASSUMPTION_WIDTH = 300
_SAID_ONCE = ("owners", "requirement", "order", "swallowed", RELEASES)


def render_report(report: Report, pen: Pen, *, verbose: bool = False) -> str:
    """Return the findings, the assumptions and a closing line. ``verbose`` shortens nothing."""
    told = list(_without_repeats(_joined_with_shadowing(report.findings)))
    blocks = [lay_out(finding, pen, verbose=verbose) for finding in told]
    room = _SHOWN_ASSUMPTIONS + 1
    if len(blocks) == 1 and not report.ok:
        room = min(room, max(1, _USUAL_LINES - len(blocks[0].lines) - 2))
    assumed = [f"assumed: {assumption}" for assumption in report.assumptions]
    closing = [pen(line, "faint") for line in (assumed if verbose else _briefly(assumed, room))]
    severities = [finding.severity for finding in told]
    totals = [count(severities.count(s), s) for s in SEVERITIES if s in severities]
    if set(severities) <= {"note"}:
        totals.insert(0, pen(report._about.clean, "good"))
    if verbose:
        closing += [pen(f"checked: {path}", "faint") for path in report.checked]
        closing += [pen(f"skipped: {each.path}: {each.reason}", "faint") for each in report.skipped]
    more = "; -v has the rest" if any(block.is_cut for block in blocks) else ""
    closing.append(f"{', '.join(totals)} ({pen(describe_extent(report))}){more}")
    return "\n\n".join("\n".join(lines) for lines in (*(b.lines for b in blocks), closing))


def _briefly(assumed: Sequence[str], room: int) -> list[str]:
    """Return as many assumptions as fit in some lines, and a count of the rest."""
    fits = len(assumed) <= min(room, _SHOWN_ASSUMPTIONS)
    shown = [
        line if len(line) <= _ASSUMPTION_WIDTH else line[:_ASSUMPTION_WIDTH] + "... (--verbose)"
        for line in assumed[: room if fits else max(1, room - 1)]
    ]
    rest = f"and {count(len(assumed) - len(shown), 'more assumption')} (--verbose)"
    return shown if fits else [f"{shown[0]}; {rest}"] if room == 1 else [*shown, rest]


def describe_extent(report: Report) -> str:
    """Return how many files a report rests on, and any filter in force."""
    skipped = f", {len(report.skipped):,} skipped" if report.skipped else ""
    counts = f"{count(len(report.checked), 'file')} checked{skipped}"
    return "; ".join(filter(None, (counts, report._about.filters)))


def _without_repeats(findings: Iterable[Finding]) -> Iterator[Finding]:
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


def _joined_with_shadowing(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Tell a shadowed library as part of the failure that it causes."""
    faults = list(map(fault_of, findings))
    shadows = {_winner(f): f for f in faults if (f.rule, f.kind) == ("shadowed-library", "cure")}
    causes = {
        number: [
            shadows[file.path]
            for hint in fault.hints
            for file in hint.files
            if file.role == "winner" and file.path in shadows
        ]
        for number, fault in enumerate(faults)
        if fault.rule != "shadowed-library"
    }
    told = {(id(each), faults[n].severity) for n, found in causes.items() for each in found[:1]}
    for number, (finding, fault) in enumerate(zip(findings, faults, strict=True)):
        if found := causes.get(number):
            yield make_finding(_with_shadowing(fault, found[0]))
        elif (id(fault), fault.severity) not in told:
            yield finding


def _winner(fault: Fault) -> str:
    return next((file.path for file in fault.files if file.role == "winner"), "")


def _with_shadowing(fault: Fault, shadowing: Fault) -> Fault:
    headline = Hint.cause(shadowing.message, topic=HEADLINE)
    has_headline = any(hint.topic == HEADLINE for hint in fault.hints)
    why = [hint for hint in shadowing.hints if hint.kind == "cause"]
    labelled = (attrs.evolve(h, text=f"{h.text} [{shadowing.rule}]") for h in why)
    has_cure = any(hint.kind in ("fix", "guess") for hint in fault.hints)
    cures = [h for h in shadowing.hints if h.kind in ("fix", "guess") and not has_cure]
    return fault.with_hints([*([] if has_headline else [headline]), *labelled, *cures])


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
