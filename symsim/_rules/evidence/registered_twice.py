"""duplicate-definition, for a name that two libraries enter in one registry as they load."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.rule import check


@attrs.frozen(kw_only=True)
class RegisteredTwice:
    """A name that a message says was registered twice, and the files that hold it as text."""

    name: str
    paths: Sequence[str]
    said: str
    cures: Sequence[str]


@check(RegisteredTwice, "duplicate-definition")
def _judge(twice: RegisteredTwice, _settings: Settings) -> Iterator[Fault]:
    files = roles(subject=twice.paths)
    holders = listing(twice.paths)
    yield Fault(
        rule="duplicate-definition",
        kind="registry",
        message=f"{twice.name} is registered twice: {listing(map(base_name, twice.paths))} hold it",
        files=files,
        names=(twice.name,),
        evidence=(f"the program says: {twice.said}",),
        hints=(
            Hint.cause(
                f"probably {holders} each register it, in a registry that they share", files
            ),
            *map(Hint.guess, twice.cures),
            Hint.guess("load them in separate processes"),
        ),
    )
