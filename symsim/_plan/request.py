"""What a planner is given besides its target."""

from __future__ import annotations

import contextlib

import attrs

from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from symsim._fs.system import System, files_of
from symsim._model.steps import Open


@attrs.frozen(kw_only=True)
class Request:
    """It holds no choice of rules, so a target has the same scenarios however it is judged.

    Attributes:
        host: The simulated, absolute path of the program that opens libraries.
        python: The interpreter for extension modules and wheels, as the user named it.
        depth: How many archives the targets lie in.
        covered, skipped: The real paths of this task's files that earlier turns have dealt with.
        resources: Closes what the planner opens. None if the scenarios are kept, as by a scan.
    """

    system: System
    host: str | None = None
    python: str | None = None
    opens: tuple[Open, ...] = ()
    depth: int = 0
    covered: frozenset[str] = frozenset()
    skipped: frozenset[str] = frozenset()
    resources: contextlib.ExitStack | None = attrs.field(default=None, eq=False)

    @property
    def files(self) -> FileSystem:
        return files_of(self.system)

    def overlay(self, base: FileSystem | None = None) -> Overlay:
        """Return files to mount archives on, which last for as long as the scenarios."""
        files = Overlay(base or self.files)
        return self.resources.enter_context(files) if self.resources else files
