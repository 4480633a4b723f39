"""Reads a program or library of any format, and caches it until the file changes."""

from __future__ import annotations

import re
import threading
from collections import OrderedDict

import attrs

from symsim._fs.files import FileSystem, Stamp
from symsim._model.binary import Binary, Format
from symsim._model.errors import FileError, FileErrorKind
from symsim._model.macho import MachOBinary
from symsim._model.symbols import SymbolTable, table_of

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
    "mach-o": ("a macOS binary", (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe")),
    "zip": ("a zip archive", (b"PK\x03\x04",)),
}
# A Java class starts as a universal file does, but has its version, from 45, for the count.
_MACH_O = re.compile(rb"\xcf\xfa\xed\xfe|\xca\xfe\xba[\xbe\xbf]\0\0\0[\x01-\x14]")
_LEADING_COMMENTS = re.compile(rb"(?s)\A(?:\s|/\*.*?\*/)*")

_lock = threading.Lock()
_cache: OrderedDict[tuple[Stamp, str | None], Binary] = OrderedDict()
_cached_weight = 0


def format_of(files: FileSystem, path: str) -> Format | None:
    """Tell a file's format from its first bytes, or raise ``FileError``."""
    return sniff_format(files.read_head(path, 8))


def sniff_format(head: bytes) -> Format | None:
    """Tell a format from the first eight bytes."""
    if head.startswith(b"\x7fELF"):
        return "elf"
    return "pe" if head.startswith(b"MZ") else "macho" if _MACH_O.match(head) else None


def read_binary(files: FileSystem, path: str, machine: str | None = None) -> Binary:
    """Return a file's facts, or raise ``FileError``. ``machine`` chooses in a universal file."""
    is_choice = machine == "x86_64" and format_of(files, path) == "macho"  # arm64 is the default
    key = files.stamp(path), machine if is_choice else None
    with _lock:
        binary = _cache.get(key)
        if binary is not None:
            _cache.move_to_end(key)
    if binary is None:
        binary = _parse(files, path, key[1])
        _remember(key, binary)
    return binary if binary.path == path else attrs.evolve(binary, path=path)


def read_every_machine(files: FileSystem, path: str) -> list[Binary]:
    """Return the facts of each architecture in a file, or raise ``FileError``."""
    first = read_binary(files, path)
    others = first.machines[1:] if isinstance(first, MachOBinary) else ()
    return [first, *(read_binary(files, path, machine) for machine in others)]


def read_like(files: FileSystem, path: str, like: Binary) -> Binary | None:
    """Return a file's facts, if it can be read and could be in one process with another."""
    try:
        binary = read_binary(files, path, like.machine if like.format == "macho" else None)
    except FileError:
        return None
    return binary if (binary.format, binary.machine) == (like.format, like.machine) else None


def read_static_symbols(files: FileSystem, path: str) -> SymbolTable:
    """Return what a file defines by its unstripped symbol table, hidden definitions included."""
    if (file_format := format_of(files, path)) == "macho":
        return table_of(())
    if file_format == "elf":
        from symsim._formats.elf.symtab import read_static_symbols as read_elf_symbols

        return read_elf_symbols(files, path)
    from symsim._formats.pe.symtab import read_static_symbols as read_pe_symbols

    return read_pe_symbols(files, path)


def _parse(files: FileSystem, path: str, machine: str | None) -> Binary:
    head = files.read_head(path, 256)
    kind = sniff_format(head)
    if kind is None:
        raise wrong_format_error(path, head)
    with files.open(path) as stream:
        if kind == "elf":
            from symsim._formats.elf.reader import read_elf

            return read_elf(stream, path)
        if kind == "macho":
            from symsim._formats.macho.reader import read_macho

            return read_macho(stream, path, machine)
        from symsim._formats.pe.reader import read_pe

        return read_pe(stream, path)


def wrong_format_error(
    path: str, head: bytes, wanted: str = "an ELF, PE or Mach-O file"
) -> FileError:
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


def _remember(key: tuple[Stamp, str | None], binary: Binary) -> None:
    global _cached_weight
    with _lock:
        if key not in _cache:
            _cache[key] = binary
            _cached_weight += _weight(binary)
        while _cached_weight > _CACHED_SYMBOLS and len(_cache) > 1:
            _cached_weight -= _weight(_cache.popitem(last=False)[1])
