"""The files that could be a plug-in's host, or a sibling that is opened before it."""

from __future__ import annotations

import functools
import json
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping

import attrs

from symsim._formats.probe import may_mention
from symsim._fs.files import FileSystem
from symsim._model.paths import ancestors, base_name, folder_of

_PROGRAM_FOLDERS = ("bin", "sbin", "libexec")
_LIBRARY_FOLDER = re.compile(r"lib(?:32|64|exec)?|share|plugins")
_MAX_PROBED_NAMES = 6


@attrs.frozen(slots=False)
class Neighbours:
    """The ELF programs and libraries among all the targets.

    Each of thousands of jobs carries the whole list to a worker, so it travels packed.
    """

    packed: bytes = b""

    @classmethod
    def of(cls, kinds: Mapping[str, str]) -> Neighbours:
        return cls(zlib.compress(json.dumps(kinds).encode()))

    def near(self, path: str, kind: str) -> list[str]:
        """Return the programs or the libraries, those nearest to a file first."""
        return _nearest(self.packed, folder_of(path), kind)


@functools.lru_cache(maxsize=16)
def _nearest(packed: bytes, folder: str, kind: str) -> list[str]:
    kinds = json.loads(zlib.decompress(packed)) if packed else {}
    depths = {top: depth for depth, top in enumerate((folder, *ancestors(folder)))}

    @functools.cache
    def distance(other: str) -> tuple[int, bool]:
        common = (depths[top] for top in (other, *ancestors(other)) if top in depths)
        return next(common, len(depths)), other != folder

    return sorted((p for p in kinds if kinds[p] == kind), key=lambda p: distance(folder_of(p)))


def programs_of_prefix(files: FileSystem, path: str) -> Iterator[str]:
    """Yield the files in the ``bin`` folders that stand beside a library's ``lib``."""
    for folder in ancestors(files.real_path(path)):
        if _LIBRARY_FOLDER.fullmatch(base_name(folder)):
            for name in _PROGRAM_FOLDERS:
                yield from _files_below(files, files.join(folder_of(folder), name))


def _files_below(files: FileSystem, folder: str, depth: int = 1) -> Iterator[str]:
    for path in (files.join(folder, name) for name in files.list_folder(folder)):
        if not files.is_folder(path):
            yield path
        elif depth and not files.is_link(path):
            yield from _files_below(files, path, depth - 1)


def mentioning(files: FileSystem, paths: Iterable[str], names: Collection[str]) -> Iterator[str]:
    """Yield the ELF files that may import or export any of a sample of some names."""
    step = -(-len(names) // _MAX_PROBED_NAMES) or 1
    sample = sorted(names)[::step]
    return (
        path
        for path in (paths if sample else ())
        if may_mention(files, path, sample, only_elf=True)
    )
