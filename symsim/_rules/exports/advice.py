"""Causes for an export that is missing: it is there but hidden, or there under another name."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._formats.binaries import read_static_symbols
from symsim._model.advice import Advice, Hint
from symsim._model.faults import Fault
from symsim._model.linkmap import base_name
from symsim._model.phrases import listing, show_symbol
from symsim._rules.advice.near_miss import describe_misses, share
from symsim._rules.advice.nearest import Place, find_near_misses
from symsim._rules.exports.facts import ExportFault, Exports
from symsim._rules.exports.index import lacks_versions

_HOW_TO_EXPORT = {
    "pe": "mark it __declspec(dllexport), or list it in the .def file",
    "elf": 'give it visibility("default"), and list it in the version script if there is one',
}


def advise_on_missing_export(exports: Exports, fault: Fault) -> Iterator[Advice]:
    """Look for each missing export in the static symbol table, and among the other exports."""
    if not isinstance(fault, ExportFault) or not fault.wanted:
        return
    files, library = exports.files, exports.library
    name, hints, total = base_name(library.path), [], len(fault.symbols)
    exported = library.exports.names
    unexported = read_static_symbols(files, library.path).names - exported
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
    near = find_near_misses(wanted, [Place(name=name, symbols=library.exports)])
    rest = [s.name for s in wanted if s.name in near or s.name not in hidden]
    total = max(total, len(rest)) if hints else len(rest)
    is_code = fault.kind == "importer"
    hints += describe_misses(rest, near, user=fault.source, total=total, can_rebuild=is_code)
    if all(hint.kind == "note" for hint in (*fault.hints, *hints)):
        hints.append(Hint.guess(f"if it is still in the source, {_HOW_TO_EXPORT[library.format]}"))
    yield Advice(hints=tuple(hints))
