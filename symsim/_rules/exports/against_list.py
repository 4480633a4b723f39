"""Compares a library's exports with a list of what is expected."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._demangle import demangle
from symsim._demangle.spelling import as_declared, split_declaration
from symsim._model.binary import Binary
from symsim._model.export_list import Expectation, ExportList
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.pe import PeBinary
from symsim._model.phrases import listing, show_symbol
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._model.symbols import Symbol
from symsim._rules.exports.changed_export import report_changed
from symsim._rules.exports.extra_export import report_extra
from symsim._rules.exports.facts import ExportFault, ExportIndex, Exports, lacks_versions
from symsim._rules.exports.missing_export import advise_on_missing_export, describe, report_missing
from symsim._rules.exports.summary import COMPARING_RULES
from symsim._rules.rule import check

_SHOWN = 8


@check(Exports, *COMPARING_RULES, advise=advise_on_missing_export)
def _judge(exports: Exports, settings: Settings) -> Iterator[Fault]:
    """Yield what the library lacks, what it has otherwise than listed, and what it has besides."""
    index, expected = exports.index, exports.expected
    if expected is None:
        return
    entries = [_for_format(index, entry) for entry in expected.entries]
    matches = {entry: _match(index, entry) for entry in entries}
    known = frozenset(symbol.name for found in matches.values() for symbol in found)
    unmatched = [e for e, found in matches.items() if not found and e.name in settings.api]
    for is_wildcard in (False, True):
        if missing := [entry for entry in unmatched if entry.is_wildcard == is_wildcard]:
            yield attrs.evolve(_report_missing(index, expected, missing), known=known)
    pairs = [(e, s) for e, found in matches.items() for s in found if s.name in settings.api]
    yield from _report_differences(index, expected, pairs)
    yield from _report_other_dll(index.library, expected)
    yield from report_extra(index.library, known, _title(expected), settings)


def _report_other_dll(library: Binary, expected: ExportList) -> Iterator[Fault]:
    name = base_name(library.path)
    own = name if isinstance(library, PeBinary) else library.soname
    if library.format == "pe" and expected.dll and own and expected.dll.lower() != own.lower():
        yield Fault(
            rule="changed-export",
            kind="name",
            effect="risky",
            message=f"what links with {_title(expected)} loads {expected.dll}, and not {own}",
            files=roles(subject=library.path, other=expected.path),
            hints=(Hint.guess("ship the import library that was made with this DLL"),),
        )


def _title(expected: ExportList) -> str:
    return base_name(expected.path) if expected.path else "the list"


def _for_format(index: ExportIndex, entry: Expectation) -> Expectation:
    """Let one list serve both platforms: PE has no versions, and ELF has no ordinals."""
    if index.library.format == "pe":
        return attrs.evolve(entry, version=None)
    version = None if lacks_versions(index.library) else entry.version
    entry = attrs.evolve(entry, version=version, ordinal=None, by_ordinal=False)
    if index.library.format == "macho" and entry.name not in index.library.exports.names:
        return attrs.evolve(entry, name=entry.name.removeprefix("_"))  # as ld64's lists have it
    name, _, version = entry.name.partition("@")
    if (
        name
        and version
        and not name.startswith("?")
        and entry.name not in index.library.exports.names
    ):
        return attrs.evolve(entry, name=name, version=version.lstrip("@"))
    return entry


def _match(index: ExportIndex, entry: Expectation) -> list[Symbol]:
    if entry.by_ordinal and entry.ordinal is not None:
        return list(filter(None, [index.at_ordinal(entry.ordinal)]))
    if entry.is_cxx and entry.is_for_ld:
        names = index.matched_by_ld(entry.name, is_wildcard=entry.is_wildcard)
    elif entry.is_wildcard:
        names = (index.matching_cxx if entry.is_cxx else index.matching_raw)(entry.name)
    else:
        names = index.spelled(entry.name) if entry.is_cxx else [entry.name]
    symbols = [symbol for name in names for symbol in index.library.exports._named(name)]
    if entry.version is None or entry.is_wildcard:  # another node may have claimed a wildcard's
        return symbols
    return [symbol for symbol in symbols if symbol.version == entry.version]


def _report_missing(
    index: ExportIndex, expected: ExportList, missing: Sequence[Expectation]
) -> ExportFault:
    wanted = [Symbol(name=entry.name, version=entry.version) for entry in missing]
    lines = [
        (f"line {entry.line}: " if entry.line else "")
        + describe(symbol)
        + (f" (ordinal {entry.ordinal})" if entry.by_ordinal else "")
        for entry, symbol in zip(missing[:_SHOWN], wanted, strict=False)
    ]
    if len(missing) > _SHOWN:
        lines.append(f"and {len(missing) - _SHOWN:,} more")
    is_wildcard = missing[0].is_wildcard
    fault = report_missing(
        index.library,
        wanted,
        kind="list",
        source=_title(expected),
        verb="calls for",
        paths=[expected.path] if expected.path else [],
        effect="risky" if is_wildcard else "broken",
        evidence=lines if expected.path or len(lines) > 1 else (),
    )
    if is_wildcard:
        patterns = listing(entry.name for entry in missing)
        library = base_name(index.library.path)
        message = f"no export of {library} matches {patterns}, in {_title(expected)}"
        return attrs.evolve(fault, message=message, wanted=())
    hints = [hint for entry in missing[:_SHOWN] for hint in _explain(index, entry)]
    raw = tuple(s for entry, s in zip(missing, wanted, strict=True) if not entry.is_cxx)
    return attrs.evolve(fault, wanted=raw).with_hints(hints)


def _explain(index: ExportIndex, entry: Expectation) -> Iterator[Hint]:
    """Yield what the search for near misses cannot see, as it needs a mangled name."""
    if entry.is_cxx:
        same = index.spelled(entry.name)
        near = same or index.spelled(
            split_declaration(as_declared(entry.name))[1].partition("(")[0]
        )
        if offers := [describe(index.library.exports._named(raw)[0]) for raw in near[:3]]:
            yield Hint.cause(f"{entry.name} is exported as {' and as '.join(offers)}")
        if same and entry.is_for_ld and not index.matched_by_ld(entry.name, is_wildcard=False):
            yield Hint.guess(f'ld compares letter for letter, so write "{demangle(same[0])}"')
    elif entry.ordinal is not None and (there := index.at_ordinal(entry.ordinal)):
        what = "exported with no name" if there.name.startswith("#") else show_symbol(there.name)
        yield Hint.note(f"the ordinal of {entry.name}, {entry.ordinal}, is {what}")


def _report_differences(
    index: ExportIndex, expected: ExportList, pairs: Sequence[tuple[Expectation, Symbol]]
) -> Iterator[Fault]:
    paths, title = [expected.path] if expected.path else [], _title(expected)
    renumbered = {
        symbol.name: f"has ordinal {symbol.ordinal}, and not {entry.ordinal}"
        for entry, symbol in pairs
        if entry.ordinal is not None and symbol.ordinal not in (None, entry.ordinal)
    }
    if renumbered:
        hints = [
            Hint.cause("a user that imports by ordinal gets whatever has the listed number"),
            Hint.guess(f"pass {title} to the linker"),
        ]
        what = f"other ordinals than {title}"
        yield report_changed(
            index.library, renumbered, kind="ordinal", what=what, paths=paths, hints=hints
        )
    code = {s.name: "is a function" for entry, s in pairs if entry.is_data and s.kind == "function"}
    if code:
        what = f"code where {title} says DATA"
        hints = [Hint.guess("take DATA off the entry, or export the variable")]
        yield report_changed(index.library, code, kind="kind", what=what, paths=paths, hints=hints)
