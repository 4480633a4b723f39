"""``needs``: what some targets require of the machine that runs them."""

from __future__ import annotations

from symsim._fs.system import StrPath, System, subject_path
from symsim._model.errors import SymsimError
from symsim._model.needs import Needs
from symsim._model.phrases import listing
from symsim._plan.needs import survey_needs


def needs(*paths: StrPath, system: System | None = None) -> Needs:
    """List the libraries, and the lowest versions of them, that the targets need and do not hold.

    Args:
        paths: Programs, libraries, folders, wheels or archives, taken as shipped together. A single
            file comes with the libraries that its own RPATH or folder leads to.
        system: Where they are, and where libraries are sought to tell whether they are used; by
            default ``System.host()``.
    """
    if not paths:
        raise SymsimError("there is nothing to read: give at least one path")
    system = system or System.host()
    located = list(dict.fromkeys(subject_path(system, path) for path in paths))
    found = survey_needs(system, located)
    if not found.checked:
        reasons = listing((f"{each.path}: {each.reason}" for each in found.skipped), 3)
        raise SymsimError(reasons or f"{listing(located, 3)}: holds no program or library")
    return found
