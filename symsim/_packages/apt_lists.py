"""Searches the indexes that ``apt-get update`` has left on a machine.

Every such machine has the Packages indexes. The Contents indexes, which list each package's files,
are there only if apt-file is installed.
"""

from __future__ import annotations

import contextlib
import importlib
import lzma
import re
import zlib
from collections.abc import Iterator, Sequence

from symsim._fs.cache import cache_by_contents
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError

_FOLDER = "/var/lib/apt/lists"
_DECOMPRESSORS = {"gz": "gzip", "xz": "lzma", "lz4": "lz4.frame", "zst": "zstandard"}
_ARCHITECTURES = {"x86_64": "amd64", "x86": "i386", "aarch64": "arm64", "arm": "armhf"}
_CHUNK = 4 << 20
_MAX_CHUNKS = 512  # for one index; Ubuntu's Contents is about a gigabyte
# BLAS and LAPACK reach a default folder through update-alternatives.
_LIBRARY_LINE = re.compile(rb"(?:usr/)?lib/(?:\w+-linux-\w+/(?:blas/|lapack/)?)?([^/ ]+)\s+(\S+)")


def find_libraries(files: FileSystem, sonames: Sequence[str], machine: str) -> dict[str, str]:
    """Return the package that has each library in a default folder. Of rivals, the shortest."""
    found: dict[str, list[str]] = {}
    wanted = [f"/{name}".encode() for name in sonames]
    architecture = _ARCHITECTURES.get(machine, machine)
    for line in _lines(files, f"_Contents-{architecture}", wanted):
        if (match := _LIBRARY_LINE.fullmatch(line)) and b"/" + match[1] in wanted:
            packages = (
                entry.rpartition(b"/")[2].decode("latin-1") for entry in match[2].split(b",")
            )
            found.setdefault(match[1].decode(), []).extend(packages)
    return {
        name: min(each, key=lambda p: (p.endswith("-dev"), len(p), p))
        for name, each in found.items()
    }


def has_packages(files: FileSystem) -> bool:
    """Tell whether apt has any index of packages, without which it can install none."""
    return any("_Packages" in name for name in files.list_folder(_FOLDER))


def find_packages(files: FileSystem, names: Sequence[str]) -> set[str] | None:
    """Return those of some packages that apt can install; None if it has no index."""
    if not has_packages(files):
        return None
    lines = _lines(files, "_Packages", [f"Package: {name}".encode() for name in names])
    return {line[len("Package: ") :].decode("latin-1") for line in lines}.intersection(names)


def _lines(files: FileSystem, kind: str, texts: Sequence[bytes]) -> Iterator[bytes]:
    """Yield the lines that hold any of some texts, from each index of one kind."""
    if texts:
        for name in files.list_folder(_FOLDER):
            _, is_of_kind, ending = name.rpartition(kind)
            if is_of_kind and ending[1:] in ("", *_DECOMPRESSORS):
                decompressor = _DECOMPRESSORS.get(ending[1:])
                with contextlib.suppress(FileError):
                    yield from _search(files, f"{_FOLDER}/{name}", decompressor, tuple(texts))


@cache_by_contents(64)  # each user of a missing library asks the same
def _search(
    files: FileSystem, path: str, decompressor: str | None, texts: Sequence[bytes]
) -> list[bytes]:
    lines = []
    for chunk in _chunks(files, path, decompressor):
        for text in texts:
            end = 0
            while (start := chunk.find(text, end)) >= 0:
                end = chunk.index(b"\n", start)
                lines.append(chunk[chunk.rfind(b"\n", 0, start) + 1 : end].rstrip())
    return lines


def _chunks(files: FileSystem, path: str, decompressor: str | None) -> Iterator[bytes]:
    """Yield a file's whole lines, many at a time. A damaged index merely ends early."""
    import zstandard

    errors = (FileError, OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError)
    with contextlib.suppress(*errors, zstandard.ZstdError), files.open(path) as raw:
        stream = importlib.import_module(decompressor).open(raw, "rb") if decompressor else raw
        rest = b""
        for _ in range(_MAX_CHUNKS):
            data = stream.read(_CHUNK)
            whole, _, rest = (rest[:_CHUNK] + (data or b"\n")).rpartition(b"\n")
            yield whole + b"\n"
            if not data:
                return
