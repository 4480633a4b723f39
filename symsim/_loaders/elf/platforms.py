"""Where each architecture keeps its loader, for a file that does not name one."""

from __future__ import annotations

from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary

EF_ARM_ABI_FLOAT_SOFT, EF_ARM_ABI_FLOAT_HARD = 0x200, 0x400

_ANDROID = ("liblog.so", "libc++_shared.so", "libdl.so", "libandroid.so")
_GLIBC = {
    "x86_64": ("/lib64/ld-linux-x86-64.so.2",),
    "x32": ("/libx32/ld-linux-x32.so.2",),
    "x86": ("/lib/ld-linux.so.2",),
    "aarch64": ("/lib/ld-linux-aarch64.so.1", "/lib/ld-linux-aarch64_be.so.1"),
    "arm": ("/lib/ld-linux-armhf.so.3", "/lib/ld-linux.so.3"),
    "ppc": ("/lib/ld.so.1",),
    "ppc64": ("/lib64/ld64.so.2", "/lib64/ld64.so.1"),
    "s390": ("/lib/ld.so.1",),
    "s390x": ("/lib/ld64.so.1",),
    "mips": ("/lib/ld.so.1",),
    "mips64": ("/lib64/ld.so.1",),
    "riscv32": ("/lib/ld-linux-riscv32-ilp32d.so.1",),
    "riscv64": ("/lib/ld-linux-riscv64-lp64d.so.1",),
    "loongarch64": ("/lib64/ld-linux-loongarch-lp64d.so.1",),
    "sparc": ("/lib/ld-linux.so.2",),
    "sparc64": ("/lib64/ld-linux.so.2",),
}
_MUSL_SPELLINGS = {
    ("x86", "little"): "i386",
    ("aarch64", "big"): "aarch64_be",
    ("ppc", "big"): "powerpc",
    ("ppc64", "big"): "powerpc64",
    ("ppc64", "little"): "powerpc64le",
    ("mips", "little"): "mipsel",
    ("mips64", "little"): "mips64el",
}


def glibc_interpreters(binary: ElfBinary) -> tuple[str, ...]:
    """Return the paths that glibc's loader has on a file's architecture."""
    return _GLIBC.get(binary.machine, ())


def musl_architecture(binary: ElfBinary) -> str:
    """Return musl's name for a file's architecture."""
    if binary.machine == "arm" and binary.machine_flags & EF_ARM_ABI_FLOAT_HARD:
        return "armhf"
    return _MUSL_SPELLINGS.get((binary.machine, binary.byte_order), binary.machine)


def musl_interpreter(binary: ElfBinary) -> str:
    """Return the path of musl's loader on a file's architecture."""
    return f"/lib/ld-musl-{musl_architecture(binary)}.so.1"


def describe_platform(binary: ElfBinary) -> str:
    """Return words such as "aarch64" or "big-endian ppc64"."""
    return binary.machine if binary.byte_order == "little" else f"big-endian {binary.machine}"


def c_library_of(binary: Binary) -> str:
    """Return ``glibc``, ``musl`` or ``Android``, or nothing if a file does not show which."""
    names = (*binary.needed, binary.interpreter or "")
    if any(name in _ANDROID or name.startswith("/system/") for name in names):
        return "Android"
    if any("musl" in name or name == "libc.so" for name in names):
        return "musl"
    return "glibc" if "libc.so.6" in (*names, binary.soname) else ""
