"""Guesses what an extension module imports when it starts, from the names in its constant data.

Cython and pybind11 modules import each other from C. The calls cannot be read, but their arguments
are plain strings.
"""

from __future__ import annotations

import re

from symsim._formats.strings import read_constants
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError

MAX_SCANNED = 1 << 20
MAX_NAMES = 2_000
# Modules of the standard library that lead to native code, and whose names are no common words.
PLAIN_NAMES = ("cmath", "datetime", "hashlib", "secrets", "zoneinfo")

_NAME = re.compile(rb"\0(_?[a-z]\w{1,40}+(?>(?:\.\w{1,60}+){0,8}))(?=\0)")


def modules_named_in(files: FileSystem, path: str) -> list[str]:
    """Return the strings of a library that could be names of modules."""
    try:
        data = b"\0" + read_constants(files, path, MAX_SCANNED)
    except FileError:
        return []
    names = map(bytes.decode, dict.fromkeys(_NAME.findall(data)))
    return [n for n in names if "." in n or n[0] == "_" or n in PLAIN_NAMES][:MAX_NAMES]
