"""Reads the programs and libraries of some targets, with no process around them."""

from __future__ import annotations

from collections.abc import Iterable

import attrs

from symsim._formats.archive_kinds import is_archive, is_archive_name
from symsim._formats.archives import open_package
from symsim._formats.binaries import read_every_machine
from symsim._formats.bundles import TEMPORARY_FOLDER, as_unread, is_one_file, is_opaque
from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._model.library_names import is_wheel
from symsim._model.paths import ancestors, join, normalize
from symsim._plan.inventory import MAX_NESTING, take_inventory


@attrs.define
class Contents:
    """What has been read so far. Each archive is mounted in ``files`` under its own path.

    ``paths`` lead to the binaries, through links too.
    """

    files: Overlay
    binaries: list[Binary] = attrs.Factory(list)
    paths: list[str] = attrs.Factory(list)
    errors: list[FileError] = attrs.Factory(list)
    skipped: list[Skipped] = attrs.Factory(list)

    def add(self, path: str, depth: int = 0) -> None:
        """Read a file, a folder or an archive, or raise ``FileError``."""
        if not self.files.is_folder(path):
            if not is_collection(self.files, path):
                self._add_binary(path, depth)
                return
            archive = open_package(self.files, path).archive
            self.files.mount_archive(archive, path := normalize(path))
            depth += 1
        found = take_inventory(self.files, path)
        self.errors += found.errors
        self.skipped += found.skipped
        self._add_each((*found.unix, *found.pe), depth)
        self.paths += found.real_paths
        if depth <= MAX_NESTING and not is_wheel(path):  # an installer opens nothing in a wheel
            archives, unopened = found.sort_archives(self.files, path)
            self._add_each((*found.wheels, *archives), depth)
            self.skipped += unopened

    def _add_binary(self, path: str, depth: int) -> None:
        self.binaries += read_every_machine(self.files, path)
        binary = self.binaries[-1]
        self.paths.append(path)
        if binary.kind == "program" and is_opaque(self.files, binary):
            self.skipped.append(as_unread(path))
        if binary.kind == "program" and depth <= MAX_NESTING and is_one_file(self.files, path):
            # Only the folder inside is mounted, so that its own path stays a program's.
            archive, inside = open_package(self.files, path).archive, join(path, TEMPORARY_FOLDER)
            self.files.mount_archive(archive, normalize(path), only=normalize(inside))
            self.add(normalize(inside), depth + 1)

    def _add_each(self, paths: Iterable[str], depth: int) -> None:
        for path in paths:
            try:
                self.add(path, depth)
            except FileError as error:
                self.errors.append(error)


def is_collection(files: Overlay, path: str) -> bool:
    """Tell a folder, a wheel or an archive from a single file."""
    return files.is_folder(path) or is_wheel(path) or is_archive(files, path)


def archive_around(files: FileSystem, path: str) -> str | None:
    """Return the wheel or archive in a path such as ``ARCHIVE/MEMBER``."""
    named = (each for each in ancestors(path) if is_wheel(each) or is_archive_name(each))
    return next(filter(files.is_file, named), None)


def mount_around(files: Overlay, path: str) -> None:
    """Make ``ARCHIVE/MEMBER`` readable, or raise ``FileError``."""
    if archive := archive_around(files, path):
        files.mount_archive(open_package(files, archive).archive, archive)
