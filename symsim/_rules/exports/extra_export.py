"""extra-export: a library exports something that its list or baseline does not have."""

from __future__ import annotations

from collections.abc import Iterator, Set

import attrs

from symsim._model.binary import Binary
from symsim._model.faults import Fault
from symsim._model.paths import base_name
from symsim._model.phrases import count
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.exports.summary import lines_by_scope

RULE = find_rule("extra-export")


def report_extra(
    library: Binary, known: Set[str], source: str, settings: Settings
) -> Iterator[Fault]:
    """Yield a note on the public exports that are not among the ``known`` raw names.

    If the user has raised the rule to catch leaks, only a ``private`` pattern excuses a name.
    """
    api = attrs.evolve(settings.api, public=()) if settings.is_raised(RULE.name) else settings.api
    if extra := sorted(name for name in library.exports.names - known if name in api):
        yield Fault(
            rule=RULE.name,
            effect="harmless",
            message=f"{base_name(library.path)} has {count(len(extra), 'export')} not in {source}",
            files=roles(subject=library.path),
            symbols=tuple(extra),
            evidence=tuple(lines_by_scope(extra)),
        )
