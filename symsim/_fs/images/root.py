"""A container image as a root. It is unpacked to a temporary folder, which goes when it does."""

from __future__ import annotations

import contextlib
import functools
import os
import stat
import tempfile
import weakref
from collections.abc import Iterator
from typing import IO, Any

from symsim._fs import scratch
from symsim._fs.files import FileSystem
from symsim._fs.images.layers import Unpacker
from symsim._fs.images.manifest import Manifest, OpenMember, read_manifest
from symsim._fs.images.streams import decompressed, open_tar, reporting_damage
from symsim._fs.images.unpacked import Attributes, UnpackedRoot
from symsim._fs.sysroot import Sysroot
from symsim._model.errors import FileError

_CHUNK = 1 << 20


class ImageRoot(UnpackedRoot):
    """The files of an image, with the environment and working directory that it declares."""

    def __init__(self, image: str, folder: str, manifest: Manifest, attributes: Attributes) -> None:
        super().__init__(folder, attributes)
        self.image, self.manifest = image, manifest

    def is_readable(self, path: str) -> bool:
        """Tell whether the user that a container runs as could read a file."""
        if not super().is_readable(path):
            return False
        private = self.attributes.private.get(self.stat(path).st_ino)
        user, group = self._identity
        if private is None or user == 0 or not self.is_file(path):
            return True
        mode, owner, owning_group = private
        if user == owner:
            return bool(mode & stat.S_IRUSR)
        return group == owning_group and bool(mode & stat.S_IRGRP)

    @functools.cached_property
    def _identity(self) -> tuple[int, int]:
        """The numbers of USER[:GROUP]. A name that the image does not list is taken for root."""
        user, _, group = self.manifest.user.partition(":")
        entry = self._look_up("/etc/passwd", user)
        numbers = (
            entry[2:3] or [user],
            self._look_up("/etc/group", group)[2:3] or entry[3:4] or [group],
        )
        uid, gid = (int(text) if text.isdecimal() else 0 for (text,) in numbers)
        return uid, gid

    def _look_up(self, table: str, name: str) -> list[str]:
        text = (
            self.read_bytes(table).decode(errors="replace") if name and self.is_file(table) else ""
        )
        rows = (line.split(":") for line in text.splitlines())
        return next((row for row in rows if name in (row[0], *row[2:3])), [])

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.image, self.root, self.manifest, self.attributes)


_unpacked: weakref.WeakValueDictionary[object, ImageRoot] = weakref.WeakValueDictionary()
_unpacked_for_others: dict[str, ImageRoot] = {}


def open_image(path: str) -> ImageRoot:
    """Unpack an image's archive or folder, or a plain tar file of a root file system."""
    files = FileSystem()
    listings = [os.path.join(path, name) for name in ("manifest.json", "index.json")]
    key = tuple(files.stamp(p) for p in (path, *listings) if files.exists(p))
    root = _unpacked.get(key)
    if root is None:
        folder = scratch.make_folder()
        try:
            root = _unpacked[key] = _unpack(path, folder)
        except BaseException:
            scratch.remove_folder(folder)
            raise
        weakref.finalize(root, scratch.remove_folder, folder)
    return root


def _reopen(image: str, folder: str, manifest: Manifest, attributes: Attributes) -> ImageRoot:
    """Use the sender's unpacked files, or on another machine unpack once for all its jobs."""
    if os.path.isdir(folder):
        return ImageRoot(image, folder, manifest, attributes)
    root = _unpacked_for_others[image] = open_image(image)
    return root


def _unpack(path: str, folder: str) -> ImageRoot:
    files = FileSystem()
    members = files.walk(path) if files.is_folder(path) else [path]
    unpacker = Unpacker(folder, path, sum(files.stamp(member)[2] for member in members))
    with _open_members(path, unpacker) as open_member:
        manifest = read_manifest(open_member, path)
        if manifest:
            for name in manifest.layers:
                stream = open_member(name)
                if stream is None:
                    raise FileError(path, f"its layer {name} is missing")
                _apply(unpacker, stream, path, f"its layer {name}")
    if manifest is None:
        _apply(unpacker, files.open(path), path, "the archive")
    return ImageRoot(path, folder, manifest or Manifest(layers=()), unpacker.attributes)


def _apply(unpacker: Unpacker, stream: IO[bytes], path: str, what: str) -> None:
    with stream, reporting_damage(path, what):
        if not decompressed(stream).read(1):
            return  # a step of a build that changed no file
        stream.seek(0)
        with open_tar(decompressed(stream), path, what) as layer:
            unpacker.apply(layer)


@contextlib.contextmanager
def _open_members(path: str, unpacker: Unpacker) -> Iterator[OpenMember]:
    if os.path.isdir(path):
        inside = Sysroot(path)
        yield lambda name: inside.open(f"/{name}") if inside.is_file(f"/{name}") else None
        return
    what = "it is no folder, and as an image's tar archive it"
    with FileSystem().open(path) as stream, scratch.needing_room(), contextlib.ExitStack() as stack:
        seekable: IO[bytes] = stream
        with reporting_damage(path, what):
            if (contents := decompressed(stream)) is not stream:
                seekable = stack.enter_context(tempfile.TemporaryFile())
                while chunk := contents.read(_CHUNK):
                    unpacker.charge(len(chunk))
                    seekable.write(chunk)
                seekable.seek(0)
        archive = stack.enter_context(open_tar(seekable, path, what))
        members = {}
        for member in archive:
            unpacker.charge(0)
            members[os.path.normpath(member.name)] = member

        def open_member(name: str) -> IO[bytes] | None:
            member = members.get(os.path.normpath(name))
            try:
                return archive.extractfile(member) if member else None
            except KeyError:  # a link to nothing
                return None

        yield open_member
