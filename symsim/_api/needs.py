"""``needs``: what some targets require of the machine that runs them."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._api.targets import find_targets, prepare_for_files
from symsim._fs.system import StrPath, System, files_of, subject_path, with_root
from symsim._model.errors import SymsimError
from symsim._model.needs import Needs
from symsim._model.phrases import listing
from symsim._model.settings import Settings
from symsim._plan.archives import is_image
from symsim._plan.entry_point import find_entry_point
from symsim._plan.needed_files import list_needed_files
from symsim._plan.needs import survey_needs
from symsim._rules.catalogue import LOAD_RULES
from symsim._rules.process import missing_runtime_file


def needs(*paths: StrPath, system: System | None = None, files: bool = False) -> Needs:
    """List the libraries, and the lowest versions of them, that the targets need and do not hold.

    Args:
        paths: Programs, libraries, folders, wheels or archives, taken as shipped together. A single
            file comes with the libraries that its own RPATH or folder leads to. With none, the
            system must be an image, and its entry point is taken.
        system: Where they are, and where libraries are sought to tell whether they are used; by
            default ``System.host()``.
        files: Also list every file and link that they need, transitively. An image, as the only
            target, stands for its entry point.
    """
    system = prepare_for_files(system, paths)
    located = list(dict.fromkeys(subject_path(system, path) for path in paths))
    if files and len(located) == 1 and is_image(files_of(system), located[0]):
        system, located = with_root(system, located[0]), []
    located, scripts = (located, []) if located else find_entry_point(system)
    if not located:
        raise SymsimError("there is nothing to read: give a path, or an image with an entry point")
    found = survey_needs(system, located)
    if not found.checked:
        reasons = listing((f"{each.path}: {each.reason}" for each in found.skipped), 3)
        raise SymsimError(reasons or f"{listing(located, 3)}: holds no program or library")
    return _with_files(found, system, located, scripts) if files else found


def _with_files(
    found: Needs, system: System, paths: Sequence[str], scripts: Sequence[str]
) -> Needs:
    settings = Settings(select=(*LOAD_RULES, missing_runtime_file.RULE.name))
    targets = find_targets(paths, settings, system=system, host=None, python=None, opens=())
    files = list_needed_files(files_of(system), [*paths, *scripts], targets.processes())
    errors = (each for each in targets.check(settings).findings if each.severity == "error")
    return attrs.evolve(found, files=files, missing=tuple(each.message for each in errors))
