r"""The syntax of simulated paths, which is the same on any host.

A path's own start says how to read it. One that starts with a drive or with ``\\`` is a Windows
path: either slash separates its parts, letter case is ignored, and results are spelled with
backslashes. Any other follows POSIX. One process can hold both kinds: on a Windows host, its own
files are ``C:\...``, and those inside a root, an image or a staged wheel are ``/...``.

Nothing here reads a file. ``_fs.disk`` finds the file that a Windows program means by a path.
"""

from __future__ import annotations

import ntpath
import posixpath
import re
from collections.abc import Container, Iterator

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[/\\]|\\\\")
_SITE = re.compile(r"[/\\](?:site|dist)-packages(?=[/\\]|$)")


def is_windows_path(path: str) -> bool:
    """Tell whether a path starts with a drive or a network share."""
    return _WINDOWS_ROOT.match(path) is not None


def is_absolute(path: str) -> bool:
    """Tell whether a path of either platform starts at a root."""
    return path.startswith(("/", "\\")) or is_windows_path(path)


def has_folder(name: str) -> bool:
    """Tell a path of either platform from a bare file name."""
    return "/" in name or "\\" in name


def base_name(path: str) -> str:
    """Return the last part of a path. In a relative one, either slash is a separator."""
    name = path.rpartition("/")[2]
    return name if path[:1] == "/" else name.rpartition("\\")[2]


def folder_of(path: str) -> str:
    """Return a path without its last part. A root is its own folder."""
    if is_windows_path(path):
        return ntpath.dirname(path)
    folder = path.removesuffix(base_name(path))
    return folder if len(folder) == 1 else folder[:-1]


def ancestors(path: str) -> Iterator[str]:
    """Yield the folders above a path, nearest first."""
    while (parent := folder_of(path)) not in (path, ""):
        yield parent
        path = parent


def join(folder: str, *names: str) -> str:
    """Append names to a folder. ``..`` stays, as it applies after the symbolic links before it."""
    if not is_windows_path(folder) or any(name[:1] == "/" for name in names):
        return posixpath.join(folder, *names)
    return ntpath.join(folder, *names).replace("/", "\\")


def normalize(path: str) -> str:
    """Remove ``.``, ``..`` and doubled separators, with no regard to symbolic links."""
    return ntpath.normpath(path) if is_windows_path(path) else posixpath.normpath(path)


def with_slashes(path: str) -> str:
    """Return a path with ``/`` as its separator, for matching against a pattern."""
    return path.replace("\\", "/") if is_windows_path(path) else path


def below(path: str, folder: str) -> str | None:
    """Return the part of a path below a folder, with ``/``; None if it is not inside it."""
    inner, start = with_slashes(path), with_slashes(folder).rstrip("/") + "/"
    head = inner[: len(start)]
    is_inside = head == start or (is_windows_path(folder) and head.lower() == start.lower())
    return inner[len(start) :] if is_inside else None


def innermost(path: str, holders: Container[str]) -> str | None:
    """Return the nearest of some folders or archives that is a path, or holds it."""
    return next((each for each in (path, *ancestors(path)) if each in holders), None)


def relative_path(path: str, folder: str) -> str:
    """Return the way from an absolute folder to an absolute path, with ``/`` and any ``..``."""
    path = normalize(path)
    for steps, top in enumerate((folder := normalize(folder), *ancestors(folder))):
        if (rest := below(path + "/", top)) is not None:
            return ("../" * steps + rest).rstrip("/") or "."
    return path  # it is on another drive


def enclosing_sites(path: str) -> list[str]:
    """Return the site-packages folders that hold a path, or are it, the outermost first."""
    return [path[: match.end()] for match in _SITE.finditer(path)]


def app_around(path: str) -> str | None:
    """Return the outermost macOS application that a file is part of."""
    before, mark, _ = path.partition(".app/Contents/")
    return f"{before}.app" if mark else None
