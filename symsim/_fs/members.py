"""Members of archives and generated files, as a tree of their own.

A member is unpacked only when it is opened, and then under a number in a temporary folder. So no
name in an archive ever reaches this machine's file system, and nor does a link.
"""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
import tempfile
from typing import IO, NamedTuple

from symsim._fs import scratch
from symsim._fs.archive import Archive
from symsim._fs.files import FileSystem, Stamp
from symsim._model.errors import FileError, SymsimError
from symsim._model.paths import ancestors, base_name, join


class Member(NamedTuple):
    """A file in an archive."""

    archive: Archive
    name: str


class MemberTree(FileSystem):
    """Paths must be in normal form, with links resolved. ``stack`` removes what was unpacked."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self.links: dict[str, str] = {}
        self.scratch_error: SymsimError | None = None
        self._files: dict[str, Member | bytes] = {}
        self._folders: dict[str, set[str]] = {}
        self._unpacked: dict[str, str] = {}
        self._scratch: str | None = None
        self._stack = stack

    def add_folder(self, path: str) -> None:
        self._files.pop(path, None)
        self._folders.setdefault(path, set())

    def add(self, path: str, content: Member | bytes) -> None:
        self._files[path] = content
        self._unpacked.pop(path, None)
        for folder in ancestors(path):
            is_known = folder in self._folders
            self._folders.setdefault(folder, set()).add(base_name(path))
            if is_known:
                break
            path = folder

    def source(self, path: str) -> str:
        found = self._files.get(path)
        return join(found.archive.path, found.name) if isinstance(found, Member) else path

    def real_path(self, path: str) -> str:
        return path

    def locate(self, path: str) -> str:
        if path not in self._unpacked:
            try:
                self._unpacked[path] = self._unpack(self._content(path))
            except SymsimError as error:
                if not isinstance(error, FileError):
                    self.scratch_error = error
                raise
        return self._unpacked[path]

    def stat(self, path: str) -> os.stat_result:
        device, inode, size, _, _ = self._stamp(path)
        kind = stat.S_IFDIR if path in self._folders else stat.S_IFREG
        return os.stat_result((kind | 0o755, inode, device, 1, 0, 0, size, 0, 0, 0))

    def stamp(self, path: str) -> Stamp:
        try:
            return self._stamp(path)
        except OSError as error:
            raise FileError.from_os_error(path, error) from None

    def list_folder(self, path: str) -> list[str]:
        return sorted(self._folders.get(path, ()))

    def is_readable(self, path: str) -> bool:
        return self.exists(path)

    def has_capabilities(self, path: str) -> bool:
        return False

    def read_head(self, path: str, size: int) -> bytes:
        try:
            with _open_content(self._content(path)) as stream:
                return stream.read(size)
        except OSError as error:
            raise FileError.from_os_error(path, error) from None

    def _content(self, path: str) -> Member | bytes:
        if path in self._folders or path not in self._files or path in self.links:
            code = errno.EISDIR if path in self._folders else errno.ENOENT
            raise OSError(code, os.strerror(code))
        return self._files[path]

    def _stamp(self, path: str) -> Stamp:
        if path in self._folders:
            return (0, hash(path), len(self._folders[path]), 0, 0)
        content = self._content(path)
        if isinstance(content, bytes):
            return (0, hash(path), len(content), hash(content), 0)
        device, inode, _, changed, created = content.archive.stamp
        size, checksum = content.archive.members[content.name]
        return (device, hash((inode, content.name, checksum)), size, changed, created)

    def _unpack(self, content: Member | bytes) -> str:
        if self._scratch is None:
            self._scratch = scratch.make_folder()
            self._stack.callback(scratch.remove_folder, self._scratch)
        with scratch.writing():
            handle, target = tempfile.mkstemp(dir=self._scratch)
            with open(handle, "wb") as output, _open_content(content) as stream:
                while chunk := stream.read(1 << 20):
                    with scratch.writing():  # or the open member would take the error for its own
                        output.write(chunk)
        return target


def _open_content(content: Member | bytes) -> contextlib.AbstractContextManager[IO[bytes]]:
    return io.BytesIO(content) if isinstance(content, bytes) else content.archive.open(content.name)
