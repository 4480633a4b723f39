"""The pieces that a check of many targets is cut into. Each can be pickled and run anywhere."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence, Set
from typing import TYPE_CHECKING

import attrs

from symsim._diagnose.driver import diagnose
from symsim._diagnose.subject import Subject
from symsim._fs.files import FileSystem
from symsim._fs.system import System
from symsim._model.errors import FileError
from symsim._model.findings import Report, Skipped
from symsim._model.settings import Settings
from symsim._model.steps import Open

if TYPE_CHECKING:
    from symsim._fs.wheel import WheelFiles


@attrs.frozen(kw_only=True)
class Request:
    """What ``check`` was asked, apart from its paths. ``host`` is a simulated, absolute path.

    ``python`` is the interpreter for extension modules and wheels, as the user named it.
    """

    system: System
    settings: Settings
    host: str | None = None
    python: str | None = None
    opens: tuple[Open, ...] = ()
    depth: int = 0  # how many archives the targets lie in


@attrs.frozen(kw_only=True)
class Outcome:
    """A job's result. ``judged`` has the path of each file that it covers, by its real path.

    If its target is a ``library`` that another job loads, that job's judgement stands instead.
    """

    report: Report
    library: str | None = None
    judged: Mapping[str, str] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class Job:
    """One target. ``path`` names it in errors, and ``group`` is the folder that it was found in.

    Jobs run in the order of their ``turn``, each on what earlier turns have not covered.
    """

    path: str
    settings: Settings
    group: str = ""
    turn: int = 0

    def subjects(self) -> Sequence[Subject]:
        """Simulate what there is to judge."""
        return ()

    def run(self) -> Outcome:
        """Judge the target."""
        return self.judge(self.subjects())

    def judge(self, subjects: Sequence[Subject]) -> Outcome:
        if self.settings.collected is not None:
            self.settings.collected.extend(subjects)
        judged = {real: path for subject in subjects for real, path in subject.judged.items()}
        return Outcome(report=diagnose(subjects, self.settings), judged=judged)

    def mounting(self, base: FileSystem) -> contextlib.AbstractContextManager[WheelFiles]:
        """Return files to mount archives on. For collected subjects, they last as long as those."""
        from symsim._fs.wheel import WheelFiles

        files = WheelFiles(base)
        return files if self.settings.collected is None else contextlib.nullcontext(files)

    def without(self, covered: Set[str]) -> Job | None:
        """Return what is left to do, given the real paths of the files that are dealt with."""
        return self


@attrs.define(kw_only=True)
class Plan:
    """The jobs of a check, and what planning has learnt of the files.

    ``files`` has the real path of each program and library among the targets: each must end up
    checked or skipped.
    """

    jobs: list[Job] = attrs.Factory(list)
    files: dict[str, str] = attrs.Factory(dict)
    errors: list[FileError] = attrs.Factory(list)
    skipped: list[Skipped] = attrs.Factory(list)
    assumptions: list[str] = attrs.Factory(list)
