"""Guesses what an extension module imports when it starts, from the names in its constant data.

Cython and pybind11 modules import each other from C. The calls cannot be read, but their arguments
are plain strings.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Set

from symsim._formats.strings import read_constants
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._packages.distributions import canonical_name
from symsim._packages.owners import find_distribution
from symsim._python.lost_files import lost_file

MAX_SCANNED = 1 << 20
MAX_NAMES = 2_000
# Modules of the standard library that lead to native code, and whose names are no common words.
PLAIN_NAMES = ("cmath", "datetime", "hashlib", "secrets", "zoneinfo")
# Modules with a C interface, which an extension imports as it starts, each with its project.
C_INTERFACES = {
    "numpy": "numpy",
    "_cffi_backend": "cffi",
    "pyarrow.lib": "pyarrow",
    "lxml.etree": "lxml",
    "mpi4py.MPI": "mpi4py",
}

_NAME = re.compile(rb"\0(_?[a-z]\w{1,40}+(?>(?:\.\w{1,60}+){0,8}))(?=\0)")


def modules_named_in(files: FileSystem, path: str) -> list[str]:
    """Return the strings of a library that could be names of modules."""
    try:
        data = b"\0" + read_constants(files, path, MAX_SCANNED)
    except FileError:
        return []
    names = map(bytes.decode, dict.fromkeys(_NAME.findall(data)))
    plain = (*PLAIN_NAMES, *C_INTERFACES)
    return [n for n in names if "." in n or n[0] == "_" or n in plain][:MAX_NAMES]


def needed_modules(
    files: FileSystem, path: str, names: Set[str], markers: Mapping[str, str]
) -> Iterator[str]:
    """Yield those of the names in an extension that its package's metadata shows to be imports.

    Such a name is the C interface of a project that the package requires, or an extension module of
    the package that is gone.
    """
    distribution = find_distribution(files, path)
    if distribution is None:
        return
    if interfaces := sorted(names & C_INTERFACES.keys()):
        from symsim._packages.requirements import applicable

        required = {canonical_name(r.name) for r in applicable(distribution.requirements, markers)}
        yield from (name for name in interfaces if C_INTERFACES[name] in required)
    for name in sorted(names & distribution.extension_modules):
        if lost_file(files, distribution, name):
            yield name
