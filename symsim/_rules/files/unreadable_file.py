"""unreadable-file: one of several targets could not be judged."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._model.errors import FileError
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.rule import check

RULE = find_rule("unreadable-file")
RESTORE = Hint.guess("restore the file, or remove what refers to it", topic="restore")


@check(FileError, RULE.name)
def _judge(error: FileError, _settings: Settings) -> Iterator[Fault]:
    message = f"{base_name(error.path)} cannot be checked: {error.cause}"
    hints = (RESTORE,) if error.kind == "missing" else ()
    yield Fault(rule=RULE.name, message=message, files=roles(subject=error.path), hints=hints)
