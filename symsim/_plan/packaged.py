"""Tells which of a Python package's native files it can do without.

Packages bundle back ends for libraries that they leave to the user: a database client, a GPU
driver, a window system. Such a file fails to load on most machines, and that is no fault.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from symsim._formats.binaries import read_binary
from symsim._formats.probe import without_content_hash
from symsim._fs.files import FileSystem
from symsim._model.library_names import is_library_name, library_stem
from symsim._model.paths import ancestors, base_name, enclosing_sites, folder_of, relative_path
from symsim._packages.distributions import distributions_in
from symsim._packages.owners import find_installers


def is_left_to_the_user(files: FileSystem, path: str, missing: Collection[str]) -> bool:
    """Tell whether a file is an add-on, and what it lacks was never to be shipped with it."""
    if not missing or any(without_content_hash(name) != name for name in missing):
        return False
    sites = (
        enclosing_sites(path)[-1:]
        or [folder for folder in ancestors(path) if distributions_in(files, folder)][:1]
    )
    installed = [each for site in sites for each in distributions_in(files, site)]
    # Where conda and wheels with data files put libraries, seen from the site folder.
    prefixes = [prefix for site in sites for prefix in list(ancestors(site))[1:3]]
    folders = [
        files.join(p, name) for p in prefixes if p != "/usr" for name in ("lib", "Library/bin")
    ]
    stems = {library_stem(name) for folder in folders for name in files.list_folder(folder)}
    for name in map(base_name, missing):
        stem = library_stem(name) or name  # a framework's file has no ending
        pattern = rf"(?:^|/){re.escape(stem)}(?:[-.\d]*\.(?:so|dll|dylib)|\.framework/)"
        if stem in stems or any(d.mentions(stem) and d.members(pattern) for d in installed):
            return False  # another release is installed, or this one was
    return not _is_main_library(files, path, sites[0] if sites else folder_of(path))


def is_left_out_by_conda(files: FileSystem, path: str, missing: Collection[str]) -> bool:
    """Tell whether an intact conda package does not ask for what one of its add-ons lacks.

    That is meant if it is a further part of a library that the add-on does get, as libarrow_flight
    is of libarrow: the part has a package of its own, for those who want it.
    """
    from symsim._packages.integrity import find_lost
    from symsim._packages.requirements import find_unmet

    wholes = {re.sub(r"[_-][^.]*", "", base_name(name), count=1) for name in missing}
    if not wholes <= set(read_binary(files, path).needed).difference(missing):
        return False
    owner = next((each for each in find_installers(files, path) if each.record), None)
    if owner is None or any(find_lost(files, base_name(name), path, ()) for name in missing):
        return False
    return not any(find_unmet(files, owner, (), {}))


def _is_main_library(files: FileSystem, path: str, site: str) -> bool:
    """Tell whether a file is most of its package's native code, or bears the package's name."""
    top = relative_path(path, site).partition("/")[0]
    name = base_name(path).partition(".")[0].removeprefix("lib").strip("_")
    others = (p for p in files.walk(files.join(site, top)) if is_library_name(p) and p != path)
    size = files.stamp(path)[2]
    return name.lower() == top.lower() or sum(files.stamp(other)[2] for other in others) < size
