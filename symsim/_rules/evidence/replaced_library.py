"""replaced-library: a running process has code that is no longer the file on disk."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._evidence.live import Live
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.rule import check

RULE = find_rule("replaced-library")


@check(Live, RULE.name)
def _judge(live: Live, _settings: Settings) -> Iterator[Fault]:
    for kind, paths in (("replaced", live.replaced), ("deleted", live.deleted)):
        if paths:
            names, verb = listing(map(base_name, paths), 3), "have" if paths[1:] else "has"
            cure = "restart it" if kind == "replaced" else "put back what it needs, and restart it"
            yield Fault(
                rule=RULE.name,
                kind=kind,
                effect="risky",
                message=f"{names} {verb} been {kind} since the process loaded the old code",
                files=roles(subject=paths),
                hints=(Hint.guess(cure),),
            )
