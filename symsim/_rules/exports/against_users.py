"""Compares a library's exports with what other files import from it."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.phrases import listing, show_symbol
from symsim._model.settings import Settings
from symsim._rules.exports.changed_export import report_changed
from symsim._rules.exports.facts import ExportIndex, Exports, Use
from symsim._rules.exports.missing_export import advise_on_missing_export, report_missing
from symsim._rules.rule import check


@check(Exports, "missing-export", "changed-export", advise=advise_on_missing_export)
def _judge(exports: Exports, _settings: Settings) -> Iterator[Fault]:
    """Yield a fault for each set of missing symbols, with all the files that lack just those.

    A private name counts too, as the file that imports it does not load.
    """
    index, uses, old = exports.index, exports.uses, exports.old
    groups: dict[frozenset[tuple[str, str | None]], list[Use]] = {}
    for use in uses:
        if key := frozenset((s.name, s.version) for s in use.symbols if not index.provides(s)):
            groups.setdefault(key, []).append(use)
    for group in groups.values():
        paths = [use.path for use in group]
        names = dict.fromkeys(map(base_name, paths))
        verb = "imports" if len(names) == 1 else "import"
        yield report_missing(
            index.library,
            [symbol for symbol in group[0].symbols if not index.provides(symbol)],
            kind="importer",
            source=listing(names, 3),
            verb=verb,
            paths=paths,
            known=old.exports.names if old else frozenset(s.name for s in group[0].symbols),
        )
    if old is not None:
        names_then = {symbol.ordinal: symbol.name for symbol in old.exports}
        for use in uses:
            yield from _report_swapped(index, use, names_then)


def _report_swapped(
    index: ExportIndex, use: Use, names_then: dict[int | None, str]
) -> Iterator[Fault]:
    """Find the imports by ordinal that now lead to another function than in the older build."""
    swapped = {}
    for ordinal in (symbol.ordinal for symbol in use.symbols if symbol.ordinal is not None):
        then, now = names_then.get(ordinal, "#"), index.at_ordinal(ordinal)
        if now and then != now.name and not then.startswith("#") and not now.name.startswith("#"):
            swapped[then] = f"had ordinal {ordinal}, which is now {show_symbol(now.name, 80)}"
    if swapped:
        user = base_name(use.path)
        hints = [
            Hint.cause(
                f"{user} imports by ordinal, so it loads, and silently calls the wrong function"
            ),
            Hint.guess(f"pin the old ordinals in a .def file, or relink {user}"),
        ]
        what = f"renumbered what {user} imports"
        yield report_changed(
            index.library, swapped, kind="swapped", what=what, paths=[use.path], hints=hints
        )
