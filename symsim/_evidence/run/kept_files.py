"""Copies the libraries that a command unpacks or mounts, as they may be gone when it has ended.

Holding the files themselves open would be noticed: it keeps a mount busy, and on NFS a folder too.
So a file is copied and closed while the process that loads it waits. The copies have no names, so
that a command which empties the temporary folder cannot touch them.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import sys
import tempfile
import time
from collections import deque
from pathlib import Path
from typing import BinaryIO

from symsim._fs import scratch
from symsim._fs.files import FileSystem, Stamp
from symsim._fs.overlay import Overlay
from symsim._model.errors import FileError

MAX_FILES = 400
MAX_BYTES = 2 << 30
_MAX_BRIEF = 100
_SMALL = 4 << 20
_PATIENCE = 4  # seconds for one copy; after 5 the audit module stops waiting
_CLOCK_REALTIME_COARSE = 5  # Linux takes the times of files from this clock


class KeptFiles:
    """The copies of one run."""

    def __init__(self) -> None:
        self._files = FileSystem()
        self._since = time.time_ns()
        while (
            sys.platform == "linux" and time.clock_gettime_ns(_CLOCK_REALTIME_COARSE) < self._since
        ):
            time.sleep(0.001)
        self._old_mounts = _mount_points()
        self._stamps: dict[str, Stamp] = {}
        self._copies: dict[Stamp, BinaryIO] = {}
        self._is_on_new_mount: dict[str, bool] = {}  # by folder
        self._room = MAX_BYTES
        self._brief = deque[str](maxlen=_MAX_BRIEF)

    def consider(self, path: str, *, may_have_failed: bool = False) -> None:
        """Copy a file that is being loaded, if it has appeared since the command began.

        A program may also remove an older file that failed to load. Those are kept if small.
        """
        with contextlib.suppress(FileError, OSError):
            stamp = _, _, size, _, changed = self._files.stamp(path)
            is_new = changed >= self._since or self._is_mounted_since(os.path.dirname(path))
            if not (is_new or (may_have_failed and size <= _SMALL)):
                return
            if stamp not in self._copies:
                if size > self._room or len(self._copies) >= MAX_FILES:
                    return
                self._room -= size
                self._copies[stamp] = copy = tempfile.TemporaryFile()  # noqa: SIM115
                self._fill(copy, path)
            self._stamps[path] = stamp

    def keep_briefly(self, path: str) -> None:
        """Copy a temporary file. A build makes thousands, so only the latest are kept."""
        stamp = self._stamps.pop(self._brief[0], None) if len(self._brief) == _MAX_BRIEF else None
        if stamp and (copy := self._copies.pop(stamp, None)):
            copy.close()
            self._room += stamp[2]
        self._brief.append(path)
        self.consider(path)

    def restored(self) -> FileSystem:
        """Return this machine's files, with those that have vanished back in their places."""
        gone = {path: s for path, s in self._stamps.items() if not self._files.exists(path)}
        folder = Path(scratch.make_folder()) if gone else Path()
        saved: dict[Stamp, str] = {}
        for stamp, copy in self._copies.items():
            with copy, contextlib.suppress(OSError):
                if stamp in gone.values() and copy.seek(0, os.SEEK_END) == stamp[2]:
                    copy.seek(0)
                    with (folder / str(len(saved))).open("wb") as target:
                        shutil.copyfileobj(copy, target)
                    saved[stamp] = str(folder / str(len(saved)))
        added = {path: saved[stamp] for path, stamp in gone.items() if stamp in saved}
        return Overlay(self._files).place(self._files, added) if added else self._files

    def _fill(self, copy: BinaryIO, path: str) -> None:
        """Copy as much as there is time for. A copy that is too short is never restored."""
        deadline = time.monotonic() + _PATIENCE
        with self._files.open(path) as source:
            while time.monotonic() < deadline and (block := source.read(1 << 20)):
                copy.write(block)

    def _is_mounted_since(self, folder: str) -> bool:
        if folder not in self._is_on_new_mount:
            real, mounts = Path(folder).resolve(), _mount_points() - self._old_mounts
            self._is_on_new_mount[folder] = any(map(real.is_relative_to, mounts))
        return self._is_on_new_mount[folder]


def _mount_points() -> set[str]:
    with contextlib.suppress(OSError):
        points = (
            line.split()[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines()
        )
        return {
            os.fsdecode(re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), p)) for p in points
        }
    return set()
