"""An unpacked image, with what this machine's file system is not to hold, or cannot."""

from __future__ import annotations

import os
import stat

import attrs

from symsim._fs.sysroot import Sysroot


@attrs.frozen
class Attributes:
    """Facts about unpacked files, by inode.

    A file in ``links`` is empty, and stands for a symbolic link: making one on Windows takes a
    privilege that few accounts have. ``private`` has the mode, owner and group of each file that
    not everyone may read.
    """

    set_id_modes: dict[int, int] = attrs.Factory(dict)
    with_capabilities: set[int] = attrs.Factory(set)
    private: dict[int, tuple[int, int, int]] = attrs.Factory(dict)
    links: dict[int, str] = attrs.Factory(dict)

    def forget(self, inode: int) -> None:
        """Drop the facts of a deleted file, whose number a new one has got."""
        self.set_id_modes.pop(inode, None)
        self.with_capabilities.discard(inode)
        self.private.pop(inode, None)
        self.links.pop(inode, None)


class UnpackedRoot(Sysroot):
    """The files below a folder, as the image describes them."""

    def __init__(self, folder: str, attributes: Attributes) -> None:
        super().__init__(folder)
        self.attributes = attributes

    def stat(self, path: str) -> os.stat_result:
        info = super().stat(path)
        mode = self.attributes.set_id_modes.get(info.st_ino)
        if mode is None or not stat.S_ISREG(info.st_mode):
            return info
        times = {name: getattr(info, name) for name in ("st_mtime_ns", "st_ctime_ns")}
        return os.stat_result((stat.S_IFREG | mode, *info[1:]), times)

    def has_capabilities(self, path: str) -> bool:
        return self.is_file(path) and self.stat(path).st_ino in self.attributes.with_capabilities

    def link_target(self, host_path: str, info: os.stat_result) -> str | None:
        if stat.S_ISREG(info.st_mode):
            return self.attributes.links.get(info.st_ino)
        return super().link_target(host_path, info)
