"""missing-export: a library lacks an export that its list, baseline or importers call for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

import attrs

from symsim._formats.binaries import read_static_symbols
from symsim._model.advice import Advice
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.faults import Effect, Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.pe import PeBinary
from symsim._model.phrases import count, listing, show_symbol
from symsim._model.roles import roles
from symsim._model.symbols import Symbol, table_of
from symsim._rules.advice.near_miss import describe_misses, share
from symsim._rules.advice.nearest import NearMiss, Place, find_near_misses
from symsim._rules.explanations import find_rule
from symsim._rules.exports.facts import ExportFault, Exports, lacks_versions
from symsim._rules.exports.summary import lines_by_scope

RULE = find_rule("missing-export")


def report_missing(
    library: Binary,
    wanted: Sequence[Symbol],
    *,
    kind: Literal["list", "baseline", "importer"],
    source: str,
    verb: str,
    paths: Sequence[str] = (),
    known: frozenset[str] = frozenset(),
    effect: Effect = "broken",
    evidence: Sequence[str] = (),
) -> ExportFault:
    """Return the fault. ``source`` and ``verb`` say who wants the symbols: "app.exe", "imports"."""
    names = list(dict.fromkeys(symbol.name for symbol in wanted))
    if len(names) == 1:
        first = describe(wanted[0])
        message = f"{base_name(library.path)} does not export {first}, which {source} {verb}"
    else:
        lacks = f"{base_name(library.path)} lacks {count(len(names), 'export')}"
        message = f"{lacks} that {source} {verb}"
    shown = lines_by_scope(names) if len(names) > 1 else []
    return ExportFault(
        rule=RULE.name,
        effect=effect,
        message=message,
        kind=kind,
        files=roles(
            provider=library.path, **{"importer" if kind == "importer" else "other": paths}
        ),
        symbols=tuple(names),
        evidence=tuple(evidence or shown),
        wanted=tuple(wanted),
        known=known,
        source=source,
    )


def describe(symbol: Symbol) -> str:
    """Return a symbol for a message: demangled, with its version, or as "ordinal 12"."""
    if symbol.name == f"#{symbol.ordinal}":
        return f"ordinal {symbol.ordinal}"
    return show_symbol(symbol.name, 120) + (
        f" at version {symbol.version}" if symbol.version else ""
    )


_HOW_TO_EXPORT = {
    "pe": "mark it __declspec(dllexport), or list it in the .def file",
    "macho": 'give it visibility("default"), and list it in -exported_symbols_list if there is one',
    "elf": 'give it visibility("default"), and list it in the version script if there is one',
}


def advise_on_missing_export(exports: Exports, fault: Fault) -> Iterator[Advice]:
    """Look for each missing export in the static symbol table, and among the other exports."""
    if not isinstance(fault, ExportFault) or not fault.wanted:
        return
    files, library = exports.files, exports.library
    name, hints, total = base_name(library.path), [], len(fault.symbols)
    exported = library.exports.names
    is_built = isinstance(library, ElfBinary | PeBinary)  # and no import library
    unexported = read_static_symbols(files, library.path).names - exported if is_built else set()
    wanted = [symbol for symbol in fault.wanted if not symbol.name.startswith("#")]
    if hidden := {symbol.name: None for symbol in wanted if symbol.name in unexported}:
        what = "it" if len(hidden) == total else listing(map(show_symbol, hidden), 3)
        verb = "it is" if len(hidden) in (1, total) else "they are"
        hints += [
            Hint.cause(
                f"{name} defines {what}, but {verb} hidden: not exported"
                + share(len(hidden), total)
            ),
            Hint.guess(_HOW_TO_EXPORT[library.format]),
        ]
    bare = {s.name for s in wanted if s.version and s.name in exported and lacks_versions(library)}
    if bare:
        hints += [
            Hint.cause(
                f"{name} still exports the name, but has lost its symbol versions"
                + share(len(bare), total)
            ),
            Hint.guess("link it with its version script again: -Wl,--version-script=FILE"),
        ]
    wanted = [symbol for symbol in wanted if symbol.name not in bare]
    old = fault.known.difference(fault.symbols)  # the name itself may be there at another version
    new = table_of([symbol for symbol in library.exports if symbol.name not in old])
    found = find_near_misses(wanted, [Place(name=name, symbols=new)])
    near = {raw: _as_moved(miss) for raw, miss in found.items()}
    rest = [s.name for s in wanted if s.name in near or s.name not in hidden]
    total = max(total, len(rest)) if hints else len(rest)
    is_code = fault.kind == "importer"
    described = describe_misses(rest, near, user=fault.source, total=total, can_rebuild=is_code)
    hints += (hint for hint in described if hint.kind != "note" or not hint.details)  # no list
    if all(hint.kind == "note" for hint in (*fault.hints, *hints)):
        hints.append(Hint.guess(f"if it is still in the source, {_HOW_TO_EXPORT[library.format]}"))
    yield Advice(hints=tuple(hints))


def _as_moved(miss: NearMiss) -> NearMiss:
    """A name that has left a namespace does not show that the namespace is gone."""
    if miss.difference.kind != "namespace" or miss.difference.offered:
        return miss
    moved = attrs.evolve(miss.difference, offered="the name outside it")
    return attrs.evolve(miss, difference=moved)
