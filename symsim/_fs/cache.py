"""Caches what is read from a file, until that file changes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import attrs

from symsim._fs.files import FileSystem, Stamp
from symsim._model.errors import FileError

_F = TypeVar("_F", bound=Callable[..., Any])


@attrs.frozen
class _Contents:
    """One state of a file, by whichever path and file system it is reached."""

    stamp: Stamp
    files: FileSystem = attrs.field(eq=False)
    path: str = attrs.field(eq=False)


def cache_by_contents(maxsize: int) -> Callable[[_F], _F]:
    """Cache ``read(files, path, ...)``, whose result must not depend on the path.

    A machine and the same one with an overlay then share what they have in common.
    """

    def decorate(read: _F) -> _F:
        @functools.lru_cache(maxsize)
        def read_once(contents: _Contents, *arguments: Any) -> Any:
            return read(contents.files, contents.path, *arguments)

        @functools.wraps(read)
        def cached(files: FileSystem, path: str, *arguments: Any) -> Any:
            return read_once(_Contents(files.stamp(path), files, path), *arguments)

        return cast(_F, cached)

    return decorate


def cache_by_folder(maxsize: int) -> Callable[[_F], _F]:
    """Cache ``read(files, folder, ...)`` until the folder gains, loses or replaces an entry."""

    def decorate(read: _F) -> _F:
        @functools.lru_cache(maxsize)
        def read_once(_stamp: Stamp, *arguments: Any) -> Any:
            return read(*arguments)

        @functools.wraps(read)
        def cached(files: FileSystem, folder: str, *arguments: Any) -> Any:
            try:
                stamp = files.stamp(folder)
            except FileError:
                return read(files, folder, *arguments)
            return read_once(stamp, files, folder, *arguments)

        return cast(_F, cached)

    return decorate


@cache_by_contents(4096)
def digest_of(files: FileSystem, path: str, algorithm: str = "sha256") -> str:
    """Return a file's hash, or raise ``FileError``."""
    return files.digest(path, algorithm)
