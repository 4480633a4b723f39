"""unloadable-library, for a file on a file system that lets no code be mapped."""

from __future__ import annotations

from collections.abc import Iterator

import attrs

from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name, folder_of
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.rule import check


@attrs.frozen(kw_only=True)
class NoExec:
    """A library whose folder is mounted noexec. It may have been removed since."""

    path: str
    said: str
    tmpdir: str  # what moves the temporary folder of the program's runtime


@check(NoExec, "unloadable-library")
def _judge(refused: NoExec, _settings: Settings) -> Iterator[Fault]:
    folder = folder_of(refused.path)
    yield Fault(
        rule="unloadable-library",
        kind="noexec",
        message=f"{base_name(refused.path)} cannot be loaded, as its folder is mounted noexec",
        files=roles(subject=refused.path),
        loader_error=refused.said,
        hints=(
            Hint.cause(f"{folder} is mounted noexec", roles(other=folder)),
            Hint.guess(f"if it is unpacked there, name another folder with {refused.tmpdir}"),
            Hint.guess(f"move it, or mount {folder} without noexec"),
        ),
    )
