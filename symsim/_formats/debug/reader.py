"""Finds and reads the debug information of any object, library or program.

No loader or linker depends on it, so nothing here raises for a bad file: ``DebugInfo.gap`` says
what was wrong, and nothing of such a file is kept. Most files have none, so each reader is
imported only when it is needed.
"""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal

from symsim._formats.binaries import format_of
from symsim._formats.bounded import Region
from symsim._formats.debug.elf_sections import (
    DWARF_SECTIONS,
    ElfSections,
    belongs_to,
    separate_files,
)
from symsim._fs.files import FileSystem
from symsim._model.debug_info import DebugInfo
from symsim._model.errors import FileError
from symsim._model.objects import ObjectFile
from symsim._model.paths import base_name

if TYPE_CHECKING:
    from symsim._formats.debug.pdb import Pdb
    from symsim._formats.pe.image import Image

# The readers index and unpack without checking first, which would double their time.
DAMAGE = (ValueError, LookupError, TypeError, OverflowError, RecursionError, struct.error)
_COFF_SYMBOL_SIZE = 18


def read_module_debug_info(files: FileSystem, path: str) -> DebugInfo:
    """Return the definitions of an ELF or PE library or program."""

    def read() -> DebugInfo:
        with files.open(path) as stream:
            if (file_format := format_of(files, path)) == "macho":
                raise FileError(path, "its debug information is in a .dSYM, which is not read")
            if file_format == "elf":
                return _read_elf_module(files, Region(stream, path))
            from symsim._formats.pe.image import Image

            return _read_pe_module(files, Image(stream, path))

    return _guarded(read, path)


def read_object_debug_info(region: Region, facts: ObjectFile) -> DebugInfo:
    """Return the definitions of an ELF or COFF object."""

    def read() -> DebugInfo:
        if facts.format == "elf":
            return _read_elf(ElfSections(region), region.path)
        from symsim._formats.debug.codeview import read_codeview

        places = {s.name: (s.offset, s.size) for s in facts.sections if s.offset}
        return _read_mingw(region, places) or read_codeview(region, facts)

    return _guarded(read, region.path)


def _guarded(read: Callable[[], DebugInfo], path: str) -> DebugInfo:
    try:
        return read()
    except FileError as error:
        cause = error.cause if error.path == path else f"{base_name(error.path)}: {error.cause}"
    except RecursionError:
        cause = "its types are nested too deeply"
    except DAMAGE as error:
        is_own = type(error) is ValueError and str(error).startswith(("a ", "an "))
        cause = f"corrupt: {error if is_own else 'a record is malformed'}"
    return DebugInfo(gap=f"has debug information that cannot be read ({cause})")


def _read_dwarf(
    contents: dict[str, bytes], order: Literal["little", "big"], path: str
) -> DebugInfo:
    from symsim._formats.debug.dwarf import read_dwarf
    from symsim._formats.debug.dwarf_entries import Sections

    return read_dwarf(Sections(contents, order), path)


def _read_elf(sections: ElfSections, path: str) -> DebugInfo:
    if ".debug_info" not in sections:
        return DebugInfo(is_absent=True)
    if ".gnu_debugaltlink" in sections or ".debug_sup" in sections:
        return DebugInfo(
            gap="keeps debug information in a file that it shares with others (dwz -m)"
        )
    return _read_dwarf(sections.dwarf(), sections.header.byte_order, path)


def _read_elf_module(files: FileSystem, region: Region) -> DebugInfo:
    sections = ElfSections(region)
    if ".debug_info" in sections:
        return _read_elf(sections, region.path)
    candidates = separate_files(files, region.path, sections)
    for path in candidates:
        with files.open(path) as stream:
            if belongs_to(sections, separate := Region(stream, path)):
                return _read_elf(ElfSections(separate), path)
    return _not_found(sections.debug_link()[0], candidates)


def _read_pe_module(files: FileSystem, image: Image) -> DebugInfo:
    from symsim._formats.coff_symbols import read_strings

    long_named = [s for s in image.sections if s.name.startswith(b"/") and image.symbols_offset]
    if long_named:
        strings = read_strings(image, image.symbols_offset + _COFF_SYMBOL_SIZE * image.symbol_count)
        names = image.names_at(strings, [int(s.name.strip(b"/\0")) for s in long_named])
        places = [(s.offset, min(s.memory_size, s.file_size)) for s in long_named]
        if found := _read_mingw(image, dict(zip(names, places, strict=True))):
            return found
    with open_pdb(files, image) as pdb:
        return pdb if isinstance(pdb, DebugInfo) else pdb.debug_info(image.bits // 8)


def _read_mingw(region: Region, places: dict[str, tuple[int, int]]) -> DebugInfo | None:
    """Read DWARF from COFF sections, given their offsets and sizes. It needs no relocation."""
    names = {name: f".debug_{name}" for name in DWARF_SECTIONS if f".debug_{name}" in places}
    contents = {name: region.read(*places[whole], whole) for name, whole in names.items()}
    return _read_dwarf(contents, "little", region.path) if "info" in contents else None


@contextlib.contextmanager
def open_pdb(files: FileSystem, image: Image) -> Iterator[Pdb | DebugInfo]:
    """Give the PDB that matches an image, or else the reason why there is none."""
    from symsim._formats.debug.pdb_link import pdb_files, read_pdb_link

    link = read_pdb_link(image)
    candidates = pdb_files(files, image.path, link) if link else []
    for path in candidates:
        from symsim._formats.debug.pdb import Pdb

        with files.open(path) as stream:
            if link and (pdb := Pdb(Region(stream, path))).matches(link):
                yield pdb
                return
    yield _not_found(base_name(link.path) if link else "", candidates)


def _not_found(name: str, mismatched: list[str]) -> DebugInfo:
    if mismatched:
        gap: str | None = f"does not match {mismatched[0]}, which is from another build"
        return DebugInfo(gap=gap, is_elsewhere=True)
    gap = f"has its debug information in {name}, which is not found" if name else None
    return DebugInfo(gap=gap, is_absent=True, is_elsewhere=True)
