"""A file whose own search path leads nowhere, as after it or its tree was moved."""

from __future__ import annotations

import itertools

from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice
from symsim._model.hints import Hint
from symsim._model.linkmap import Dependency, Module
from symsim._model.paths import ancestors, base_name, folder_of, join, normalize, relative_path
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._python.wheels.supply import is_c_library
from symsim._rules.advice import changes
from symsim._rules.advice.neighbourhood import homes, usable_copies


def advise_on_moved_tree(simulation: Simulation, request: Dependency) -> Advice | None:
    """If an absolute RPATH folder is absent, seek its last parts below the importer's folders."""
    files, user = simulation.files, request.requester
    fixed = set(map(normalize, _entries(user))).intersection(map(normalize, _own_folders(request)))
    absent = sorted(folder for folder in fixed if not files.is_folder(folder))
    tops = (top for top in ancestors(user.real_path) if top in homes(files, top))
    for old, top in itertools.product(absent, tops if absent else ()):
        tails = (relative_path(old, start) for start in reversed(list(ancestors(old))))
        paths = filter(files.is_file, (join(top, tail, base_name(request.name)) for tail in tails))
        for copy in usable_copies(simulation, paths)[:1]:
            cause = (
                f"{user.name} looks in {old}, which does not exist: the files were moved after "
                f"the link, and the library is now {copy}"
            )
            way = relative_path(folder_of(copy), folder_of(user.real_path))
            guess = f"link {user.name} with a path that moves with it: -Wl,-rpath,'$ORIGIN/{way}'"
            return Advice(
                hints=(Hint.cause(cause, roles(other=copy)), Hint.guess(guess)),
                proposals=tuple(changes.add_folder(simulation, folder_of(copy), request.step)),
            )
    return None


def advise_on_lone_copy(simulation: Simulation, request: Dependency | None) -> Advice:
    """Point out a file that expects libraries near itself, where not even the folder is.

    It is only a note, as some builds give every file such a path, with nothing to find there.
    """
    if request is None or is_c_library(request.name):
        return Advice()
    user, folders = request.requester, _own_folders(request)
    is_relative = any("ORIGIN" in entry for entry in _entries(user))
    if not (is_relative and folders) or any(map(simulation.files.is_folder, folders)):
        return Advice()
    note = (
        f"{user.name} expects its own libraries in {listing(folders, 2)}, which does not exist; if "
        "it was copied out of its installation, use it there, or through a symbolic link"
    )
    return Advice(hints=(Hint.note(note),))


def _entries(module: Module) -> list[str]:
    return (module.binary.runpath or module.binary.rpath or "").split(":")


def _own_folders(request: Dependency) -> list[str]:
    """Return the folders of the importer's own RPATH or RUNPATH that a request went through."""
    own = (a for a in request.attempts if a.source == request.requester.path)
    return list(dict.fromkeys(folder_of(a.path) for a in own if a.rule in ("rpath", "runpath")))
