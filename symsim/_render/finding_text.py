"""One finding as text: the answer and its cause, then the cure, then the evidence.

A failed load is what people meet most, so its finding is kept to a few lines. Each part has a rank,
and the parts that do not fit are left to ``--verbose``.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symsim._model.faults import Fault
from symsim._model.findings import Finding, fault_of
from symsim._model.hints import HEADLINE, HINT_LABELS, RELEASES, Hint, cures_first
from symsim._model.phrases import count
from symsim._render.terminal import Pen

_BRIEF_RULES = (
    "missing-library",
    "missing-version",
    "unresolved-symbol",
    "unloadable-library",
    "shadowed-library",
    "mismatched-build",
)
_COMPARED = ("missing-export", "changed-export", "extra-export")
_BRIEF_LINES = 9
_SHOWN_PATHS = 4
# The ranks. The first is always shown.
_ESSENTIAL, _WANTED, _USEFUL, _EVIDENCE, _SPARE = range(5)


class Block(NamedTuple):
    """The lines of a finding. It ``is_cut`` if ``--verbose`` has parts that it lacks."""

    lines: list[str]
    is_cut: bool


class _Part(NamedTuple):
    rank: int
    lines: Sequence[str]


def label_of(finding: Finding) -> str:
    """Return what a list calls a finding: its severity, unless it is the cause of another."""
    return "cause" if fault_of(finding).is_cause else finding.severity


def lay_out(finding: Finding, pen: Pen, *, verbose: bool, room: int | None = None) -> Block:
    """Return a finding's lines. One of a comparison of exports is given its ``room``."""
    parts = list(_Writer(finding, pen, verbose=verbose).parts())
    is_brief = finding.rule in _BRIEF_RULES or (room is not None and finding.rule in _COMPARED)
    room, shown = _BRIEF_LINES if room is None else room, set()
    for number, part in sorted(enumerate(parts), key=lambda item: item[1].rank):
        fits = part.rank == _ESSENTIAL or len(part.lines) <= room
        if fits or verbose or not is_brief:
            shown.add(number)
            room -= len(part.lines)
    lines: list[str] = []
    for number in sorted(shown):
        lines += parts[number].lines
        if number + 1 not in shown and number + 1 < len(parts):  # what a colon led to is cut
            lines[-1] = lines[-1].removesuffix(":")
    return Block(lines, len(shown) < len(parts))


class _Writer:
    def __init__(self, finding: Finding, pen: Pen, *, verbose: bool) -> None:
        self._finding, self._pen, self._verbose = finding, pen, verbose
        self._fault: Fault = fault_of(finding)
        self._homes = () if verbose else self._fault.homes

    def parts(self) -> Iterator[_Part]:
        finding, pen, hints = self._finding, self._pen, self._fault.hints
        headline = next((hint for hint in hints if hint.topic == HEADLINE), None)
        label = pen(f"{finding.severity}[{finding.rule}]", finding.severity)
        title = self._relative(headline.text if headline else finding.message)
        yield _Part(_ESSENTIAL, [f"{label}: {pen(title, 'strong')}"])
        causes = [hint for hint in hints if hint.kind == "cause" and hint is not headline]
        leading = [] if headline else causes[:1]  # a headline is a cause itself
        for cause in leading:
            yield from self._hint(cause, _ESSENTIAL, _USEFUL)
        yield from self._cures(cures_first(hints))
        for note in (hint for hint in hints if hint.kind == "note" and hint.topic == RELEASES):
            yield from self._hint(note, _ESSENTIAL, _ESSENTIAL)
        for number, cause in enumerate(causes[len(leading) :], len(leading)):
            rank = _ESSENTIAL if number == 0 else _WANTED
            yield from self._hint(cause, rank, _USEFUL if number < 2 else _SPARE)
        for note in (hint for hint in hints if hint.kind == "note" and hint.topic != RELEASES):
            is_known = note.topic == "owners" and headline is not None
            yield from self._hint(note, _EVIDENCE if is_known else _WANTED, _EVIDENCE)
        yield from self._paths()
        if headline:
            yield _Part(_ESSENTIAL, [self._fact(finding.message)])
        yield from self._evidence()

    def _cures(self, ranked: Sequence[Hint]) -> Iterator[_Part]:
        tried = next((hint for hint in ranked if hint.kind == "fix"), None)
        for number, cure in enumerate(ranked):
            rank = (
                _ESSENTIAL if number == 0 or cure is tried else _WANTED if number == 1 else _USEFUL
            )
            yield from self._hint(cure, rank, rank)

    def _hint(self, hint: Hint, rank: int, rank_of_details: int) -> Iterator[_Part]:
        pen = self._pen
        opening = pen(HINT_LABELS[hint.kind], "good" if hint.kind == "fix" else "note")
        # What the user is to type keeps its whole paths.
        text = (
            hint.text
            if hint.kind in ("fix", "guess") or hint.topic == "requirement"
            else self._relative(hint.text)
        )
        yield _Part(rank, [f"   {pen('=', 'faint')} {opening}{pen(text)}"])
        details = [f"       {pen(self._relative(line))}" for line in hint.details]
        if details:
            yield _Part(max(rank, rank_of_details), details[:2])
            yield from [_Part(max(rank_of_details, _SPARE), details[2:])] if details[2:] else ()

    def _paths(self) -> Iterator[_Part]:
        fault, pen = self._fault, self._pen
        has_copies = fault.kind in ("cure", "displaced")  # their evidence names the two
        in_evidence = {f.path for f in fault.files if has_copies and f.role in ("winner", "loser")}
        unlabelled = [path for path in self._finding.paths if path not in in_evidence]
        paths = unlabelled if self._verbose else unlabelled[:_SHOWN_PATHS]
        lines = [f"  {pen('-->', 'faint')} {pen(self._relative(path))}" for path in paths]
        if hidden := len(unlabelled) - len(paths):
            lines.append(f"      and {count(hidden, 'more file')}")
        if lines and self._homes and self._relative(paths[0]) != paths[0]:
            lines[0] += pen(f" (in {self._homes[-1]})", "faint")
        yield _Part(_ESSENTIAL, lines[:1])
        if lines[1:]:
            yield _Part(_EVIDENCE if len(lines) == 2 else _SPARE, lines[1:])

    def _evidence(self) -> Iterator[_Part]:
        """An indented line belongs to the one above it."""
        groups: list[list[str]] = []
        for line in self._finding.evidence:
            if groups and line.startswith(" "):
                groups[-1].append(self._fact(line))
            else:
                groups.append([self._fact(line)])
        has_copies = self._fault.kind in ("cure", "displaced")
        for number, lines in enumerate(groups):
            is_quote = self._fault.loader_error and number == len(groups) - 1
            if self._finding.rule in _COMPARED:  # its evidence is the names, the most first
                yield _Part(_WANTED if number else _ESSENTIAL, lines)
            else:
                yield _Part(_WANTED if has_copies else _SPARE if is_quote else _EVIDENCE, lines)
        if self._verbose:
            yield _Part(_SPARE, [self._fact(f"symbol: {name}") for name in self._finding.symbols])

    def _fact(self, line: str) -> str:
        return f"   {self._pen('|', 'faint')} {self._pen(self._relative(line))}"

    def _relative(self, text: str) -> str:
        for home in self._homes:
            text = re.sub(rf"(?<![\w./\\-]){re.escape(home)}[/\\](?=\w)", "", text)
        return text
