"""Tells which of many files may import or export some names, without parsing their symbols."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Iterable, Iterator

from symsim._formats.binaries import format_of, read_binary
from symsim._formats.probe import MAX_PROBED, dynamic_strings
from symsim._fs.cache import cache_by_contents
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError

_ENDING = 8  # bytes; an index of endings rules out most names without a search
_SEARCHES_PER_INDEX = 5  # about what building it costs


class Mentions:
    """One series of questions, in which no file is taken to change. A yes may be wrong."""

    def __init__(self, files: FileSystem) -> None:
        self._files = files
        self._tables: dict[str, _Strings | None] = {}

    def among(self, paths: Iterable[str], names: Iterable[str]) -> Iterator[str]:
        """Yield the ELF and Mach-O files whose dynamic strings have any of some names."""
        sought = _Sought(names)
        if sought.texts:
            for path in paths:
                if (table := self._table(path)) and table.holds_any(sought):
                    yield path

    def in_file(self, path: str, names: Iterable[str]) -> bool:
        """Tell whether a file of any format may have any of some names."""
        sought = _Sought(names)
        if table := self._table(path):
            return table.holds_any(sought)
        try:
            data = self._files.read_bytes(path, MAX_PROBED)
        except FileError:
            return False
        return any(text in data for text in sought.texts)

    def _table(self, path: str) -> _Strings | None:
        if path not in self._tables:
            try:
                self._tables[path] = _strings_of(self._files, path)
            except (FileError, OSError):
                self._tables[path] = _Strings()
        return self._tables[path]


def may_mention(files: FileSystem, path: str, names: Iterable[str]) -> bool:
    """Tell whether one library may import or export any of these names. A yes may be wrong."""
    return Mentions(files).in_file(path, names)


class _Sought:
    """Some names as a string table has them."""

    def __init__(self, names: Iterable[str]) -> None:
        self.texts = [name.encode("utf-8", "surrogateescape") + b"\0" for name in names]

    @functools.cached_property
    def by_ending(self) -> dict[bytes, list[bytes]]:
        """A name that is too short for the index has the ending b""."""
        found: dict[bytes, list[bytes]] = {}
        for text in self.texts:
            ending = text[-_ENDING - 1 : -1] if len(text) > _ENDING else b""
            found.setdefault(ending, []).append(text)
        return found


class _Strings:
    """A string table. A linker may store a name as the end of a longer one."""

    def __init__(self, table: bytes = b"") -> None:
        self._table = table
        self._searches = 0

    def holds_any(self, sought: _Sought) -> bool:
        self._searches += len(sought.texts)
        texts = sought.texts
        if self._searches > _SEARCHES_PER_INDEX:
            endings = self._endings.intersection(sought.by_ending)
            texts = [text for ending in endings for text in sought.by_ending[ending]]
        return any(map(self._table.__contains__, texts))

    @functools.cached_property
    def _endings(self) -> frozenset[bytes]:
        endings = map(operator.itemgetter(slice(-_ENDING, None)), self._table.split(b"\0"))
        return frozenset([b"", *endings])


@cache_by_contents(8192)
def _strings_of(files: FileSystem, path: str) -> _Strings | None:
    """Return a file's dynamic strings; None for a PE file, whose names lie anywhere."""
    kind = format_of(files, path)
    if kind == "macho":  # its exports are in a trie, and so not there as text
        binary = read_binary(files, path)
        names = (*binary.exports.names, *binary.imports.names, *binary.needed, "")
        return _Strings("\0".join(names).encode("utf-8", "surrogateescape"))
    if kind != "elf":
        return None if kind else _Strings()
    with contextlib.suppress(FileError):
        return _Strings(dynamic_strings(files, path))
    return _Strings()
