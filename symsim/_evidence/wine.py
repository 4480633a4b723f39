"""A Windows program that ran under Wine, whose Windows is a prefix on this machine."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from symsim._evidence.logs import Failure
from symsim._fs.files import FileSystem
from symsim._fs.system import System, vary
from symsim._model.library_names import is_windows_name
from symsim._model.paths import base_name

_LOG_LINE = re.compile(r"^(?:wine: |[0-9a-f]{4}:(?:err|fixme|warn):)", re.M)


def program_under_wine(words: Sequence[str]) -> str | None:
    """Return the program of a command such as ``wine app.exe``."""
    is_wine = base_name(words[0]) in ("wine", "wine64")
    return next((word for word in words[1:2] if is_wine and is_windows_name(word)), None)


def is_from_wine(system: System, text: str, failures: Sequence[Failure]) -> bool:
    """Tell Wine's own log, or a failure of Windows in a shell that is set up for Wine."""
    if system.root is not None or os.name == "nt":
        return False
    messages = (each.message for each in failures)
    is_windows = any(
        each.asks == "start"
        or each.is_of_windows
        or any(map(is_windows_name, (*each.names, each.program or "")))
        for each in messages
    )
    return is_windows and ("WINEPREFIX" in system.env or bool(_LOG_LINE.search(text)))


def wine_system(system: System) -> System | None:
    """Return the Windows that Wine would give a program; None if there is no prefix."""
    env = system.env
    files = _Prefix(env.get("WINEPREFIX") or os.path.join(env.get("HOME", "/"), ".wine"))
    if files.drive("c") is None:
        return None
    return vary(system, env={"PATH": env.get("WINEPATH", "")}, files=files)


class _Prefix(FileSystem):
    """This machine's files, with the drives of a Wine prefix."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def drive(self, letter: str) -> str | None:
        path = os.path.join(self.folder, "dosdevices", f"{letter.lower()}:")
        return os.path.realpath(path) if os.path.isdir(path) else None
