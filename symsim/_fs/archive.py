"""An open archive whose names and sizes have been checked, and the zip format of wheels."""

from __future__ import annotations

import contextlib
import lzma
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.paths import (
    join,
    normalize,
)

MAX_MEMBERS = 500_000
MAX_MEMBER_DEPTH = 100
MAX_UNPACKED_SIZE = 16 << 30
MAX_RATIO = 200  # code packs about 4 to 1, and deflate can reach 1,000 to 1
_SIZE_OF_ANY_RATIO = 256 << 20
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    OSError,
    EOFError,
    ValueError,
    OverflowError,
    RuntimeError,  # also an encrypted member, and an unknown method
)


class Entry(NamedTuple):
    """An unpacked file of an installer. The ``data`` of a symbolic link is its target."""

    name: str
    data: bytes
    is_link: bool = False


class Archive:
    """An open archive whose member names and sizes have been checked.

    ``members`` has each file's size, and a number that tells its contents from another's.
    ``links`` has the target of each symbolic link.
    """

    def __init__(self, files: FileSystem, path: str) -> None:
        self.path = path
        self.stamp = files.stamp(path)
        self.packed_size = self.stamp[2]
        self.members: dict[str, tuple[int, int]] = {}
        self.links: dict[str, str] = {}

    def open(self, member: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        """Open a member. It yields no more than the size that the archive declares."""
        raise NotImplementedError

    def check_extent(self, count: int, size: int) -> None:
        """Raise ``FileError`` if so many members, of this size in all, are too much."""
        if count > MAX_MEMBERS:
            raise FileError(self.path, f"has more than the limit of {MAX_MEMBERS:,} members")
        limit = min(MAX_UNPACKED_SIZE, max(_SIZE_OF_ANY_RATIO, MAX_RATIO * self.packed_size))
        if size > limit:
            raise FileError(self.path, f"unpacks to {size:,} bytes, over the limit of {limit:,}")

    def checked_name(self, name: str) -> str:
        """Return a member's name in normal form, or raise ``FileError``."""
        plain = normalize(name.replace("\\", "/"))
        if plain.partition("/")[0] in ("", ".", "..") or plain[1:2] == ":":
            raise FileError(self.path, f"its member {name!r} lies outside the archive")
        if plain.count("/") > MAX_MEMBER_DEPTH:
            raise FileError(self.path, f"a member is over {MAX_MEMBER_DEPTH} folders deep")
        return plain


class Wheel(Archive):
    """A zip archive, in which links are plain files, as they are to an installer."""

    def __init__(self, files: FileSystem, path: str) -> None:
        super().__init__(files, path)
        with contextlib.ExitStack() as stack:
            stream = stack.enter_context(files.open(path))
            try:
                self._archive = stack.enter_context(zipfile.ZipFile(stream))
            except _ZIP_ERRORS as error:
                cause = str(error)
                if files.read_head(path, 2) == b"PK" and not zipfile.is_zipfile(stream):
                    cause = "it is truncated, and lacks its list of members"
                raise FileError(path, f"is not a readable zip archive: {cause}") from None
            self.entries = self._list_entries()
            self.members = {name: (e.file_size, e.CRC) for name, e in self.entries.items()}
            self.close = weakref.finalize(self, stack.pop_all().close)

    @contextlib.contextmanager
    def open(self, member: str) -> Iterator[IO[bytes]]:
        try:
            with self._archive.open(self.entries[member]) as stream:
                yield stream
        except _ZIP_ERRORS as error:
            cause = f"cannot be unpacked: {error}"
            raise FileError(join(self.path, member), cause, "unreadable") from None

    def _list_entries(self) -> dict[str, zipfile.ZipInfo]:
        entries = self._archive.infolist()
        self.check_extent(len(entries), sum(entry.file_size for entry in entries))
        return {self._name_of(e): e for e in entries if not e.filename.endswith(("/", "\\"))}

    def _name_of(self, entry: zipfile.ZipInfo) -> str:
        name = self.checked_name(entry.filename)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile bounds the output of no other method.
            raise FileError(self.path, f"its member {name!r} is neither stored nor deflated")
        return name
