"""unreadable-file: one of several targets could not be judged."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._model.errors import FileError
from symsim._model.faults import Fault
from symsim._model.paths import base_name
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.rule import Rule, check

RULE = Rule(
    name="unreadable-file",
    summary="one of several targets could not be read",
    explanation="""\
A file in a scan is named like a library, and is empty, a Git LFS pointer or a link that leads
nowhere. Or it is truncated, corrupt, over one of symsim's limits, or not readable by this user.
The other files are judged as usual.

A single file that cannot be read is no finding: the command stops with exit status 2, and the
library raises SymsimError.
""",
)


@check(FileError, RULE.name)
def _judge(error: FileError, _settings: Settings) -> Iterator[Fault]:
    message = f"{base_name(error.path)} cannot be checked: {error.cause}"
    yield Fault(rule=RULE.name, message=message, files=roles(subject=error.path))
