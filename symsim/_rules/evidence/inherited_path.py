"""shadowed-library, for a library of a bundle that has reached a program outside the bundle."""

from __future__ import annotations

from collections.abc import Iterator

import attrs

from symsim._evidence.signs import Bundle
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.rule import check


@attrs.frozen(kw_only=True)
class Inherited:
    """A bundle's ``library``, which a message shows to have been given to an ``outsider``."""

    bundle: Bundle
    folder: str
    library: str
    outsider: str
    said: str


@check(Inherited, "shadowed-library")
def _judge(found: Inherited, _settings: Settings) -> Iterator[Fault]:
    name, outsider = base_name(found.library), base_name(found.outsider)
    cause = f"it inherited LD_LIBRARY_PATH from {found.bundle.name}, which put {found.folder} on it"
    yield Fault(
        rule="shadowed-library",
        kind="inherited",
        message=f"the wrong {name} wins: {outsider} gets the copy that {found.bundle.name} carries",
        files=roles(importer=found.outsider, winner=found.library),
        loader_error=found.said,
        hints=(Hint.cause(cause), Hint.guess(found.bundle.cure)),
    )
