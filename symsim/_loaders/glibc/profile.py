"""What is built into one ld.so, learnt by reading the file and never by running it.

Distributions backport changes, so where a behaviour leaves a message in the file, the message
decides. Otherwise the version does, by the release in which upstream changed.
"""

from __future__ import annotations

import functools
import re

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.files import FileSystem, Stamp
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.paths import base_name, folder_of, join

GlibcVersion = tuple[int, int]

_ASSUMED_VERSION = (2, 36)
_MAX_LOADER_SIZE = 16 << 20
_BANNER = re.compile(rb"ld\.so \(([^)\0]{0,100})\) \w+ release version (\d{1,3})\.(\d{1,3})")
_FOLDER = re.compile(rb"/[\w./+-]*lib[\w./+-]*/\Z")


@attrs.frozen(kw_only=True)
class Profile:
    """One loader's version, built-in paths and behaviours."""

    version: GlibcVersion
    default_folders: tuple[str, ...]
    lib_token: str
    cache_path: str
    preload_path: str
    has_glibc_hwcaps: bool
    checks_isa_level: bool
    refuses_pie: bool
    checks_segment_alignment: bool
    checks_file_size: bool
    sorts_depth_first: bool
    has_tls_tunables: bool
    checks_indirect_access: bool
    supports_relr: bool
    requires_relr_marker: bool
    stops_at_named_file: bool
    asserts_on_missing_version_table: bool
    skips_foreign_byte_order: bool
    assumptions: tuple[str, ...]


def read_profile(
    files: FileSystem, interpreter: ElfBinary | None, program: ElfBinary, forced: str | None
) -> Profile:
    """Return the profile of a loader, or the usual one if it is missing."""
    if interpreter is None:
        return _make_profile(b"", None, None, program.bits, forced)
    return _read_profile(files, interpreter.path, files.stamp(interpreter.path), forced)


@functools.lru_cache(maxsize=16)
def _read_profile(files: FileSystem, path: str, _stamp: Stamp, forced: str | None) -> Profile:
    data = files.read_head(path, _MAX_LOADER_SIZE)
    banner = _BANNER.search(data)
    version = (int(banner[2]), int(banner[3])) if banner else _infer_version(files, path)
    return _make_profile(data, path, version, read_binary(files, path).bits, forced)


def _make_profile(
    data: bytes, path: str | None, read: GlibcVersion | None, bits: int, forced: str | None
) -> Profile:
    assumptions = []
    version = (_parse_version(forced) if forced else read) or _ASSUMED_VERSION
    if path and not (read or forced):
        assumptions.append(f"{path} shows no glibc version, and behaves as that of glibc 2.36")
    strings = data.split(b"\0")
    folders = _default_folders(strings)
    if not folders:
        folders = (*(("/lib64", "/usr/lib64") if bits == 64 else ()), "/lib", "/usr/lib")
        if path:
            assumptions.append(
                f"{path} shows no default folders, and searches {', '.join(folders)}"
            )

    def has(message: bytes, since: GlibcVersion = (0, 0), until: GlibcVersion = (99, 0)) -> bool:
        return message in data if read and not forced else since <= version < until

    banner = _BANNER.search(data)
    return Profile(
        version=version,
        default_folders=folders,
        lib_token=_lib_token(strings, folders[0]),
        cache_path=_built_in_path(strings, "ld.so.cache"),
        preload_path=_built_in_path(strings, "ld.so.preload", "ld-nix.so.preload"),
        has_glibc_hwcaps=has(b"glibc-hwcaps", since=(2, 33)),
        checks_isa_level=has(b"ISA level is lower", since=(2, 33)),
        refuses_pie=has(b"load position-independent executable", since=(2, 30)),
        checks_segment_alignment=has(b"offset not properly aligned", until=(2, 35)),
        # Red Hat's builds of 2.17 and 2.28 do; the version alone never says so.
        checks_file_size=b"load command past end of file" in data and not forced,
        sorts_depth_first=has(b"glibc.rtld.dynamic_sort", since=(2, 35)),
        has_tls_tunables=has(b"glibc.rtld.optional_static_tls", since=(2, 32)),
        checks_indirect_access=has(b"INDIRECT_EXTERN_ACCESS", since=(2, 35)),
        supports_relr=version >= (2, 36) or has(b"GLIBC_ABI_DT_RELR", since=(2, 36)),
        requires_relr_marker=has(b"DT_RELR without", since=(2, 36)),
        stops_at_named_file=has(b"with link time reference", until=(2, 30)),
        asserts_on_missing_version_table=has(b"version->filename == NULL", until=(2, 41)),
        skips_foreign_byte_order=bool(banner and re.search(rb"Debian|Ubuntu", banner[1])),
        assumptions=tuple(assumptions),
    )


def _parse_version(text: str) -> GlibcVersion | None:
    match = re.search(r"(?:^|ld-|GLIBC_)(2)\.(\d{1,3})", text)
    return (int(match[1]), int(match[2])) if match else None


def _infer_version(files: FileSystem, path: str) -> GlibcVersion | None:
    """Before 2.33 there is no banner, but the file is ld-2.N.so, or lies beside its libc."""
    path = files.real_path(path)
    if version := _parse_version(base_name(path)):
        return version
    try:
        libc = read_binary(files, join(folder_of(path), "libc.so.6"))
    except FileError:
        return None
    nodes = libc.version_definitions if isinstance(libc, ElfBinary) else ()
    return max(filter(None, map(_parse_version, nodes)), default=None)


def _default_folders(strings: list[bytes]) -> tuple[str, ...]:
    """Find system_dirs of dl-load.c: the longest run of strings like ``/lib64/``."""
    best: list[bytes] = []
    run: list[bytes] = []
    for string in strings:
        # The first of the run may follow other data with no NUL between.
        match = _FOLDER.search(string[-300:]) if string.endswith(b"/") else None
        run = [*run, match[0]] if match else []
        if len(set(run)) > len(set(best)):
            best = run
    return tuple(dict.fromkeys(folder.decode().rstrip("/") for folder in best))


def _lib_token(strings: list[bytes], first_folder: str) -> str:
    """Find $LIB: the longest tail of the first default folder that the file holds by itself."""
    parts = first_folder.strip("/").split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    usual = next((tail for tail in tails if tail.startswith("lib")), tails[-1])
    return next((tail for tail in tails if tail.encode() in strings), usual)


def _built_in_path(strings: list[bytes], name: str, *renamed: str) -> str:
    """Find a path by its file's name, or by what a distribution such as NixOS has renamed it to."""
    ending = tuple(f"/{each}".encode() for each in (name, *renamed))
    for string in strings:
        if string.endswith(ending) and re.fullmatch(rb"/[\w./+-]{1,300}", string):
            return string.decode()
    return f"/etc/{name}"
