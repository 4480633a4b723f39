"""The made-up folders in which packages are laid out, and how to name their files to the user."""

from __future__ import annotations

import re

from symsim._fs.files import FileSystem
from symsim._model.paths import normalize

WHEELS = "/(wheels)"  # the prefix in which wheels are installed
PACKAGES = "/(packages)"  # the same for conda and Debian packages
STUBS = "/(stubs)"


def is_stub(path: str) -> bool:
    """Tell a path in a folder of stubs, whether or not a stub lies there."""
    return path.startswith(STUBS)


def origin_of(files: FileSystem, path: str, prefix: str) -> str:
    """Return a file or folder below a prefix as part of its archive. Other paths stay the same."""
    if not path.startswith(prefix):
        return path
    path = normalize(path)
    if (origin := files.source(path)) != path:
        return origin
    inner = path.partition("/site-packages/")[2]
    member = next(files.walk(path), None) if inner else None
    if member and (origin := files.source(member)) != member:
        return origin[: len(path) - len(member)]
    return re.sub(r"^.*?(?=site-packages)", "", path).replace(prefix, "PREFIX")


def with_origins(files: FileSystem, text: str, prefix: str) -> str:
    """Return a text with each path below a prefix as its archive's file name and its member."""

    def shorten(match: re.Match[str]) -> str:
        origin = origin_of(files, match[0], prefix)
        return re.sub(r"^.*?[/\\]([^/\\]+\.(?:whl|conda|deb|tar\.bz2)\b)", r"\1", origin)

    return re.sub(re.escape(prefix) + r"[^\s,;:'\")]*", shorten, text)


def shown_path(files: FileSystem, path: str) -> str:
    """Return any path as the user knows it."""
    if is_stub(path):
        return f"a stub for {path.rpartition('/')[2]}"
    return origin_of(files, origin_of(files, path, WHEELS), PACKAGES)


def shown_text(files: FileSystem, text: str) -> str:
    """Return a text with all its paths as the user knows them."""
    text = re.sub(re.escape(STUBS) + r"[^/]*/", "", text)
    return with_origins(files, with_origins(files, text, WHEELS), PACKAGES)
