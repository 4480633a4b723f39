"""A difference as text. A line marked "-" is about the first process, and "+" about the second."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from symsim._model.difference import BindingMove, Difference, LibraryChange, VariableChange
from symsim._model.findings import Finding
from symsim._model.paths import base_name
from symsim._model.phrases import count, listing, symbol_lines
from symsim._model.snapshot import Library
from symsim._render.terminal import Pen
from symsim._render.text import render_finding

_SHOWN = 10
_SHOWN_MOVES = 6
_SHOWN_RELOCATED = 3
_CHANGE_WORDS = {
    "missing": "missing in the second",
    "found": "missing in the first",
    "replaced": "another copy",
    "changed": "other contents",
    "added": "only in the second",
    "removed": "only in the first",
    "relocated": "the same contents, elsewhere",
}
_T = TypeVar("_T")


def render_difference(difference: Difference, pen: Pen, *, verbose: bool = False) -> str:
    """Return the findings, variables, libraries and bindings that differ, and the totals."""

    def block(
        title: str, items: Sequence[_T], show: Callable[[_T], Iterator[str]], limit: int = _SHOWN
    ) -> str:
        shown = items if verbose else items[:limit]
        lines = [f"  {line}" for item in shown for line in show(item)]
        if hidden := len(items) - len(shown):
            lines.append(pen(f"  and {hidden:,} more (--verbose)", "faint"))
        return "\n".join([pen(title, "strong"), *lines]) if items else ""

    def finding(item: Finding) -> Iterator[str]:
        return iter(render_finding(item, pen, verbose=verbose).split("\n"))

    def library(item: LibraryChange) -> Iterator[str]:
        return _library_lines(item, pen)

    changed = [change for change in difference.libraries if change.change != "relocated"]
    relocated = [change for change in difference.libraries if change.change == "relocated"]
    moves: dict[tuple[str | None, str | None], list[BindingMove]] = {}
    for move in difference.bindings:
        moves.setdefault((move.first, move.second), []).append(move)
    blocks = (
        block("what broke: findings only in the second", difference.new_findings, finding),
        block("what was mended: findings only in the first", difference.gone_findings, finding),
        block("variables", difference.variables, lambda item: _variable_lines(item, pen)),
        block("libraries that differ", changed, library),
        block(
            "bindings that moved",
            list(moves.values()),
            lambda m: _move_lines(m, pen, verbose),
            _SHOWN_MOVES,
        ),
        block("libraries that only lie elsewhere", relocated, library, _SHOWN_RELOCATED),
        _totals(difference, len(changed), pen),
    )
    return "\n\n".join(filter(None, blocks))


def _totals(difference: Difference, changed: int, pen: Pen) -> str:
    if not difference:
        return pen("no difference: the same files load, and bind alike", "good")
    moved = sum(len(move.symbols) for move in difference.bindings)
    words = count(changed, "library differs", "libraries differ")
    new, gone = len(difference.new_findings), len(difference.gone_findings)
    findings = f"; findings: {new} new, {gone} gone" if new or gone else "; nothing broke"
    return f"{words}, {count(moved, 'binding')} moved{findings}"


def _sides(first: str | None, second: str | None, pen: Pen) -> Iterator[str]:
    for mark, text, style in (("-", first, "faint"), ("+", second, None)):
        if text is not None:
            yield pen(f"  {mark} {text}", style)


def _variable_lines(change: VariableChange, pen: Pen) -> Iterator[str]:
    yield pen(change.name)
    first, second = ("(not set)" if v is None else v for v in (change.first, change.second))
    yield from _sides(first, second, pen)


def _library_lines(change: LibraryChange, pen: Pen) -> Iterator[str]:
    style = "error" if change.change == "missing" else None
    yield f"{pen(change.name)}: {pen(_CHANGE_WORDS[change.change], style)}"
    yield from _sides(_describe(change.first), _describe(change.second), pen)


def _describe(library: Library | None) -> str | None:
    if library is None:
        return None
    state = {"missing": "not found", "refused": "refused", "failed": "its open failed"}
    facts = ", ".join(filter(None, (library.owner, library.found_by, state.get(library.status))))
    return f"{library.path} [{facts}]" if facts else library.path


def _move_lines(moves: Sequence[BindingMove], pen: Pen, verbose: bool) -> Iterator[str]:
    """Yield the lines for the moves, of any importers, between one pair of providers."""
    names = list(dict.fromkeys(name for move in moves for name in move.symbols))
    users = listing((base_name(move.importer) for move in moves), len(moves) if verbose else 3)
    yield pen(f"{count(len(names), 'symbol')} wanted by {users}")
    first, second = (f"from {path or 'nothing'}" for path in (moves[0].first, moves[0].second))
    yield from _sides(first, second, pen)
    for line in symbol_lines(names, len(names) if verbose else 3):
        yield pen(f"    {line}")
