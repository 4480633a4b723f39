"""An unpacked root file system. Symbolic links and ``..`` stay inside it, as under chroot."""

from __future__ import annotations

import errno
import os
import re
import stat

from symsim._fs.files import FileSystem
from symsim._model.paths import base_name, folder_of, is_windows_path, normalize, with_slashes

# A file that the user names from outside the root appears below this folder. Its $ORIGIN then
# still leads to its neighbours, while every absolute path leads into the root.
OUTSIDE = "/(outside)"
_MAX_LINKS = 40  # Linux's MAXSYMLINKS


class Sysroot(FileSystem):
    """The files below one folder, seen as a whole machine."""

    def __init__(self, root: str) -> None:
        # The root of a process in another mount namespace is a link that no path can replace.
        self.root = root if re.fullmatch(r"/proc/\d+/root", root) else os.path.realpath(root)

    def locate(self, path: str) -> str:
        if _is_outside(path):
            return super().locate(_host_path(path))
        return self._on_host(self._resolve(super().locate(path)))

    def real_path(self, path: str) -> str:
        if _is_outside(path):
            return outside_path(os.path.realpath(_host_path(path)))
        try:
            return "/" + "/".join(self._resolve(path))
        except (OSError, ValueError):
            return normalize(path)

    def drive(self, letter: str) -> str | None:
        """Find a drive as a Wine prefix keeps it. In any other root, C: is the root itself."""
        letter = letter.lower()
        if self.is_folder(folder := f"/drive_{letter}"):
            return folder
        if letter == "c":
            return "/"
        try:
            target = os.readlink(os.path.join(self.locate("/dosdevices"), f"{letter}:"))
        except OSError:
            return None
        return outside_path(target) if target.startswith("/") else f"/dosdevices/{letter}:"

    def is_link(self, path: str) -> bool:
        try:
            return bool(self.read_link(path))
        except (OSError, ValueError):
            return False

    def read_link(self, path: str) -> str:
        here = os.path.join(self.locate(folder_of(path)), base_name(path))
        return self.link_target(here, os.lstat(here)) or ""

    def link_target(self, host_path: str, info: os.stat_result) -> str | None:
        """Return where a file on this machine leads, if it stands for a symbolic link."""
        return os.readlink(host_path).replace(os.sep, "/") if stat.S_ISLNK(info.st_mode) else None

    def inner_path(self, host_path: str) -> str | None:
        """Return the simulated path of a path on this machine, if it lies below the root."""
        parts = os.path.abspath(host_path).split(os.sep)
        for end in range(1, len(parts) + 1):
            if os.path.realpath(os.sep.join(parts[:end]) + os.sep) == self.root:
                return "/" + "/".join(parts[end:])
        return None

    def _on_host(self, parts: list[str]) -> str:
        return os.sep.join((self.root, *parts))

    def _resolve(self, path: str) -> list[str]:
        resolved: list[str] = []
        pending = path.split("/")[::-1]
        links = 0
        while pending:
            part = pending.pop()
            if part == "..":
                del resolved[-1:]
            elif os.sep in part:  # a Windows host would take it for several names
                raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
            elif part not in ("", "."):
                here = self._on_host([*resolved, part])
                info = os.lstat(here)
                if (target := self.link_target(here, info)) is None:
                    if pending and not stat.S_ISDIR(info.st_mode):
                        raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
                    resolved.append(part)
                    continue
                links += 1
                if links > _MAX_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                if target.startswith("/"):
                    resolved.clear()
                pending += target.split("/")[::-1]
        return resolved


def outside_path(host_path: str) -> str:
    """Return the simulated path of an absolute path on this machine that is not below the root."""
    return f"{OUTSIDE}/{with_slashes(host_path).removeprefix('/')}"


def _host_path(outside: str) -> str:
    path = outside.removeprefix(OUTSIDE)
    return path[1:] if os.name == "nt" and is_windows_path(path[1:]) else path


def _is_outside(path: str) -> bool:
    return path.startswith(OUTSIDE + "/")
