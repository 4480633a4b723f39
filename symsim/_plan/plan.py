"""A plan: the scenarios that are known now, and the tasks that will yield more.

Planning simulates, so for many targets it is spread over workers too. A task is a call of a planner
that can be pickled and made anywhere.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import attrs

from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._plan.request import Request
from symsim._plan.scenario import Scenario


class Place(NamedTuple):
    """A task's ``number`` among those of one ``folder`` in one ``run``."""

    run: str
    folder: str
    number: int


@attrs.frozen(eq=False)
class Task:
    """A planner that is yet to be called with its request.

    Attributes:
        path: Names it in errors.
        folder: Where its target was found, if the user did not name that. What the tasks of one
            folder find of one cause is one finding.
        targets: The artefacts that it judges, if not its folder or else its path.
        turn: Tasks run in this order.
        files: The real paths that it is for. It is dropped if earlier turns have dealt with them
            all, unless it ``revisits`` them.
        is_library: True if another task of its turn may load its file, and so do its work.
        place: Set as it is started, if it is for one of a folder's programs.
    """

    planner: Callable[[Request], Plan]
    request: Request
    path: str
    folder: str = attrs.field(default="", kw_only=True)
    targets: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    turn: int = attrs.field(default=0, kw_only=True)
    files: frozenset[str] = attrs.field(default=frozenset(), kw_only=True)
    revisits: bool = attrs.field(default=False, kw_only=True)
    is_library: bool = attrs.field(default=False, kw_only=True)
    place: Place | None = attrs.field(default=None, kw_only=True)


@attrs.define(eq=False)
class Plan:
    """What there is to judge.

    Attributes:
        real_paths: That of each program and library among the targets. Each must end up checked or
            skipped.
        errors: The files that cannot be read.
        caveats: What is taken for granted about the targets as a whole.
        artefacts: What gets a verdict of its own.
        files: The files that its paths are of, if it has laid archives over the machine.
        top: The folder with those archives' members. No other file counts as checked.
    """

    scenarios: list[Scenario] = attrs.Factory(list)
    tasks: list[Task] = attrs.field(factory=list, kw_only=True)
    real_paths: dict[str, str] = attrs.field(factory=dict, kw_only=True)
    errors: list[FileError] = attrs.field(factory=list, kw_only=True)
    skipped: list[Skipped] = attrs.field(factory=list, kw_only=True)
    caveats: list[str] = attrs.field(factory=list, kw_only=True)
    artefacts: list[str] = attrs.field(factory=list, kw_only=True)
    files: FileSystem | None = attrs.field(default=None, kw_only=True)
    top: str | None = attrs.field(default=None, kw_only=True)
