"""Compares a library's exports with those of an older build."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._model.binary import Binary
from symsim._model.export_list import Baseline
from symsim._model.findings import CAUSE, GUESS, NOTE, Finding, Severity, add_hints
from symsim._model.symbols import Symbol
from symsim._rules.exports.changed_export import report_changed, report_renamed
from symsim._rules.exports.extra_export import report_extra
from symsim._rules.exports.index import ExportIndex
from symsim._rules.exports.missing_export import ExportFault, report_missing

# Linkers and start-up files define these, and differ in whether they export them.
_OF_THE_TOOLCHAIN = frozenset(("_init", "_fini", "_edata", "_end", "_etext", "__bss_start"))
_OF_THE_STANDARD_LIBRARY = re.compile(
    r"_Z(?:T[ISV]|GV|Z)*N?[rVKRO]*(?:S[tabsiod]|9__gnu_cxx)|_Z[nd][wl]"
)
_KIND_WORDS = {"function": "a function", "data": "data", "tls": "thread-local data"}
_WRONG_STORAGE = "mix up an address and an offset in a thread's storage, and reach other memory"

_Pairs = Sequence[tuple[Symbol, Symbol]]


def judge_against_baseline(
    index: ExportIndex, old: Baseline, *, ordinals_matter: bool
) -> Iterator[ExportFault]:
    """Yield what has been removed, changed and added since the older build.

    ``ordinals_matter`` says that a list pins ordinals, or that a user imports by one.
    """
    library = index.library
    removed: dict[Severity, list[Symbol]] = {}
    pairs = []
    for symbol in old.exports:
        if successor := _successor(index, symbol):
            pairs.append((symbol, successor))
        elif symbol.name not in _OF_THE_TOOLCHAIN:
            removed.setdefault(_gravity(symbol), []).append(symbol)
    for severity, symbols in removed.items():
        yield _report_removed(index, old, symbols, severity)
    findings = (
        *report_renamed(library, old),
        *_report_kinds(library, old, pairs),
        *_report_ordinals(library, old, pairs, ordinals_matter),
        *report_extra(library, old.exports.names, "the baseline"),
    )
    yield from (ExportFault(finding=finding) for finding in findings)


def _successor(index: ExportIndex, old: Symbol) -> Symbol | None:
    """Return what a user of an old export would get now."""
    if old.ordinal is not None and old.name == f"#{old.ordinal}":
        return index.at_ordinal(old.ordinal)
    found = index.library.exports.find(old.name)
    same = (new for new in found if new.version == old.version)
    usable = (new for new in found if old.version is None and new.default_version)
    return next(same, None) or next(usable, None)


def _gravity(removed: Symbol) -> Severity:
    """Which inline functions and templates get a weak definition is up to the optimiser."""
    if removed.binding == "global" or not removed.name.startswith("_Z"):
        return "error"
    if _OF_THE_STANDARD_LIBRARY.match(removed.name):
        return "note"
    return "warning" if removed.kind == "function" else "error"


def _report_removed(
    index: ExportIndex, old: Baseline, symbols: Sequence[Symbol], severity: Severity
) -> ExportFault:
    library = index.library
    shortfall = report_missing(
        library, symbols, user="the baseline", verb="has", paths=[old.path], severity=severity
    )
    hints = []
    if severity != "error":
        hints.append(
            f"{NOTE}a weak definition is an inline function or a template, of which users have "
            "their own copy unless it was instantiated explicitly"
        )
    if (
        library.format == "elf"
        and None not in (old.soname, library.soname)
        and old.soname != library.soname
    ):
        hints.append(f"{NOTE}the SONAME is new too, so users of {old.soname} do not load this file")
    nameless = (index.at_ordinal(s.ordinal) for s in symbols if s.ordinal is not None)
    if hidden := next((s for s in nameless if s and s.name == f"#{s.ordinal}"), None):
        hints.append(f"{NOTE}ordinal {hidden.ordinal} is still exported, but with no name (NONAME)")
    return attrs.evolve(shortfall, finding=add_hints(shortfall.finding, hints))


def _report_kinds(library: Binary, old: Baseline, pairs: _Pairs) -> Iterator[Finding]:
    turned: dict[str, dict[str, str]] = {}
    for before, after in pairs:
        kinds = (before.kind, after.kind)
        if before.kind != after.kind and "unknown" not in kinds:
            harm = "call data or read code" if "function" in kinds else _WRONG_STORAGE
            change = f"was {_KIND_WORDS[before.kind]}, and is now {_KIND_WORDS[after.kind]}"
            turned.setdefault(harm, {})[before.name] = change
    for harm, changes in turned.items():
        hints = [
            f"{CAUSE}the loader binds by name alone, so old users {harm}",
            f"{GUESS}give the new thing a new name",
        ]
        what = "changed the kind of an export"
        yield report_changed(library, changes, what=what, paths=[old.path], hints=hints)
    resized = {
        before.name: f"had {before.size:,} bytes, and now has {after.size:,}"
        for before, after in pairs
        if before.kind == after.kind == "data" and 0 != before.size != after.size != 0
    }
    if resized:
        hints = [f"{CAUSE}a program that uses the variable sets aside room for the old size"]
        what = "changed the size of a variable"
        yield report_changed(
            library, resized, what=what, paths=[old.path], hints=hints, severity="warning"
        )


def _report_ordinals(
    library: Binary, old: Baseline, pairs: _Pairs, matter: bool
) -> Iterator[Finding]:
    moved = [(a, b) for a, b in pairs if a.ordinal is not None and a.ordinal != b.ordinal]
    if not moved:
        return
    first = moved[0][0]
    severity: Severity = "error"
    if _is_counted_on(library, old, moved):
        unchosen = _has_linkers_numbers(old.exports) and _has_linkers_numbers(library.exports)
        severity = "note" if unchosen and not matter else "warning"
    yield report_changed(
        library,
        {a.name: f"had ordinal {a.ordinal}, and now has {b.ordinal}" for a, b in moved},
        what="renumbered its exports",
        paths=[old.path],
        hints=[
            f"{CAUSE}a user that imports by ordinal silently gets whatever now has the old number",
            f"{GUESS}pin the ordinals in a .def file, as in {first.name} @{first.ordinal}",
        ],
        severity=severity,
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
