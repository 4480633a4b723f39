"""Holds files against what their packages recorded when they were installed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from symsim._fs.cache import digest_of
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.paths import base_name, normalize, relative_path
from symsim._packages.conda import find_conda
from symsim._packages.distributions import Distribution
from symsim._packages.dpkg import find_dpkg
from symsim._packages.owners import Owner, find_installers, find_shipper

_MAX_HASHED = 128 << 20  # a larger file is judged by its size alone


def matches_record(files: FileSystem, owner: Owner, path: str) -> bool | None:
    """Tell whether a file is still the one that a package installed; None if that is unknown."""
    try:
        actual = files.stat(path).st_size
        algorithm, size, digest = _recorded(files, owner, path)
        if digest is None or actual > _MAX_HASHED or size not in (None, actual):
            return None if size is None else size == actual
        return digest_of(files, path, algorithm) == digest
    except (FileError, OSError):
        return None


def _recorded(files: FileSystem, owner: Owner, path: str) -> tuple[str, int | None, str | None]:
    package = owner.distribution or owner.record
    if package is None:
        dpkg = find_dpkg(files)
        return "md5", None, dpkg.md5(files.real_path(path)) if dpkg else None
    top = package.site if isinstance(package, Distribution) else package.prefix
    ways = (relative_path(files.real_path(path), files.real_path(top)), relative_path(path, top))
    known = (each for each in map(package.fingerprint, ways) if each != (None, None))
    return "sha256", *next(known, (None, None))


def find_lost(
    files: FileSystem, name: str, user: str, installed: Sequence[Distribution]
) -> tuple[Owner, str] | None:
    """Return a package that installed a library for a file's use, and the path that is now gone."""
    for path in _listed_as(files, name, user, installed):
        if not files.exists(path) and (owners := find_installers(files, path)):
            return owners[0], path
    return None


def _listed_as(
    files: FileSystem, name: str, user: str, installed: Sequence[Distribution]
) -> Iterator[str]:
    shipper = find_shipper(files, name, user)
    for distribution in (each for each in (shipper, *installed) if each and each.mentions(name)):
        yield from distribution.members(rf"(?:^|/){re.escape(name)}$")
    if conda := find_conda(files, normalize(user)):
        yield from (files.join(conda.prefix, p) for p in conda.owners if base_name(p) == name)
    if dpkg := find_dpkg(files):
        listed = dpkg.libraries.get(name, ())
        yield from (f"/usr{path}" for path in listed if not _is_installed(files, path))


def _is_installed(files: FileSystem, path: str) -> bool:
    """A package that is only being checked may have taken its place, so ask the machine itself."""
    return any(files.machine.exists(start + path) for start in ("", "/usr"))
