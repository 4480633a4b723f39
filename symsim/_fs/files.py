"""Access to the simulated machine's files. Nothing is cached, so nothing goes stale."""

from __future__ import annotations

import errno
import os
import stat
from collections import deque
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from symsim._model import paths
from symsim._model.errors import FileError

MAX_TEXT_SIZE = 64 << 20

Stamp = tuple[int, int, int, int, int]


class FileSystem:
    """This machine's own files. A subclass maps simulated paths elsewhere through ``locate``.

    Paths are absolute. The low-level calls raise ``OSError`` with the errno that the simulated
    kernel would give, because the loaders act on it.
    """

    join = staticmethod(paths.join)

    @property
    def machine(self) -> FileSystem:
        """The machine's own files, with nothing laid over them."""
        return self

    def locate(self, path: str) -> str:
        """Return the path on this machine that holds a simulated path's file."""
        if not _is_possible(path):
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        return path

    def real_path(self, path: str) -> str:
        """Return a simulated path with its symbolic links resolved, as far as it exists."""
        return os.path.realpath(path) if _is_possible(path) else path

    def source(self, path: str) -> str:
        """Return where the user can find a file: ``ARCHIVE/MEMBER`` if it lies in an archive."""
        return path

    def drive(self, letter: str) -> str | None:
        """Return the simulated path of a Windows drive's root; None if there is no such drive."""
        if os.name == "nt":
            return f"{letter.upper()}:\\"
        return "/" if letter in "zZ" else None  # as Wine shows this machine

    def stat(self, path: str) -> os.stat_result:
        return os.stat(self.locate(path))

    def list_folder(self, path: str) -> list[str]:
        """Return the sorted names in a folder, or none if it cannot be listed."""
        try:
            return sorted(os.listdir(self.locate(path)))
        except OSError:
            return []

    def is_readable(self, path: str) -> bool:
        try:
            return os.access(self.locate(path), os.R_OK)
        except OSError:
            return False

    def is_link(self, path: str) -> bool:
        return os.path.islink(path)

    def read_link(self, path: str) -> str:
        """Return the target of a symbolic link, as it is written."""
        return os.readlink(path)

    def has_capabilities(self, path: str) -> bool:
        """Tell whether a program has file capabilities, which start it in secure mode."""
        try:
            return bool(os.getxattr(self.locate(path), "security.capability"))
        except (OSError, AttributeError):  # only Linux has the call
            return False

    def exists(self, path: str) -> bool:
        return self._mode(path) != 0

    def is_file(self, path: str) -> bool:
        return stat.S_ISREG(self._mode(path))

    def is_folder(self, path: str) -> bool:
        return stat.S_ISDIR(self._mode(path))

    def is_executable(self, path: str) -> bool:
        return bool(self._mode(path) & 0o111)

    def _mode(self, path: str) -> int:
        try:
            return self.stat(path).st_mode
        except OSError:
            return 0

    def stamp(self, path: str) -> Stamp:
        """Return a value that changes when the file does. Its first two items identify the file."""
        try:
            info = self.stat(path)
        except OSError as error:
            raise FileError.from_os_error(path, error) from None
        return (info.st_dev, info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)

    def open(self, path: str) -> BinaryIO:
        """Open a regular file, or raise ``FileError``. A FIFO or a device is never opened."""
        try:
            located = self.locate(path)
            mode = os.stat(located).st_mode
            if stat.S_ISDIR(mode):
                raise FileError(path, "is a folder, not a file")
            if not stat.S_ISREG(mode):
                raise FileError(path, "is a pipe, socket or device, not a regular file")
            return open(located, "rb")
        except OSError as error:
            raise FileError.from_os_error(path, error) from None

    def read_head(self, path: str, size: int) -> bytes:
        """Return up to ``size`` bytes from the start of a file, or raise ``FileError``."""
        with self.open(path) as stream:
            try:
                return stream.read(min(size, os.fstat(stream.fileno()).st_size))
            except OSError as error:
                raise FileError.from_os_error(path, error) from None

    def read_bytes(self, path: str, limit: int = MAX_TEXT_SIZE) -> bytes:
        """Return a whole file, or raise ``FileError``, as also if it is over the limit."""
        data = self.read_head(path, limit + 1)
        if len(data) > limit:
            raise FileError(path, f"is larger than the limit of {limit:,} bytes")
        return data

    def digest(self, path: str, algorithm: str = "sha256") -> str:
        """Return a file's hash in hexadecimal, or raise ``FileError``."""
        import hashlib

        with self.open(path) as stream:
            try:
                state = hashlib.new(algorithm, usedforsecurity=False)
                return hashlib.file_digest(cast(Any, stream), lambda: state).hexdigest()
            except OSError as error:
                raise FileError.from_os_error(path, error) from None

    def tidy(self, path: str) -> str:
        """Drop ``.`` from a path, and ``..`` too where no symbolic link makes it matter."""
        plain = paths.normalize(path)
        return plain if ".." not in path or self.real_path(plain) == self.real_path(path) else path

    def walk(self, folder: str, unreadable: list[str] | None = None) -> Iterator[str]:
        """Yield the regular files below a folder in a fixed order, and links to such files.

        Links to folders are not entered. Folders that cannot be listed go into ``unreadable``.
        """
        for current, names, inner in self.descend(folder):
            if unreadable is not None and not self.is_readable(current):
                unreadable.append(current)
            for path in (self.join(current, name) for name in names):
                mode = self._mode(path)
                if stat.S_ISREG(mode):
                    yield path
                elif stat.S_ISDIR(mode):
                    inner.append(path)

    def descend(
        self, top: str, max_entries: int | None = None
    ) -> Iterator[tuple[str, list[str], list[str]]]:
        """Yield each folder, its names, and a list to which the caller adds the folders to enter.

        Links among those are not entered. A search with a limit takes the shallowest first.
        """
        pending, entries = deque([top]), 0
        while pending and (max_entries is None or entries < max_entries):
            folder, inner = pending.popleft(), list[str]()
            names = self.list_folder(folder)
            entries += len(names)
            yield folder, names, inner
            real = [path for path in inner if not self.is_link(path)]
            if max_entries is None:
                pending.extendleft(reversed(real))
            else:
                pending.extend(real)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))


def _is_possible(path: str) -> bool:
    """Tell whether a file could have this path. Text from JSON or source code can be anything."""
    try:
        return "\0" not in path and (path.isascii() or bool(os.fsencode(path)))
    except UnicodeEncodeError:
        return False
