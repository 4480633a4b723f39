"""Reads a program or library of either format, and caches it until the file changes."""

from __future__ import annotations

import re
import threading
from collections import OrderedDict
from typing import Literal

import attrs

from symsim._fs.files import FileSystem, Stamp
from symsim._model.binary import Binary
from symsim._model.errors import FileError, FileErrorKind
from symsim._model.symbols import SymbolTable

_CACHED_SYMBOLS = 1_000_000
_SYMBOLS_PER_FILE = 100  # the memory that a file's other facts take, counted in symbols
_OTHER_FORMATS: dict[FileErrorKind, tuple[str, tuple[bytes, ...]]] = {
    "script": ("a script", (b"#!",)),
    "archive": ("a static archive", (b"!<arch>\n", b"!<thin>\n")),
    "lfs-pointer": ("a Git LFS pointer", (b"version https://git-lfs",)),
    "linker-script": (
        "a linker script",
        (b"/* GNU ld script", b"INPUT", b"GROUP", b"OUTPUT_FORMAT"),
    ),
    "mach-o": ("a macOS binary", (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")),
    "zip": ("a zip archive", (b"PK\x03\x04",)),
}
_LEADING_COMMENTS = re.compile(rb"(?s)\A(?:\s|/\*.*?\*/)*")

_lock = threading.Lock()
_cache: OrderedDict[Stamp, Binary] = OrderedDict()
_cached_weight = 0


def sniff_format(head: bytes) -> Literal["elf", "pe"] | None:
    """Tell a file's format from its first four bytes."""
    if head.startswith(b"\x7fELF"):
        return "elf"
    return "pe" if head.startswith(b"MZ") else None


def read_binary(files: FileSystem, path: str) -> Binary:
    """Return the facts of an ELF or PE file, or raise ``FileError``."""
    stamp = files.stamp(path)
    with _lock:
        binary = _cache.get(stamp)
        if binary is not None:
            _cache.move_to_end(stamp)
    if binary is None:
        binary = _parse(files, path)
        _remember(stamp, binary)
    return binary if binary.path == path else attrs.evolve(binary, path=path)


def read_static_symbols(files: FileSystem, path: str) -> SymbolTable:
    """Return what a file defines by its unstripped symbol table, hidden definitions included."""
    if sniff_format(files.read_head(path, 4)) == "elf":
        from symsim._formats.elf.symtab import read_static_symbols as read_elf_symbols

        return read_elf_symbols(files, path)
    from symsim._formats.pe.symtab import read_static_symbols as read_pe_symbols

    return read_pe_symbols(files, path)


def _parse(files: FileSystem, path: str) -> Binary:
    head = files.read_head(path, 256)
    kind = sniff_format(head)
    if kind is None:
        raise wrong_format_error(path, head)
    with files.open(path) as stream:
        if kind == "elf":
            from symsim._formats.elf.reader import read_elf

            return read_elf(stream, path)
        from symsim._formats.pe.reader import read_pe

        return read_pe(stream, path)


def wrong_format_error(path: str, head: bytes, wanted: str = "an ELF or PE file") -> FileError:
    """Return the error for a file that is not ``wanted``, saying what its first bytes show."""
    if not head:
        return FileError(path, "the file is empty", "empty")
    if b"\x7fELF".startswith(head):
        return FileError(path, f"truncated: only {len(head)} bytes long", "truncated")
    statement = _LEADING_COMMENTS.sub(b"", head)
    for kind, (what, prefixes) in _OTHER_FORMATS.items():
        if head.startswith(prefixes) or (
            kind == "linker-script" and statement.startswith(prefixes)
        ):
            return FileError(path, f"not {wanted}: it is {what}", kind)
    return FileError(path, f"not {wanted}", "unknown-format")


def _weight(binary: Binary) -> int:
    return len(binary.exports) + len(binary.imports) + _SYMBOLS_PER_FILE


def _remember(stamp: Stamp, binary: Binary) -> None:
    global _cached_weight
    with _lock:
        if stamp not in _cache:
            _cache[stamp] = binary
            _cached_weight += _weight(binary)
        while _cached_weight > _CACHED_SYMBOLS and len(_cache) > 1:
            _cached_weight -= _weight(_cache.popitem(last=False)[1])
