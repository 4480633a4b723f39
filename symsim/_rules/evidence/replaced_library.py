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
from symsim._rules.rule import Rule, check

RULE = Rule(
    name="replaced-library",
    summary="a running process has a library that has since been deleted or replaced",
    explanation="""\
A process keeps the code that it has mapped, whatever happens to the file. After an upgrade it still
runs the old library, and whatever it opens next was built for the new one. That is why an import
can fail in a notebook, and work after a restart.

symsim can read only the files that are on disk now, so the rest of the report describes those.
""",
)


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
