"""Finds the files that a RECORD lists, and that are gone."""

from __future__ import annotations

import re
from collections.abc import Iterator

from symsim._formats.binaries import format_of
from symsim._fs.files import FileSystem
from symsim._model.library_names import is_library_name
from symsim._model.paths import base_name, folder_of, relative_path
from symsim._packages.distributions import Distribution, distributions_in


def lost_file(files: FileSystem, distribution: Distribution, module: str) -> str | None:
    """Return the file that a RECORD lists for a module, and that is gone."""
    stem = module.replace(".", "/")
    if not (distribution.mentions(f"{stem}.") or distribution.mentions(f"{stem}/__init__.")):
        return None
    listed = distribution.members(rf"^{re.escape(stem)}(?:/__init__)?(?:\.[\w-]+)?\.(?:so|pyd|py)$")
    return next((path for path in listed if not files.exists(path)), None)


def damaged_libraries(files: FileSystem, distribution: Distribution) -> Iterator[str]:
    """Yield the libraries of a distribution that are gone, or are no binaries any more."""
    for path in distribution.members(r"\.(?:so(?:\.\d+)*|dll|dylib)$"):
        if not files.is_file(path):
            yield path
        elif files.is_readable(path) and format_of(files, path) is None:
            size, _ = distribution.fingerprint(relative_path(path, distribution.site))
            if size not in (None, files.stamp(path)[2]):
                yield path


def lost_extensions(files: FileSystem, site: str) -> Iterator[str]:
    """Yield the extension modules of a site folder that are gone, apart from those of tests.

    Debian renames them after it has installed them, so any build of the module will do.
    """
    for distribution in distributions_in(files, site):
        if distribution.mentions(".so,") or distribution.mentions(".pyd,"):
            for path in distribution.members(r"\.(?:(?:cpython-|abi3)[\w-]*\.so|pyd)$"):
                if not (files.exists(path) or "/test" in path.removeprefix(site)):
                    module = base_name(path).partition(".")[0]
                    builds = filter(is_library_name, files.list_folder(folder_of(path)))
                    if not any(name.startswith(f"{module}.") for name in builds):
                        yield path
