"""Searches some folders for the file that would ask for a library or a symbol.

A file asks by its needs, by its imports, or by a string that it gives to dlopen.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from symsim._formats.binaries import read_binary
from symsim._formats.mentions import Mentions
from symsim._formats.probe import dynamic_strings, without_content_hash
from symsim._formats.strings import find_any_text
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.library_names import fold_name, is_library_name, is_windows_name, library_stem
from symsim._model.paths import base_name, folder_of
from symsim._rules.advice.neighbourhood import homes
from symsim._rules.evidence.failed_lookup import method_part

_MAX_ENTRIES = 150_000  # for each folder that is walked
_MAX_SEARCHED_BYTES = 2 << 30  # for strings
_SHORTEST_PREFIX = 6
_NO_CODE = frozenset((".git", "__pycache__", "include", "man", "doc", "locale", "conda-meta"))
_WINDOWS_OWN = ("system32", "syswow64", "winsxs")  # in a Wine prefix
_SOURCE_OR_DATA = re.compile(r"[^.]\.(?!libs$|framework$)[A-Za-z]{1,5}$")


class FileFinder:
    """The folders that have been walked for one text, and the files known to be ``loaded``."""

    def __init__(self, files: FileSystem, loaded: Sequence[str] = ()) -> None:
        self._files, self.loaded = files, loaded
        self._below = functools.cache(self._walk)

    def below(self, folders: Iterable[str]) -> list[str]:
        """Return what may be programs and libraries, folder by folder and the shallowest first."""
        return list(dict.fromkeys(path for folder in folders for path in self._below(folder)))

    def needing(self, paths: Sequence[str], names: Collection[str]) -> Iterator[str]:
        """Yield the files that link with a library of one of these names."""
        wanted = {name.lower() for name in names}
        for binary in self._read(paths, names):
            if not wanted.isdisjoint(base_name(name).lower() for name in binary.needed):
                yield binary.path

    def importing(self, paths: Sequence[str], symbol: str) -> Iterator[str]:
        """Yield the files that import a symbol."""
        return (b.path for b in self._read(paths, [symbol]) if symbol in b.imports.names)

    def exporting_like(self, paths: Sequence[str], symbol: str) -> list[str]:
        """Return the ELF files with a name that holds a symbol, or else a part of it.

        The parts are its prefix, as in Java_App_, and a JNI method's name without its package.
        """
        parts = (symbol[: symbol.rfind("_") + 1], method_part(symbol) or "")
        telling = [part for part in parts if len(part) >= _SHORTEST_PREFIX]
        found: dict[str, bool] = {}
        for path in filter(is_library_name, paths if telling else ()):
            with contextlib.suppress(FileError):
                strings = dynamic_strings(self._files, path).decode("utf-8", "replace")
                if any(part in strings for part in telling):
                    found[path] = symbol in strings
        return sorted(found, key=lambda path: not found[path])

    def spelling(self, paths: Sequence[str], name: str) -> Iterator[str]:
        """Yield the files that hold a library's name as text, and do not link with it.

        Code often appends the release itself. Files with a like name come first, as the parts of
        one product tend to open each other.
        """
        text = re.sub(r"(?<=\.so)\..*", "", name)
        others = (path for path in paths if stem_of(path) != stem_of(name))
        ranked = sorted(others, key=lambda path: -_shared_start(base_name(path), name))
        for path in self._with_text(ranked, text):
            with contextlib.suppress(FileError):
                if stem_of(name) not in map(stem_of, read_binary(self._files, path).needed):
                    yield path

    def holding(self, paths: Sequence[str], text: str) -> list[str]:
        """Return the distinct files whose data holds a text."""
        distinct = {self._files.real_path(path): path for path in reversed(paths)}
        return sorted(self._with_text(list(distinct.values())[::-1], text))

    def _with_text(self, paths: Sequence[str], text: str) -> Iterator[str]:
        budget = _MAX_SEARCHED_BYTES
        for path in paths:
            with contextlib.suppress(FileError, OSError):
                if budget > 0 and find_any_text(self._files, path, [text]):
                    yield path
                budget -= self._files.stat(path).st_size

    def _read(self, paths: Sequence[str], names: Collection[str]) -> Iterator[Binary]:
        """Yield the ELF files that mention any of some names, and all the PE files."""
        for path in paths:
            is_pe = is_windows_name(path) or (path.endswith(".node") and self._is_pe(path))
            if is_pe or any(Mentions(self._files).among([path], names)):
                with contextlib.suppress(FileError):
                    yield read_binary(self._files, path)

    def _is_pe(self, path: str) -> bool:
        with contextlib.suppress(FileError):
            return self._files.read_head(path, 2) == b"MZ"
        return False

    def _walk(self, top: str) -> list[str]:
        files, found = self._files, []
        for folder, names, inner in files.descend(top, _MAX_ENTRIES):
            for name in names:
                is_code = is_library_name(name) or is_windows_name(name)
                if name in _NO_CODE or (not is_code and _SOURCE_OR_DATA.search(name)):
                    continue
                path = files.join(folder, name)
                if files.is_folder(path):
                    inner += [] if name.lower() in _WINDOWS_OWN else [path]
                elif is_code or "." not in name:
                    found.append(path)
        return found


def _shared_start(one: str, other: str) -> int:
    pairs = zip(one, other, strict=False)
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))


def named(paths: Iterable[str], names: Collection[str]) -> list[str]:
    """Return the files that have one of some names. On Windows, case does not matter."""
    wanted = set(map(fold_name, names))
    return [path for path in paths if fold_name(path) in wanted]


def stem_of(path: str) -> str:
    """Return what the releases and the spellings of one library have in common."""
    name = without_content_hash(base_name(path))
    return (library_stem(name) or name).removeprefix("lib")


def tree_around(files: FileSystem, path: str) -> list[str]:
    """Return the folder of a path and the project that it is in, but no folder such as /usr."""
    folder = path if files.is_folder(path) else folder_of(path)
    tops = [folder, folder.partition("/node_modules/")[0]]
    if base_name(folder) in ("bin", "lib", "lib64", "src", "test", "tests"):
        tops.append(folder_of(folder))
    return [top for top in dict.fromkeys(tops) if files.real_path(top) in homes(files, top)]


def matching_folders(files: FileSystem, pattern: str) -> list[str]:
    """Return the folders that an absolute path with shell wildcards stands for."""
    found = ["/"]
    for part in pattern.strip("/").split("/"):
        listed = ((folder, name) for folder in found for name in files.list_folder(folder))
        found = [files.join(folder, name) for folder, name in listed if fnmatchcase(name, part)]
    return found
