"""Causes for an export that is missing: it is there but hidden, or there under another name."""

from __future__ import annotations

from symsim._formats.binaries import read_static_symbols
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.findings import CAUSE, GUESS, Finding, add_hints
from symsim._model.linkmap import base_name
from symsim._model.phrases import listing, show_symbol
from symsim._rules.advice.near_miss import describe_misses, share
from symsim._rules.advice.nearest import Place, find_near_misses
from symsim._rules.exports.against_list import lacks_versions
from symsim._rules.exports.missing_export import ExportFault

_HOW_TO_EXPORT = {
    "pe": "mark it __declspec(dllexport), or list it in the .def file",
    "elf": 'give it visibility("default"), and list it in the version script if there is one',
}


def explain_shortfall(files: FileSystem, library: Binary, shortfall: ExportFault) -> Finding:
    """Return a shortfall's finding with its hints."""
    if not shortfall.wanted:
        return shortfall.finding
    name, hints, total = base_name(library.path), [], len(shortfall.finding.symbols)
    exported = library.exports.names
    unexported = read_static_symbols(files, library.path).names - exported
    wanted = [symbol for symbol in shortfall.wanted if not symbol.name.startswith("#")]
    if hidden := {symbol.name: None for symbol in wanted if symbol.name in unexported}:
        what = "it" if len(hidden) == total else listing(map(show_symbol, hidden), 3)
        verb = "it is" if len(hidden) in (1, total) else "they are"
        hints += [
            f"{CAUSE}{name} defines {what}, but {verb} hidden: not exported"
            + share(len(hidden), total),
            GUESS + _HOW_TO_EXPORT[library.format],
        ]
    bare = {s.name for s in wanted if s.version and s.name in exported and lacks_versions(library)}
    if bare:
        hints += [
            f"{CAUSE}{name} still exports the name, but has lost its symbol versions"
            + share(len(bare), total),
            f"{GUESS}link it with its version script again: -Wl,--version-script=FILE",
        ]
    wanted = [symbol for symbol in wanted if symbol.name not in bare]
    near = find_near_misses(wanted, [Place(name=name, symbols=library.exports)])
    rest = [s.name for s in wanted if s.name in near or s.name not in hidden]
    misses = describe_misses(
        rest, near, user=shortfall.user, total=max(total, len(rest)) if hints else len(rest)
    )
    if not shortfall.user_is_code:  # nobody can rebuild a list or a baseline
        misses = [hint for hint in misses if not hint.startswith(f"{GUESS}rebuild")]
    finding = add_hints(shortfall.finding, [*hints, *misses])
    if any(hint.startswith((CAUSE, GUESS)) for hint in finding.hints):
        return finding
    return add_hints(
        finding, [f"{GUESS}if it is still in the source, {_HOW_TO_EXPORT[library.format]}"]
    )
