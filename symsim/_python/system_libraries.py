"""What ``ctypes.util.find_library`` would answer, without the programs that it runs."""

from __future__ import annotations

import re

from symsim._formats.binaries import read_binary
from symsim._formats.ld_cache import LdCache
from symsim._loaders.glibc.cache import cache_flags, read_cache
from symsim._loaders.simulation import Simulation
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.paths import base_name
from symsim._python.interpreter import Interpreter

_FOLDERS = ("/usr/local/lib", "/usr/lib", "/lib")


def find_library(simulation: Simulation, python: Interpreter, name: str) -> str | None:
    """Return the SONAME of ``libNAME``: from ld.so.cache, or else from where ld would find it."""
    files, program = simulation.files, simulation.program.binary
    pattern = re.compile(rf"lib{re.escape(name)}\.so(?:\.\d+)*")
    own = files.join(python.base_prefix, "lib", f"lib{name}.so")
    if files.is_folder(files.join(python.base_prefix, "conda-meta")) and files.is_file(own):
        return own  # conda's Python is patched to look here first
    assert isinstance(program, ElfBinary)
    try:
        cache = read_cache(files, "/etc/ld.so.cache", program)
    except FileError:
        cache = LdCache(entries={})
    # ctypes takes the first line of "ldconfig -p" that is for its own ABI.
    flags = cache_flags(program)
    for key, entries in cache.entries.items():
        if key.startswith(f"lib{name}.") and (own_abi := [e for e in entries if e.flags in flags]):
            return base_name(own_abi[0].path)
    for folder in (*simulation.system.env.get("LD_LIBRARY_PATH", "").split(":"), *_FOLDERS):
        for entry in filter(pattern.fullmatch, files.list_folder(folder)):
            try:
                return read_binary(files, files.join(folder, entry)).soname or entry
            except FileError:
                continue
    return None
