"""The files that could be a plug-in's host, or a sibling that is opened before it."""

from __future__ import annotations

import functools
import json
import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping

import attrs

from symsim._formats.mentions import Mentions
from symsim._fs.cache import cache_by_folder
from symsim._fs.files import FileSystem
from symsim._model.paths import ancestors, base_name, folder_of

_PROGRAM_FOLDERS = ("bin", "sbin", "libexec")
_LIBRARY_FOLDER = re.compile(r"lib(?:32|64|exec)?|share|plugins")
_MAX_PROBED_NAMES = 6


@attrs.frozen(slots=False)
class Neighbours:
    """The ELF programs and libraries among all the targets.

    Each of thousands of jobs carries the whole list to a worker, so it travels packed.
    It ``is_whole`` if the targets are conda environments, which bring all their own libraries.
    """

    packed: bytes = b""
    is_whole: bool = False
    _check: bytes = attrs.field(factory=lambda: os.urandom(8), init=False)  # tells checks apart

    @classmethod
    def of(cls, kinds: Mapping[str, str], *, is_whole: bool = False) -> Neighbours:
        return cls(zlib.compress(json.dumps(kinds).encode()), is_whole)

    def near(self, path: str, kind: str) -> list[str]:
        """Return the programs or the libraries, those nearest to a file first."""
        return _nearest(self.packed, folder_of(path), kind)

    def mentions(self, files: FileSystem) -> Mentions:
        """Return the one series of questions that all the jobs of this check ask."""
        return _mentions_of(files, self._check)


@functools.lru_cache(maxsize=1)
def _mentions_of(files: FileSystem, _check: bytes) -> Mentions:
    return Mentions(files)


@functools.lru_cache(maxsize=16)
def _nearest(packed: bytes, folder: str, kind: str) -> list[str]:
    depths = {top: depth for depth, top in enumerate((folder, *ancestors(folder)))}

    def distance(other: str) -> tuple[int, bool]:
        common = (depths[top] for top in (other, *ancestors(other)) if top in depths)
        return next(common, len(depths)), other != folder

    folders = _by_folder(packed, kind)
    return [path for each in sorted(folders, key=distance) for path in folders[each]]


@functools.lru_cache(maxsize=2)
def _by_folder(packed: bytes, kind: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path, its_kind in json.loads(zlib.decompress(packed)).items() if packed else ():
        if its_kind == kind:
            found.setdefault(folder_of(path), []).append(path)
    return found


def programs_of_prefix(files: FileSystem, path: str) -> Iterator[str]:
    """Yield the files in the ``bin`` folders that stand beside a library's ``lib``."""
    for folder in ancestors(files.real_path(path)):
        if _LIBRARY_FOLDER.fullmatch(base_name(folder)):
            for name in _PROGRAM_FOLDERS:
                yield from _files_below(files, files.join(folder_of(folder), name))


def _files_below(files: FileSystem, folder: str, depth: int = 1) -> Iterator[str]:
    for path, is_folder in _entries(files, folder):
        if not is_folder:
            yield path
        elif depth and not files.is_link(path):
            yield from _files_below(files, path, depth - 1)


@cache_by_folder(64)  # each plug-in below /usr/lib asks for /usr/bin
def _entries(files: FileSystem, folder: str) -> list[tuple[str, bool]]:
    paths = (files.join(folder, name) for name in files.list_folder(folder))
    return [(path, files.is_folder(path)) for path in paths]


def mentioning(mentions: Mentions, paths: Iterable[str], names: Collection[str]) -> Iterator[str]:
    """Yield the ELF files that may import or export any of a sample of some names."""
    step = -(-len(names) // _MAX_PROBED_NAMES) or 1
    return mentions.among(paths, sorted(names)[::step])
