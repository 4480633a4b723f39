"""Applies an image's layers to a folder, by the OCI rules for changesets.

``.wh.NAME`` deletes NAME from the layers below, and ``.wh..wh..opq`` all that they put in its
folder. Every path is resolved inside the root, so no link can lead a write outside. Nothing is
made executable or set-id, and no device or pipe is created.
"""

from __future__ import annotations

import os
import posixpath
import re
import shutil
import stat
import tarfile

from symsim._fs import scratch
from symsim._fs.images.unpacked import Attributes, UnpackedRoot
from symsim._model.errors import FileError

MAX_IMAGE_BYTES = 128 << 30
MAX_IMAGE_FILES = 5_000_000
MAX_EXPANSION = 200  # times the image's own size, beyond the first gigabyte
MAX_DEPTH = 128
_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
_NOT_ON_WINDOWS = re.compile(
    r'[\\:*?"<>|\x00-\x1f]|/(?:con|prn|aux|nul|com\d|lpt\d)(?:[./]|$)', re.I
)
_HAS_LINKS = os.name != "nt"
_CAPABILITIES = ("SCHILY.xattr.security.capability", "LIBARCHIVE.xattr.security.capability")
_SET_ID = stat.S_ISUID | stat.S_ISGID


class Unpacker:
    """A root that is being built. ``attributes`` has what is not applied to the files."""

    def __init__(self, folder: str, image: str, image_size: int) -> None:
        self.attributes = Attributes()
        self._root = UnpackedRoot(folder, self.attributes)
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
            if not _is_possible(folder, name):
                continue
            if name == _OPAQUE:
                self._clear_lower(self._make_folder(folder))
            elif name.startswith(_WHITEOUT):
                self._white_out(self._make_folder(folder), name.removeprefix(_WHITEOUT))
            else:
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
                self._make_link(member.linkname, target)
            elif member.islnk():
                folder, name = posixpath.split(
                    posixpath.normpath("/" + member.linkname.lstrip("/"))
                )
                # Windows has no such choice, and there the source is never a real link.
                keep = {"follow_symlinks": False} if os.link in os.supports_follow_symlinks else {}
                os.link(os.path.join(self._make_folder(folder), name), target, **keep)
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
        self.attributes.forget(inode)
        if not member.mode & stat.S_IROTH:
            self.attributes.private[inode] = (member.mode, member.uid, member.gid)
        if member.mode & _SET_ID:
            self.attributes.set_id_modes[inode] = stat.S_IMODE(member.mode)
        if any(member.pax_headers.get(key) for key in _CAPABILITIES):
            self.attributes.with_capabilities.add(inode)

    def _make_link(self, destination: str, target: str) -> None:
        if _HAS_LINKS:
            os.symlink(destination, target)
            return
        with open(target, "xb"):
            inode = os.lstat(target).st_ino
        self.attributes.forget(inode)
        self.attributes.links[inode] = destination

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
        if name in ("", ".", "..") or os.sep in name:
            return
        if target not in self._of_this_layer:
            self._remove(target)
        elif _is_real_folder(target):  # a whiteout applies first, wherever it stands in its layer
            self._clear_lower(target)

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
            if self._root.link_target(target, os.lstat(target)) is not None:
                self._folders.clear()
            os.unlink(target)


def _is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_possible(folder: str, name: str) -> bool:
    """Windows cannot hold a name such as dpkg's ``libc6:amd64.list``, nor is any a library's."""
    path = f"{folder}/{name}"
    return bool(name) and (os.name != "nt" or not _NOT_ON_WINDOWS.search(path))
