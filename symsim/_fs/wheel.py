"""Wheels and other archives, seen as folders of the simulated machine.

A member is unpacked only when it is opened, and then under a number in a temporary folder. So no
name in an archive ever reaches this machine's file system, and nor does a link.
"""

from __future__ import annotations

import contextlib
import errno
import io
import lzma
import os
import stat
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, BinaryIO, Protocol, Self, TypeVar

import attrs

from symsim._fs import scratch
from symsim._fs.files import FileSystem, Stamp
from symsim._model.errors import FileError, SymsimError
from symsim._model.paths import (
    ancestors,
    base_name,
    below,
    folder_of,
    join,
    normalize,
    with_slashes,
)

MAX_MEMBERS = 500_000
MAX_MEMBER_DEPTH = 100
MAX_UNPACKED_SIZE = 16 << 30
MAX_RATIO = 200  # code packs about 4 to 1, and deflate can reach 1,000 to 1
_SIZE_OF_ANY_RATIO = 256 << 20
_MAX_LINKS = 40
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


class Archive:
    """An open archive whose member names and sizes have been checked.

    ``members`` has each file's size, and a number that tells its contents from another's.
    ``links`` has the target of each symbolic link.
    """

    def __init__(self, files: FileSystem, path: str) -> None:
        self.path = path
        self.stamp = files.stamp(path)
        self.members: dict[str, tuple[int, int]] = {}
        self.links: dict[str, str] = {}

    def open(self, member: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        """Open a member. It yields no more than the size that the archive declares."""
        raise NotImplementedError

    def check_extent(self, count: int, size: int) -> None:
        """Raise ``FileError`` if so many members, of this size in all, are too much."""
        if count > MAX_MEMBERS:
            raise FileError(self.path, f"has more than the limit of {MAX_MEMBERS:,} members")
        limit = min(MAX_UNPACKED_SIZE, max(_SIZE_OF_ANY_RATIO, MAX_RATIO * self.stamp[2]))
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
                raise FileError(path, f"is not a readable zip archive: {error}") from None
            self.entries = self._list_entries()
            self.members = {name: (e.file_size, e.CRC) for name, e in self.entries.items()}
            self.close = weakref.finalize(self, stack.pop_all().close)

    @contextlib.contextmanager
    def open(self, member: str) -> Iterator[IO[bytes]]:
        try:
            with self._archive.open(self.entries[member]) as stream:
                yield stream
        except _ZIP_ERRORS as error:
            raise FileError(join(self.path, member), f"cannot be unpacked: {error}") from None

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


class _Closable(Protocol):
    def close(self) -> object: ...


_C = TypeVar("_C", bound=_Closable)


@attrs.frozen
class _Member:
    wheel: Archive
    name: str


class WheelFiles(FileSystem):
    """Another file system, with members of wheels and generated files laid over it.

    Use it in a ``with`` block, which removes whatever was unpacked.
    """

    def __init__(self, base: FileSystem) -> None:
        self.base = base
        self._files: dict[str, _Member | bytes] = {}
        self._folders: dict[str, set[str]] = {}
        self._links: dict[str, str] = {}
        self._mounts: tuple[str, ...] = ()
        self._unpacked: dict[str, str] = {}
        self._scratch: str | None = None
        self._scratch_error: SymsimError | None = None
        self._stack = contextlib.ExitStack()
        weakref.finalize(self, self._stack.close)

    def mount(self, folder: str) -> None:
        """Make an empty folder that hides whatever has its path."""
        self._mounts = (folder, *self._mounts)  # one inside another comes first
        self._files.pop(folder, None)
        self._folders.setdefault(folder, set())

    def open_wheel(self, path: str) -> Wheel:
        """Open a wheel, until these files are closed."""
        return self.closing(Wheel(self, path))

    def closing(self, resource: _C) -> _C:
        """Return something that is open, to be closed with these files."""
        self._stack.callback(resource.close)
        return resource

    def mount_archive(self, archive: Archive, folder: str) -> None:
        """Place all of an archive in a folder. An absolute link to one of its members stays in."""
        self.mount(folder)
        for member in archive.members:
            self.add_member(join(folder, member), archive, member)
        for name, target in archive.links.items():
            inner = normalize(target).lstrip("/")
            is_own = target[:1] == "/" and (inner in archive.members or inner in archive.links)
            self._links[join(folder, name)] = join(folder, inner) if is_own else target
            self._add(join(folder, name), _Member(archive, name))

    def add_member(self, path: str, wheel: Archive, member: str) -> None:
        """Place a member below a mounted folder."""
        self._add(path, _Member(wheel, member))

    def add_file(self, path: str, content: bytes) -> None:
        """Place a generated file below a mounted folder."""
        self._add(path, content)

    def origin(self, path: str) -> str | None:
        """Return ``WHEEL/MEMBER`` for a path that holds a member."""
        found = self._files.get(normalize(path))
        return join(found.wheel.path, found.name) if isinstance(found, _Member) else None

    def close(self) -> None:
        """Close the wheels, and remove what was unpacked."""
        self._stack.close()

    def locate(self, path: str) -> str:
        inner = self._inner(path)
        if inner is None:
            return self.base.locate(self._outer(path))
        if inner not in self._unpacked:
            try:
                self._unpacked[inner] = self._unpack(self._content(inner))
            except SymsimError as error:
                if not isinstance(error, FileError):
                    self._scratch_error = error
                raise
        return self._unpacked[inner]

    def source(self, path: str) -> str:
        return self.origin(path) or self.base.source(path)

    def real_path(self, path: str) -> str:
        return self._inner(path) or self.base.real_path(self._outer(path))

    def drive(self, letter: str) -> str | None:
        return self.base.drive(letter)

    def stat(self, path: str) -> os.stat_result:
        inner = self._inner(path)
        if inner is None:
            return self.base.stat(self._outer(path))
        device, inode, size, _, _ = self._stamp(inner)
        mode = stat.S_IFDIR | 0o755 if inner in self._folders else stat.S_IFREG | 0o755
        return os.stat_result((mode, inode, device, 1, 0, 0, size, 0, 0, 0))

    def stamp(self, path: str) -> Stamp:
        inner = self._inner(path)
        if inner is None:
            return self.base.stamp(self._outer(path))
        try:
            return self._stamp(inner)
        except OSError as error:
            raise FileError.from_os_error(path, error) from None

    def list_folder(self, path: str) -> list[str]:
        inner = self._inner(path)
        if inner is None:
            return self.base.list_folder(self._outer(path))
        return sorted(self._folders.get(inner, ()))

    def is_readable(self, path: str) -> bool:
        return self.exists(path) if self._inner(path) else self.base.is_readable(self._outer(path))

    def is_link(self, path: str) -> bool:
        if self._links and join(self._outer(folder_of(path)), base_name(path)) in self._links:
            return True
        return self._inner(path) is None and self.base.is_link(self._outer(path))

    def has_capabilities(self, path: str) -> bool:
        return self._inner(path) is None and self.base.has_capabilities(self._outer(path))

    def open(self, path: str) -> BinaryIO:
        return super().open(path) if self._inner(path) else self.base.open(self._outer(path))

    def read_head(self, path: str, size: int) -> bytes:
        inner = self._inner(path)
        if inner is None:
            return self.base.read_head(self._outer(path), size)
        try:
            with _open_content(self._content(inner)) as stream:
                return stream.read(size)
        except OSError as error:
            raise FileError.from_os_error(path, error) from None

    def _add(self, path: str, content: _Member | bytes) -> None:
        self._files[path] = content
        self._unpacked.pop(path, None)
        for folder in ancestors(path):
            self._folders.setdefault(folder, set()).add(base_name(path))
            if folder in self._mounts:
                break
            path = folder

    def _inner(self, path: str) -> str | None:
        """Return a path in normal form if it is in a mounted folder, and otherwise None."""
        if not path.startswith(self._mounts):
            return None
        plain = self._outer(path)
        return plain if any(plain == m or below(plain, m) for m in self._mounts) else None

    def _outer(self, path: str) -> str:
        """Return a path for the underlying files, which know neither a mount nor its links."""
        if not path.startswith(self._mounts):
            return path
        return self._resolve(path) if self._links else normalize(path)

    def _resolve(self, path: str) -> str:
        """Follow the archives' links. A loop ends at one of its links, which holds no file."""
        here = next((mount for mount in self._mounts if below(path, mount) is not None), path)
        pending, followed = (below(path, here) or "").split("/")[::-1], 0
        while pending:
            here = normalize(join(here, pending.pop()))
            if (target := self._links.get(here)) is not None:
                if (followed := followed + 1) > _MAX_LINKS:
                    break
                here = "/" if target[:1] == "/" else folder_of(here)
                pending += with_slashes(target).split("/")[::-1]
        return here

    def _content(self, inner: str) -> _Member | bytes:
        if inner in self._folders or inner not in self._files or inner in self._links:
            code = errno.EISDIR if inner in self._folders else errno.ENOENT
            raise OSError(code, os.strerror(code))
        return self._files[inner]

    def _stamp(self, inner: str) -> Stamp:
        if inner in self._folders:
            return (0, hash(inner), len(self._folders[inner]), 0, 0)
        content = self._content(inner)
        if isinstance(content, bytes):
            return (0, hash(inner), len(content), hash(content), 0)
        device, inode, _, changed, created = content.wheel.stamp
        size, checksum = content.wheel.members[content.name]
        return (device, hash((inode, content.name, checksum)), size, changed, created)

    def _unpack(self, content: _Member | bytes) -> str:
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_details: object) -> None:
        self.close()
        if kind is None and self._scratch_error:  # a caller went on, so its answer is incomplete
            raise self._scratch_error

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)


def _open_content(content: _Member | bytes) -> contextlib.AbstractContextManager[IO[bytes]]:
    return io.BytesIO(content) if isinstance(content, bytes) else content.wheel.open(content.name)


def mount_wheel(files: FileSystem, path: str) -> WheelFiles:
    """Return the files with a wheel as a folder: its members are ``PATH/MEMBER``."""
    mounted = WheelFiles(files)
    mounted.mount_archive(mounted.open_wheel(path), normalize(path))
    return mounted
