"""Chooses among the entries of ld.so.cache, as search_cache in dl-cache.c does."""

from __future__ import annotations

from symsim._formats.ld_cache import LdCache, parse_ld_cache
from symsim._fs.cache import cache_by_contents
from symsim._fs.files import FileSystem
from symsim._loaders.elf.platforms import EF_ARM_ABI_FLOAT_HARD
from symsim._loaders.glibc.hwcaps import Capabilities
from symsim._model.elf import ElfBinary

_GENERIC_FLAGS = (0x3, 0x1)
_FLAGS = {
    "sparc64": (0x103,),
    "x86_64": (0x303,),
    "s390x": (0x403,),
    "ppc64": (0x503,),
    "mips64": (0x703, 0xE03),
    "x32": (0x803,),
    "aarch64": (0xA03,),
    "riscv32": (0x1003, 0xF03),
    "riscv64": (0x1003, 0xF03),
    "loongarch64": (0x1203, 0x1103),
}


@cache_by_contents(8)
def read_cache(files: FileSystem, path: str, byte_order: str) -> LdCache:
    """Return the cache, or raise ``FileError``."""
    return parse_ld_cache(files.read_bytes(path), byte_order, path)


def cache_flags(program: ElfBinary) -> tuple[int, ...]:
    """Return the flags that mark the entries of a program's ABI."""
    if program.machine == "arm":
        return 0x903 if program.machine_flags & EF_ARM_ABI_FLOAT_HARD else 0xB03, 0x3
    return _FLAGS.get(program.machine, _GENERIC_FLAGS)


def cached_paths(cache: LdCache, name: str, program: ElfBinary, cpu: Capabilities) -> list[str]:
    """Return the entries that suit the process, best first. The loader tries only the first."""
    flags = cache_flags(program)
    entries = [entry for entry in cache.find(name) if entry.flags in flags and entry.path]
    entries = [e for e in entries if cpu.isa_level is None or e.isa_level <= cpu.isa_level]
    by_level = [e.path for level in cpu.levels for e in entries if e.subfolder == level]
    plain = [
        e.path for e in entries if e.subfolder is None and not e.legacy_mask & ~cpu.legacy_mask
    ]
    return by_level + plain
