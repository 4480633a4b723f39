"""The one layered file system: a machine's files, with others laid over them.

There are two ways to lay files over it. A *mount* is a folder of its own, which holds the members
of archives and generated files. A *placed* file takes any path among the machine's own files, as
after a copy or an installation; files can be removed from there too.
"""

from __future__ import annotations

import contextlib
import errno
import os
import weakref
from collections.abc import Iterable, Mapping
from typing import BinaryIO, Protocol, Self, TypeVar

from symsim._fs.archive import Archive, Wheel
from symsim._fs.files import FileSystem, Stamp
from symsim._fs.members import Member, MemberTree
from symsim._model.errors import FileError
from symsim._model.paths import (
    ancestors,
    base_name,
    below,
    folder_of,
    join,
    normalize,
    with_slashes,
)

_MAX_LINKS = 40


class _Closable(Protocol):
    def close(self) -> object: ...


_C = TypeVar("_C", bound=_Closable)
_Route = tuple[FileSystem, str]


class Overlay(FileSystem):
    """Use it in a ``with`` block if it has mounts, to remove whatever was unpacked.

    It equals no other file system.
    """

    def __init__(self, base: FileSystem) -> None:
        self.base = base
        self.placed: dict[str, _Route] = {}
        self._stack = contextlib.ExitStack()
        self._tree = MemberTree(self._stack)
        self._mounts: tuple[str, ...] = ()
        self._merged_mount: str | None = None
        self._new_entries: dict[str, set[str]] = {}
        self._removed: set[str] = set()
        self._links: dict[str, str] = {}
        self._real_folders: dict[str, str] = {}
        weakref.finalize(self, self._stack.close)

    # Mounts

    def mount(self, folder: str) -> None:
        """Make an empty folder that hides whatever has its path."""
        self._mounts = (folder, *self._mounts)  # one inside another comes first
        self._tree.add_folder(folder)

    def mount_archive(self, archive: Archive, folder: str, only: str | None = None) -> None:
        """Put an archive in a folder, or show ``only`` one folder of it.

        An absolute link to one of its members stays in.
        """
        self.mount(only or folder)
        for member in (*archive.members, *archive.links):
            self.add_member(join(folder, member), archive, member)
        for name, target in archive.links.items():
            inner = normalize(target).lstrip("/")
            is_own = target[:1] == "/" and (inner in archive.members or inner in archive.links)
            self._tree.links[join(folder, name)] = join(folder, inner) if is_own else target

    def merge_with_root(self, mount: str) -> None:
        """Show a mount's files at the root too, as if a system package had been installed.

        It works both ways, so that ``$ORIGIN/../lib`` from the mount reaches the machine's files.
        """
        self._merged_mount = mount

    def add_member(self, path: str, archive: Archive, member: str) -> None:
        """Put a member below a mount."""
        self._tree.add(path, Member(archive, member))

    def add_file(self, path: str, content: bytes) -> None:
        """Put a generated file below a mount."""
        self._tree.add(path, content)

    def open_wheel(self, path: str) -> Wheel:
        """Open a wheel, until these files are closed."""
        return self.closing(Wheel(self, path))

    def closing(self, resource: _C) -> _C:
        """Return something that is open, to be closed with these files."""
        self._stack.callback(resource.close)
        return resource

    def close(self) -> None:
        """Close the archives, and remove what was unpacked."""
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_details: object) -> None:
        self.close()
        if kind is None and self._tree.scratch_error:  # a caller went on without that file
            raise self._tree.scratch_error

    # Placed files

    def place(self, files: FileSystem, sources: Mapping[str, str]) -> Self:
        """Give each path the contents of its source in ``files``, and make its folders."""
        for path, source in sources.items():
            path = self._key(path)
            self.placed[path] = files, source
            self._links.pop(path, None)
            for folder in ancestors(path):
                self._new_entries.setdefault(folder, set()).add(base_name(path))
                if folder in self.placed or self.base.is_folder(folder):
                    break
                path, source = folder, folder_of(source)
                self.placed[folder] = files, source
        return self

    def empty(self, paths: Iterable[str]) -> Self:
        """Put an empty file at each path."""
        source = Overlay(self.base)
        source.mount("/(empty)")
        source.add_file("/(empty)/file", b"")
        return self.place(source, dict.fromkeys(paths, "/(empty)/file"))

    def link(self, targets: Mapping[str, str]) -> None:
        """Make symbolic links of some paths that have been placed."""
        self._links |= {self._key(path): target for path, target in targets.items()}
        self._real_folders.clear()

    def remove(self, paths: Iterable[str]) -> Self:
        """Take away the files that nothing is placed over, and the folders that this empties."""
        self._removed |= set(map(self._key, paths)) - self.placed.keys()
        touched = {folder for path in self._removed for folder in ancestors(path)}
        for folder in sorted(touched, key=len, reverse=True):
            if set(self.list_folder(folder)) <= {"__pycache__"}:
                self._removed.add(folder)
        return self

    # The file system

    @property
    def machine(self) -> FileSystem:
        return self.base.machine

    def locate(self, path: str) -> str:
        files, inner = self._route(path)
        return files.locate(inner)

    def stat(self, path: str) -> os.stat_result:
        files, inner = self._route(path)
        return files.stat(inner)

    def stamp(self, path: str) -> Stamp:
        files, inner = self._route_or_raise(path)
        return files.stamp(inner)

    def open(self, path: str) -> BinaryIO:
        files, inner = self._route_or_raise(path)
        return files.open(inner)

    def read_head(self, path: str, size: int) -> bytes:
        files, inner = self._route_or_raise(path)
        return files.read_head(inner, size)

    def source(self, path: str) -> str:
        is_in_tree = path.startswith(self._mounts)
        path = normalize(path) if is_in_tree else self._merged(path)
        return self.base.source(self._tree.source(path))

    def real_path(self, path: str) -> str:
        if self.placed and (key := self._follow(path)) in self.placed:
            return key
        path = key if self._links else path
        files, inner = self._route_to_mount(self._merged(path))
        return files.real_path(inner)

    def list_folder(self, path: str) -> list[str]:
        files, inner = self._route_to_mount(self._merged(path))
        if not (self.placed or self._removed):
            return files.list_folder(inner)
        folder = self._real_folder(inner)
        kept = (n for n in files.list_folder(folder) if join(folder, n) not in self._removed)
        return sorted({*kept, *self._new_entries.get(folder, ())})

    def is_link(self, path: str) -> bool:
        if self.placed or self._removed:
            key = self._key(path)
            if key in self.placed or key in self._removed:
                return key in self._links
        files, folder = self._route_to_mount(folder_of(path))
        if files is self._tree:
            return join(folder, base_name(path)) in self._tree.links
        return path not in self._mounts and self.base.is_link(join(folder, base_name(path)))

    def read_link(self, path: str) -> str:
        key = self._key(path)
        return self._links.get(key) or self._tree.links.get(key) or self.base.read_link(key)

    def is_readable(self, path: str) -> bool:
        with contextlib.suppress(OSError):
            files, inner = self._route(path)
            return files.is_readable(inner)
        return False

    def has_capabilities(self, path: str) -> bool:
        with contextlib.suppress(OSError):
            files, inner = self._route(path)
            return files.has_capabilities(inner)
        return False

    def drive(self, letter: str) -> str | None:
        return self.base.drive(letter)

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def _route(self, path: str) -> _Route:
        """Return where a path's file is, or raise ``OSError`` if it was removed."""
        if not (self.placed or self._removed):
            return self._route_to_mount(self._merged(path))
        key = self._follow(path)
        # The kernel follows ".." only out of a folder that exists.
        start, climbs, _ = with_slashes(path).partition("/../")
        is_gone = key in self._removed or key in self._links  # the latter in a loop of links
        if is_gone or (climbs and not self.is_folder(path[: len(start)] or "/")):
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        return self.placed.get(key) or self._route_to_mount(key if climbs or self._links else path)

    def _route_or_raise(self, path: str) -> _Route:
        try:
            return self._route(path)
        except OSError as error:
            raise FileError.from_os_error(path, error) from None

    def _route_to_mount(self, path: str) -> _Route:
        """A link or a ``..`` may lead out of a mount again."""
        if not path.startswith(self._mounts):
            return self.base, path
        path = self._resolve(path) if self._tree.links else normalize(path)
        is_inside = any(path == mount or below(path, mount) for mount in self._mounts)
        return self._tree if is_inside else self.base, path

    def _resolve(self, path: str) -> str:
        """Follow the archives' links. A loop ends at one of its links, which holds no file."""
        here = next((mount for mount in self._mounts if below(path, mount) is not None), path)
        pending, followed = (below(path, here) or "").split("/")[::-1], 0
        while pending:
            here = normalize(join(here, pending.pop()))
            if (target := self._tree.links.get(here)) is not None:
                if (followed := followed + 1) > _MAX_LINKS:
                    break
                here = "/" if target[:1] == "/" else folder_of(here)
                pending += with_slashes(target).split("/")[::-1]
        return here

    def _merged(self, path: str) -> str:
        """Return a path in the merged mount or at the root, whichever has its file."""
        if (top := self._merged_mount) is None:
            return path
        inner = below(normalize(path), top)
        installed = normalize(path) if inner is None else f"/{inner}"
        # Debian has merged /lib into /usr/lib, and a package may use either name.
        twin = installed.removeprefix("/usr") if below(installed, "/usr") else f"/usr{installed}"
        ours = [top + installed, top + twin]
        others = [path, *ours] if inner is None else [path, installed]
        for choices, test in ((ours, FileSystem.is_file), (others, FileSystem.exists)):
            for choice in choices:
                if test(*self._route_to_mount(choice)):
                    return choice
        return path

    def _follow(self, path: str) -> str:
        """Resolve a path one link at a time, as any link of a chain may have been replaced."""
        key = self._key(path)
        for _ in range(_MAX_LINKS):
            is_ours = key in self.placed or key in self._removed
            if not (key in self._links if is_ours else self.base.is_link(key)):
                break
            key = self._key(join(folder_of(key), self.read_link(key)))
        return key

    def _key(self, path: str) -> str:
        """Return a path with the links resolved in all but its last part."""
        name = base_name(path)
        if name in ("", ".", ".."):
            return self._real_folder(path)
        return join(self._real_folder(folder_of(path)), name)

    def _real_folder(self, folder: str) -> str:
        if folder not in self._real_folders:
            real = self.base.real_path(folder)
            for _ in range(_MAX_LINKS if self._links else 0):
                link = next((f for f in (real, *ancestors(real)) if f in self._links), None)
                if link is None:
                    break
                target = join(folder_of(link), self._links[link])
                real = self.base.real_path(target + real.removeprefix(link))
            self._real_folders[folder] = real
        return self._real_folders[folder]


def mount_wheel(files: FileSystem, path: str) -> Overlay:
    """Return the files with a wheel as a folder: its members are ``PATH/MEMBER``."""
    mounted = Overlay(files)
    mounted.mount_archive(mounted.open_wheel(path), normalize(path))
    return mounted
