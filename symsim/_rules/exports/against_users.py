"""Compares a library's exports with what other files import from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._model.export_list import Baseline
from symsim._model.findings import CAUSE, GUESS
from symsim._model.linkmap import base_name
from symsim._model.phrases import listing, show_symbol
from symsim._model.symbols import Symbol
from symsim._rules.exports.changed_export import report_changed
from symsim._rules.exports.index import ExportIndex
from symsim._rules.exports.missing_export import ExportFault, report_missing


@attrs.frozen(kw_only=True)
class Use:
    """What one file takes from the library."""

    path: str
    symbols: tuple[Symbol, ...]


def judge_against_users(
    index: ExportIndex, uses: Sequence[Use], old: Baseline | None
) -> Iterator[ExportFault]:
    """Yield a finding for each set of missing symbols, with all the users that lack just those."""
    groups: dict[frozenset[tuple[str, str | None]], list[Use]] = {}
    for use in uses:
        if missing := tuple(symbol for symbol in use.symbols if not index.provides(symbol)):
            key = frozenset((symbol.name, symbol.version) for symbol in missing)
            groups.setdefault(key, []).append(Use(path=use.path, symbols=missing))
    for group in groups.values():
        paths = [use.path for use in group]
        names = dict.fromkeys(map(base_name, paths))
        verb = "imports" if len(names) == 1 else "import"
        shortfall = report_missing(
            index.library, group[0].symbols, user=listing(names, 3), verb=verb, paths=paths
        )
        yield attrs.evolve(shortfall, user_is_code=True)
    if old is not None:
        names_then = {symbol.ordinal: symbol.name for symbol in old.exports}
        for use in uses:
            yield from _report_swapped(index, use, names_then)


def _report_swapped(
    index: ExportIndex, use: Use, names_then: dict[int | None, str]
) -> Iterator[ExportFault]:
    """Find the imports by ordinal that now lead to another function than in the older build."""
    swapped = {}
    for ordinal in (symbol.ordinal for symbol in use.symbols if symbol.ordinal is not None):
        then, now = names_then.get(ordinal, "#"), index.at_ordinal(ordinal)
        if now and then != now.name and not then.startswith("#") and not now.name.startswith("#"):
            swapped[then] = f"had ordinal {ordinal}, which is now {show_symbol(now.name, 80)}"
    if swapped:
        user = base_name(use.path)
        hints = [
            f"{CAUSE}{user} imports by ordinal, so it loads, and silently calls the wrong function",
            f"{GUESS}pin the old ordinals in a .def file, or relink {user}",
        ]
        what = f"renumbered what {user} imports"
        finding = report_changed(index.library, swapped, what=what, paths=[use.path], hints=hints)
        yield ExportFault(finding=finding)
