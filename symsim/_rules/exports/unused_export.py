"""unused-export: none of a library's users takes an export."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._demangle.predicates import is_linker_defined
from symsim._model.faults import Fault
from symsim._model.paths import base_name
from symsim._model.pe import ordinal_name
from symsim._model.phrases import count, show_symbol
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.exports.facts import Exports
from symsim._rules.rule import check

RULE = find_rule("unused-export")


@check(Exports, RULE.name, applies=lambda exports: bool(exports.uses))
def _judge(exports: Exports, settings: Settings) -> Iterator[Fault]:
    if not settings.wants_notes(RULE.name):
        return
    library = exports.library
    taken = {name for use in exports.uses for name in (*use.names, *(s.name for s in use.symbols))}
    unused = {
        symbol.name
        for symbol in library.exports
        if taken.isdisjoint((symbol.name, symbol.ordinal and ordinal_name(symbol.ordinal)))
        if not is_linker_defined(symbol.name) and symbol.name != symbol.version
        if symbol.name in settings.api
    }
    if unused:
        yield Fault(
            rule=RULE.name,
            effect="harmless",
            message=f"{base_name(library.path)} has {count(len(unused), 'export')} that no user "
            f"takes ({count(len(exports.uses), 'user')} read)",
            files=roles(subject=library.path),
            symbols=tuple(sorted(unused)),
            evidence=tuple(sorted(map(show_symbol, unused))),
        )
