"""Compares a library's exports with those of an older build."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Iterator, Sequence

from symsim._demangle.predicates import is_linker_defined, is_standard
from symsim._model.binary import Binary
from symsim._model.export_list import Baseline
from symsim._model.faults import Effect, Fault
from symsim._model.hints import Hint
from symsim._model.settings import Settings
from symsim._model.symbols import Symbol
from symsim._rules.exports.changed_export import report_changed, report_renamed
from symsim._rules.exports.extra_export import report_extra
from symsim._rules.exports.facts import ExportFault, ExportIndex, Exports
from symsim._rules.exports.missing_export import advise_on_missing_export, report_missing
from symsim._rules.exports.summary import COMPARING_RULES
from symsim._rules.rule import check

_KIND_WORDS = {"function": "a function", "data": "data", "tls": "thread-local data"}
_WRONG_STORAGE = "mix up an address and an offset in a thread's storage, and reach other memory"

_Pairs = Sequence[tuple[Symbol, Symbol]]


@check(Exports, *COMPARING_RULES, advise=advise_on_missing_export)
def _judge(exports: Exports, settings: Settings) -> Iterator[Fault]:
    """Yield what has been removed, changed and added since the older build."""
    index, library, old = exports.index, exports.library, exports.old
    if old is None:
        return
    removed: dict[Effect, list[Symbol]] = {}
    pairs = []
    for symbol in old.exports:
        if successor := _successor(index, symbol):
            if successor != symbol and symbol.name in settings.api:
                pairs.append((symbol, successor))
        elif not is_linker_defined(symbol.name) and symbol.name in settings.api:
            removed.setdefault(_effect_of_removing(symbol), []).append(symbol)
    for effect, symbols in removed.items():
        yield _report_removed(index, old, symbols, effect)
    yield from report_renamed(library, old)
    yield from _report_kinds(library, old, pairs)
    yield from _report_ordinals(library, old, pairs, _ordinals_matter(exports))
    yield from report_extra(library, old.exports.names, "the baseline", settings)


def _ordinals_matter(exports: Exports) -> bool:
    """Tell whether a list pins an ordinal, or a file imports by one."""
    pinned = (entry.ordinal for entry in (exports.expected.entries if exports.expected else ()))
    imported = (symbol.ordinal for use in exports.uses for symbol in use.symbols)
    return any(ordinal is not None for ordinal in (*pinned, *imported))


def _successor(index: ExportIndex, old: Symbol) -> Symbol | None:
    """Return what a user of an old export would get now."""
    if old.ordinal is not None and old.name == f"#{old.ordinal}":
        return index.at_ordinal(old.ordinal)
    found = index.library.exports._named(old.name)
    same = (new for new in found if new.version == old.version)
    usable = (new for new in found if old.version is None and new.default_version)
    return next(same, None) or next(usable, None)


def _effect_of_removing(removed: Symbol) -> Effect:
    """Which inline functions and templates get a weak definition is up to the optimiser."""
    if removed.binding == "global" or not removed.name.startswith("_Z"):
        return "broken"
    if is_standard(removed.name):
        return "harmless"
    return "risky" if removed.kind == "function" else "broken"


def _report_removed(
    index: ExportIndex, old: Baseline, symbols: Sequence[Symbol], effect: Effect
) -> ExportFault:
    library = index.library
    fault = report_missing(
        library,
        symbols,
        kind="baseline",
        source="the baseline",
        verb="has",
        paths=[old.path],
        known=old.exports.names,
        effect=effect,
    )
    hints = []
    if effect != "broken":
        hints.append(
            Hint.note(
                "a weak definition is an inline function or a template, of which users have "
                "their own copy unless it was instantiated explicitly"
            )
        )
    if (
        library.format == "elf"
        and None not in (old.soname, library.soname)
        and old.soname != library.soname
    ):
        hints.append(
            Hint.note(f"the SONAME is new too, so users of {old.soname} do not load this file")
        )
    nameless = (index.at_ordinal(s.ordinal) for s in symbols if s.ordinal is not None)
    if hidden := next((s for s in nameless if s and s.name == f"#{s.ordinal}"), None):
        hints.append(
            Hint.note(f"ordinal {hidden.ordinal} is still exported, but with no name (NONAME)")
        )
    return fault.with_hints(hints)


def _report_kinds(library: Binary, old: Baseline, pairs: _Pairs) -> Iterator[Fault]:
    turned: dict[str, dict[str, str]] = {}
    for before, after in pairs:
        kinds = (before.kind, after.kind)
        if before.kind != after.kind and "unknown" not in kinds:
            harm = "call data or read code" if "function" in kinds else _WRONG_STORAGE
            change = f"was {_KIND_WORDS[before.kind]}, and is now {_KIND_WORDS[after.kind]}"
            turned.setdefault(harm, {})[before.name] = change
    for harm, changes in turned.items():
        hints = [
            Hint.cause(f"the loader binds by name alone, so old users {harm}"),
            Hint.guess("give the new thing a new name"),
        ]
        what = "changed the kind of an export"
        yield report_changed(
            library, changes, kind="kind", what=what, paths=[old.path], hints=hints
        )
    resized = {
        before.name: f"had {before.size:,} bytes, and now has {after.size:,}"
        for before, after in pairs
        if before.kind == after.kind == "data" and 0 != before.size != after.size != 0
    }
    if resized:
        hints = [Hint.cause("a program that uses the variable sets aside room for the old size")]
        what = "changed the size of a variable"
        yield report_changed(
            library, resized, kind="size", what=what, paths=[old.path], hints=hints, effect="risky"
        )


def _report_ordinals(
    library: Binary, old: Baseline, pairs: _Pairs, matter: bool
) -> Iterator[Fault]:
    moved = [
        (a, b) for a, b in pairs if a.ordinal is not None and b.ordinal not in (None, a.ordinal)
    ]
    if not moved:
        return
    first = moved[0][0]
    effect: Effect = "broken"
    if _is_counted_on(library, old, moved):
        unchosen = _has_linkers_numbers(old.exports) and _has_linkers_numbers(library.exports)
        effect = "harmless" if unchosen and not matter else "risky"
    yield report_changed(
        library,
        {a.name: f"had ordinal {a.ordinal}, and now has {b.ordinal}" for a, b in moved},
        kind="ordinal",
        what="renumbered its exports",
        paths=[old.path],
        hints=[
            Hint.cause(
                "a user that imports by ordinal silently gets whatever now has the old number"
            ),
            Hint.guess(f"pin the ordinals in a .def file, as in {first.name} @{first.ordinal}"),
        ],
        effect=effect,
    )


def _has_linkers_numbers(exports: Iterable[Symbol]) -> bool:
    """Left to itself, a linker numbers all the names in sorted order, from 1 and with no gap."""
    ordered = enumerate(sorted(exports, key=lambda symbol: symbol.name), 1)
    return all(s.ordinal == number and not s.name.startswith("#") for number, s in ordered)


def _is_counted_on(library: Binary, old: Baseline, moved: _Pairs) -> bool:
    """Tell whether each export has moved by just the names that came or went before it."""
    added = sorted(library.exports.names - old.exports.names)
    removed = sorted(old.exports.names - library.exports.names)
    return all(
        (after.ordinal or 0) - (before.ordinal or 0)
        == bisect.bisect(added, before.name) - bisect.bisect(removed, before.name)
        for before, after in moved
    )
