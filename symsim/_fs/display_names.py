"""The made-up folders in which packages are laid out, and what to call their files for the user."""

from __future__ import annotations

import re

from symsim._fs.files import FileSystem
from symsim._model.paths import normalize

WHEELS = "/(wheels)"  # the prefix in which wheels are installed
PACKAGES = "/(packages)"  # the same for conda, Debian and npm packages
STUBS = "/(stubs)"
UNKNOWN_SOURCE = "(source).c"  # stands in for code that a linker's complaints do not name
_STAGED = (WHEELS, PACKAGES)
_IN_TEXT = re.compile(rf"(?:{'|'.join(map(re.escape, _STAGED))})[^\s,;:'\")]*")
_UP_TO_ARCHIVE = re.compile(r"^.*?[/\\](?=[^/\\]+\.(?:whl|conda|deb|tgz|tar\.bz2)\b)")


def is_stub(path: str) -> bool:
    """Tell a path in a folder of stubs, whether or not a stub lies there."""
    return path.startswith(STUBS)


def is_staged(path: str) -> bool:
    """Tell a path in one of the prefixes that packages are installed in."""
    return path.startswith(_STAGED)


def shown_path(files: FileSystem, path: str) -> str:
    """Return a file or folder as the user knows it: a staged one as part of its archive."""
    if is_stub(path):
        return f"a stub for {path.rpartition('/')[2]}"
    if not is_staged(path):
        return path
    path = normalize(path)
    if (origin := files.source(path)) != path:
        return origin
    inner = path.partition("/site-packages/")[2]
    member = next(files.walk(path), None) if inner else None
    if member and (origin := files.source(member)) != member:
        return origin[: len(path) - len(member)]
    return re.sub(r"^/\(\w+\)", "PREFIX", re.sub(r"^.*?(?=site-packages)", "", path))


def plain_path(files: FileSystem, path: str) -> str:
    """Return a file as the user knows it, with no ``..``. It keeps the name it was found by."""
    if ".." in path and files.real_path(normalize(path)) != files.real_path(path):
        path = files.real_path(path)  # the ".." came after a symbolic link
    return shown_path(files, normalize(path))


def shown_text(files: FileSystem, text: str) -> str:
    """Return a text with each staged path as its archive's file name and its member."""
    text = re.sub(re.escape(STUBS) + r"[^/]*/", "", text)
    return _IN_TEXT.sub(lambda match: _UP_TO_ARCHIVE.sub("", shown_path(files, match[0])), text)
