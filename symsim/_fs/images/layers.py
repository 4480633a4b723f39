"""Applies an image's layers to a folder, by the OCI rules for changesets.

``.wh.NAME`` deletes NAME from the layers below, and ``.wh..wh..opq`` all that they put in its
folder. Every path is resolved inside the root, so no link can lead a write outside. Nothing is
made executable or set-id, and no device or pipe is created.
"""

from __future__ import annotations

import os
import posixpath
import shutil
import stat
import tarfile

from symsim._fs import scratch
from symsim._fs.sysroot import Sysroot
from symsim._model.errors import FileError

MAX_IMAGE_BYTES = 128 << 30
MAX_IMAGE_FILES = 5_000_000
MAX_EXPANSION = 200  # times the image's own size, beyond the first gigabyte
MAX_DEPTH = 128
_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
_SET_ID = stat.S_ISUID | stat.S_ISGID


class Unpacker:
    """A root that is being built. ``set_id_modes`` has the modes not applied, by inode."""

    def __init__(self, folder: str, image: str, image_size: int) -> None:
        self.set_id_modes: dict[int, int] = {}
        self._root = Sysroot(folder)
        self._image = image
        self._files_left = MAX_IMAGE_FILES
        self._room = shutil.disk_usage(folder).free * 9 // 10
        self._limit = min(MAX_IMAGE_BYTES, (1 << 30) + MAX_EXPANSION * image_size)
        self._bytes_left = self._limit
        self._of_this_layer: set[str] = set()
        self._folders: dict[str, str] = {}

    def apply(self, layer: tarfile.TarFile) -> None:
        self._of_this_layer = set()
        while (member := layer.next()) is not None:
            layer.members.clear()  # type: ignore[attr-defined]
            self.charge(max(member.size, 0))
            folder, name = posixpath.split(posixpath.normpath("/" + member.name.lstrip("/")))
            if folder.count("/") > MAX_DEPTH:
                raise FileError(self._image, f"its folders nest deeper than the limit, {MAX_DEPTH}")
            if name == _OPAQUE:
                self._clear_lower(self._make_folder(folder))
            elif name.startswith(_WHITEOUT):
                self._white_out(self._make_folder(folder), name.removeprefix(_WHITEOUT))
            elif name and os.sep not in name:
                self._add(layer, member, os.path.join(self._make_folder(folder), name))

    def charge(self, size: int) -> None:
        """Count one more file of this size against the limits."""
        self._files_left -= 1
        self._bytes_left -= size
        if self._files_left < 0:
            raise FileError(self._image, f"it has more than the limit of {MAX_IMAGE_FILES:,} files")
        if self._bytes_left < 0:
            raise FileError(
                self._image, f"it unpacks to more than the limit, {self._limit:,} bytes"
            )
        if self._limit - self._bytes_left > self._room:
            cause = f"{self._image} needs more than the {self._room:,} bytes that it can spare"
            raise scratch.unusable_error(cause)

    def _add(self, layer: tarfile.TarFile, member: tarfile.TarInfo, target: str) -> None:
        if not (member.isdir() and _is_real_folder(target)):
            self._remove(target)
            if member.isdir():
                os.mkdir(target)
            elif member.issym():
                os.symlink(member.linkname, target)
            elif member.islnk():
                folder, name = posixpath.split(
                    posixpath.normpath("/" + member.linkname.lstrip("/"))
                )
                os.link(
                    os.path.join(self._make_folder(folder), name), target, follow_symlinks=False
                )
            elif member.isreg():
                self._write(layer, member, target)
        while target not in self._of_this_layer and target != self._root.root:
            self._of_this_layer.add(target)
            target = os.path.dirname(target)

    def _write(self, layer: tarfile.TarFile, member: tarfile.TarInfo, target: str) -> None:
        source = layer.extractfile(member)
        assert source is not None
        with source, open(target, "xb") as output:
            shutil.copyfileobj(source, output)
            inode = os.fstat(output.fileno()).st_ino
        self.set_id_modes.pop(inode, None)
        if member.mode & _SET_ID:
            self.set_id_modes[inode] = stat.S_IMODE(member.mode)

    def _make_folder(self, folder: str) -> str:
        """Return where a folder of the image is on this machine, creating it if need be."""
        if folder not in self._folders:
            if not self._root.is_folder(folder):
                parent, name = posixpath.split(folder)
                target = os.path.join(self._make_folder(parent), name)
                self._remove(target)
                os.mkdir(target)
            located = self._root.locate(folder)
            if os.path.commonpath([os.path.realpath(located), self._root.root]) != self._root.root:
                raise FileError(self._image, f"its folder {folder} leads outside the image")
            self._folders[folder] = located
        return self._folders[folder]

    def _white_out(self, folder: str, name: str) -> None:
        target = os.path.join(folder, name)
        if name not in ("", ".", "..") and os.sep not in name and target not in self._of_this_layer:
            self._remove(target)

    def _clear_lower(self, folder: str) -> None:
        for name in os.listdir(folder):
            path = os.path.join(folder, name)
            if path not in self._of_this_layer:
                self._remove(path)
            elif _is_real_folder(path):
                self._clear_lower(path)

    def _remove(self, target: str) -> None:
        if _is_real_folder(target):
            self._folders.clear()
            shutil.rmtree(target)
        elif os.path.lexists(target):
            if os.path.islink(target):
                self._folders.clear()
            os.unlink(target)


def _is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
