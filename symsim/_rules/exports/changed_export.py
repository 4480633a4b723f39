"""changed-export: a name is still exported, but old users get something else."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from symsim._model.binary import Binary
from symsim._model.export_list import Baseline
from symsim._model.faults import Effect, Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.phrases import count, show_symbol
from symsim._model.roles import roles
from symsim._rules.explanations import find_rule

RULE = find_rule("changed-export")
_SHOWN = 8


def report_changed(
    library: Binary,
    changes: Mapping[str, str],
    *,
    kind: str,
    what: str,
    paths: Sequence[str],
    hints: Sequence[Hint],
    effect: Effect = "broken",
) -> Fault:
    """Word some changes of one kind. Each raw name maps to the end of a sentence about it."""
    lines = [f"{show_symbol(name, 120)} {changes[name]}" for name in list(changes)[:_SHOWN]]
    rest = [f"and {len(changes) - _SHOWN:,} more"] if len(changes) > _SHOWN else []
    extent = f" ({count(len(changes), 'export')} in all)" if len(changes) > 1 else ""
    return Fault(
        rule=RULE.name,
        effect=effect,
        message=f"{base_name(library.path)} has {what}: {lines[0]}{extent}",
        kind=kind,
        files=roles(subject=library.path, other=paths),
        symbols=tuple(changes),
        evidence=(*lines[1:], *rest),
        hints=tuple(hints),
    )


def report_renamed(library: Binary, old: Baseline) -> Iterator[Fault]:
    """Yield a warning if the name that users record at link time is no longer the same."""
    was, now = old.soname, library.soname or base_name(library.path)
    is_dll = library.format == "pe"
    if was and (was.lower() != now.lower() if is_dll else was != now):
        term = "DLL name" if is_dll else "SONAME"
        yield Fault(
            rule=RULE.name,
            effect="risky",
            message=f"{base_name(library.path)} has changed its {term} from {was} to {now}",
            kind="name",
            files=roles(subject=library.path, other=old.path),
            hints=(
                Hint.cause(f"what was linked with the older build asks the loader for {was}"),
                Hint.guess("keep the old name; or, if the break is meant, relink the users"),
            ),
        )
