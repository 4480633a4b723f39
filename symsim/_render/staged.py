"""Words a search in terms of the archives that the user gave, and leaves our stubs out of it."""

from __future__ import annotations

from collections.abc import Iterable

import attrs

from symsim._fs.display_names import is_stub, shown_path, shown_text
from symsim._fs.files import FileSystem
from symsim._model.explanation import Explanation
from symsim._model.linkmap import Attempt, Module


def path_of(module: Module) -> str:
    """Return a module's path, or ``ARCHIVE/MEMBER``."""
    return shown_path(module._files, module.path)


def shown_attempts(files: FileSystem, attempts: Iterable[Attempt]) -> tuple[Attempt, ...]:
    """Return the places that a real loader would try. A stub's folder is on no real search path."""
    return tuple(
        attrs.evolve(
            attempt,
            path=shown_path(files, attempt.path),
            reason=attempt.reason and shown_text(files, attempt.reason),
        )
        for attempt in attempts
        if not is_stub(attempt.path)
    )


def copies_that_lost(explanation: Explanation) -> tuple[Attempt, ...]:
    """Return the other copies of a library. Each may lie in the files of any of its processes."""
    copies = explanation.passed_over
    for files in dict.fromkeys(request.requester._files for request in explanation.dependencies):
        known = [copy for copy in copies if files.is_file(copy.path)]
        copies = (*(copy for copy in copies if copy not in known), *shown_attempts(files, known))
    return copies
