"""Turns the paths of a command into paths on the simulated machine."""

from __future__ import annotations

from symsim._fs.disk import Disk
from symsim._fs.system import System, files_of
from symsim._model.paths import below, join


class Paths:
    """Locates files. For a command from Windows, either slash and any letter case will do."""

    def __init__(self, system: System, *, from_windows: bool = False) -> None:
        self.files, self.cwd, self.from_windows = files_of(system), system.cwd, from_windows
        self.system, self.disk = system, Disk(self.files)

    def locate(self, text: str, folder: str | None = None) -> str:
        """Return the absolute path that a text means, whether or not the file exists."""
        if self.from_windows:  # a command from another machine may name any drive
            return self.disk.locate(text, folder or self.cwd, other_drives="/")
        return self.files.tidy(join(folder or self.cwd, text))

    def shorten(self, path: str) -> str:
        """Return a path as the command could spell it."""
        return "." if path == self.cwd else below(path, self.cwd) or path
