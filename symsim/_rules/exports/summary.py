"""Sums up a comparison of exports: in all, and by class and namespace."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from symsim._demangle.spelling import shorten_types
from symsim._demangle.structure import parse_name, without_template
from symsim._model.export_list import Comparison
from symsim._model.faults import Fault
from symsim._model.phrases import listing, show_symbol
from symsim._model.settings import Settings
from symsim._rules.exports.facts import Exports

COMPARING_RULES = ("extra-export", "missing-export", "changed-export")
_SHOWN_LINES = 8
_WIDTH = 100


def summarise(
    exports: Exports, faults: Sequence[Fault], settings: Settings
) -> Iterator[Comparison]:
    """Yield what a library's faults add up to, also those that are not reported."""

    def names(rule: str, *, alarms_only: bool = False) -> tuple[str, ...]:
        own = (f for f in faults if f.rule == rule and f.kind != "importer")
        return tuple(sorted({n for f in own if f.is_alarm or not alarms_only for n in f.symbols}))

    if (exports.old or exports.expected) and any(map(settings.wants, COMPARING_RULES)):
        yield Comparison(
            path=exports.library.path,
            baseline=exports.old.path if exports.old else None,
            added=names("extra-export"),
            removed=names("missing-export"),
            changed=names("changed-export", alarms_only=True),  # not the linker's own renumbering
        )


def lines_by_scope(names: Iterable[str]) -> list[str]:
    """Return a line for each class or namespace, the largest first, and for each name in none."""
    scopes: dict[str, dict[str, str]] = {}
    for raw in names:
        name = parse_name(raw)
        scope = "::".join(map(without_template, name.scope)) if name else ""
        scopes.setdefault(scope or raw, {})[raw] = without_template(name.name) if name else raw
    ranked = sorted(scopes.items(), key=lambda item: -len(item[1]))
    shown = ranked if len(ranked) <= _SHOWN_LINES else ranked[: _SHOWN_LINES - 1]
    lines = [
        f"{scope} ({len(members):,}): {listing(dict.fromkeys(members.values()), 3)}"
        if len(members) > 1
        else show_briefly(*members)
        for scope, members in shown
    ]
    rest = sum(len(members) for _, members in ranked[len(shown) :])
    return [*lines, f"and {rest:,} more"] if rest else lines


def show_briefly(raw: str) -> str:
    """Return a name with its parameters, but without MSVC's access, type and convention."""
    name = parse_name(raw)
    text = shorten_types(f"{name.special} {name.signature}".strip()) if name else show_symbol(raw)
    return text if len(text) <= _WIDTH else text[: _WIDTH - 3] + "..."
