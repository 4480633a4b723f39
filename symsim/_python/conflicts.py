"""Finds the libraries that two distributions ship under one name, with different contents."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import attrs

from symsim._formats.binaries import read_binary
from symsim._formats.probe import is_same_build
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.library_names import library_stem
from symsim._model.paths import base_name
from symsim._packages.distributions import Distribution
from symsim._packages.owners import find_distribution
from symsim._python.packages import is_extension

MAX_COPIES = 20  # of one name


@attrs.frozen(kw_only=True)
class Conflict:
    """Two libraries that the loader takes for one, since it goes by the name."""

    name: str
    copies: tuple[Binary, Binary]
    owners: tuple[Distribution, Distribution]


def find_conflicts(files: FileSystem, paths: Sequence[str]) -> Iterator[Conflict]:
    """Yield a conflict for each name. Only files whose names are alike are read."""
    alike: dict[str | None, list[str]] = {}
    for path in {files.real_path(path): path for path in paths}.values():
        alike.setdefault(library_stem(base_name(path)), []).append(path)
    for stem, group in alike.items():
        if stem and len(group) > 1:
            yield from _conflicts_among(files, group[:MAX_COPIES])


def _conflicts_among(files: FileSystem, paths: Sequence[str]) -> Iterator[Conflict]:
    owners = {path: owner for path in paths if (owner := find_distribution(files, path))}
    told = set()
    for first, second in itertools.combinations(owners, 2):
        if owners[first] is owners[second]:
            continue
        try:
            copies = (read_binary(files, first), read_binary(files, second))
        except FileError:
            continue
        name = _shared_name(*copies)
        if not name or name in told or is_extension(files, first):
            continue
        if not is_same_build(files, first, second):
            told.add(name)
            yield Conflict(name=name, copies=copies, owners=(owners[first], owners[second]))


def _shared_name(one: Binary, other: Binary) -> str | None:
    if (one.format, one.machine) != (other.format, other.machine):
        return None
    if one.format != "pe":  # for a Mach-O file, that is its install name
        return one.soname if one.soname == other.soname else None
    from symsim._loaders.windows.names import origin_of

    name = base_name(one.path).lower()
    # Microsoft's runtimes are made to be shared, and nearly every wheel has its own release.
    return name if name == base_name(other.path).lower() and origin_of(name) is None else None
