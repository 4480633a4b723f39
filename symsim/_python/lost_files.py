"""Finds the files that a RECORD lists, and that are gone."""

from __future__ import annotations

import re
from collections.abc import Iterator

from symsim._formats.binaries import read_binary
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.library_names import is_library_name
from symsim._model.paths import base_name, folder_of
from symsim._packages.distributions import Distribution
from symsim._python.finder import tag_of

_MOVED = re.compile(r"\.\./|[^/]+\.data/")


def lost_file(files: FileSystem, distribution: Distribution, module: str) -> str | None:
    """Return the file that a RECORD lists for a module, and that is gone."""
    stem = module.replace(".", "/")
    if not (distribution.mentions(f"{stem}.") or distribution.mentions(f"{stem}/__init__.")):
        return None
    listed = distribution.members(rf"^{re.escape(stem)}(?:/__init__)?(?:\.[\w-]+)?\.(?:so|pyd|py)$")
    return next((path for path in listed if not files.exists(path)), None)


def damaged_files(files: FileSystem, distribution: Distribution) -> Iterator[str]:
    """Yield the native files of a distribution that are gone, or changed and no longer readable."""
    yield from lost_native_files(files, distribution)
    for name, size in distribution.libraries.items():
        path = files.join(distribution.site, name)
        if files.is_file(path) and size not in (None, files.stamp(path)[2]):
            try:
                read_binary(files, path)
            except FileError:
                yield path


def lost_native_files(files: FileSystem, distribution: Distribution) -> Iterator[str]:
    """Yield the extension modules and libraries that are gone, apart from those of tests.

    Debian renames a module after it has installed it, so any build will do. conda moves libraries
    out of a package, and installers move what a wheel has outside its site folder.
    """
    for name in distribution.libraries:
        path = files.join(distribution.site, name)
        if files.exists(path) or _MOVED.match(name) or "/test" in f"/{name}":
            continue
        if tag_of(path) or path.endswith(".pyd"):
            builds = filter(is_library_name, files.list_folder(folder_of(path)))
            stem = base_name(path).partition(".")[0]
            if not any(build.startswith(f"{stem}.") for build in builds):
                yield path
        elif distribution.installer != "conda":
            yield path
