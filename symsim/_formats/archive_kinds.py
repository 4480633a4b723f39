"""Tells the archives that releases come in, without importing all that it takes to read them."""

from __future__ import annotations

import re

from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.library_names import is_library_name, is_wheel, is_windows_name

ZIP_MAGIC, DEB_MAGIC = (b"PK\x03\x04", b"PK\x05\x06"), b"!<arch>\ndebian-binary"
OLE_MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_NAME = re.compile(
    r"(?i)\.(?:zip|nupkg|conda|deb|msi|tar(?:\.(?:gz|bz2|xz|zst))?|t(?:gz|bz2|xz|zst))$"
)


def is_archive_name(path: str) -> bool:
    """Tell whether a file is named like a zip or tar archive, or a package that is no wheel."""
    return _NAME.search(path[-16:]) is not None


def is_archive(files: FileSystem, path: str) -> bool:
    """Tell an archive by its name, or by its contents if it is named like nothing else."""
    if is_archive_name(path) or is_wheel(path) or is_library_name(path) or is_windows_name(path):
        return is_archive_name(path) and not files.is_folder(path)
    try:
        head = files.read_head(path, 262)
    except FileError:
        return False
    return head.startswith((*ZIP_MAGIC, DEB_MAGIC)) or head[257:] == b"ustar"
