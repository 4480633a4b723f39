"""What ``ctypes.util.find_library`` would answer, without the programs that it runs."""

from __future__ import annotations

import re

from symsim._formats.binaries import read_binary
from symsim._formats.ld_cache import LdCache
from symsim._loaders.dyld.system import is_in_shared_cache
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
    if simulation.is_macos:
        return _find_on_macos(simulation, python, name)
    pattern = re.compile(rf"lib{re.escape(name)}\.so(?:\.\d+)*")
    own = files.join(python.base_prefix, "lib", f"lib{name}.so")
    if files.is_folder(files.join(python.base_prefix, "conda-meta")) and files.is_file(own):
        return own  # conda's Python is patched to look here first
    assert isinstance(program, ElfBinary)
    try:
        cache = read_cache(files, "/etc/ld.so.cache", program.byte_order)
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


def _find_on_macos(simulation: Simulation, python: Interpreter, name: str) -> str | None:
    """ctypes has its own copy of dyld's old search. conda's also looks in its prefix."""
    env, files = simulation.system.env, simulation.files
    listed = (env.get(each, "") for each in ("DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"))
    folders = [*filter(None, ":".join(listed).split(":")), f"{python.base_prefix}/lib", *_FOLDERS]
    paths = [f"{folder}/{start}{name}.dylib" for start in ("lib", "") for folder in folders]
    paths.append(f"/System/Library/Frameworks/{name}.framework/{name}")
    return next(
        (p for p in paths if files.is_file(p) or is_in_shared_cache(p, is_named=False)), None
    )
