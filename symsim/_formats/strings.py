"""Looks for strings in a file's data. They survive stripping, so they show what was linked in."""

from __future__ import annotations

from collections.abc import Iterable

from symsim._formats.binaries import format_of
from symsim._formats.elf.image import Image
from symsim._formats.elf.sections import read_section_table
from symsim._formats.memory import open_memory
from symsim._fs.files import FileSystem


def find_any_text(files: FileSystem, path: str, texts: Iterable[str]) -> str | None:
    """Return one of the texts that a file holds. In a PE file, / also matches a backslash."""
    with open_memory(files, path) as memory:
        slashes = "/\\" if files.read_head(path, 2) == b"MZ" else "/"
        spellings = {
            text.replace("/", slash).encode("utf-8", "surrogateescape"): text
            for text in texts
            for slash in slashes
        }
        return next((spellings[found] for found, _ in memory.find(spellings)), None)


def read_constants(files: FileSystem, path: str, limit: int) -> bytes:
    """Return the start of the section that has a file's string literals, or raise ``FileError``."""
    file_format = format_of(files, path)
    with files.open(path) as stream:
        if file_format == "macho":
            from symsim._formats.macho.image import Image as MachOImage

            return MachOImage(stream, path).read_section("__cstring", limit)
        if file_format == "pe":
            from symsim._formats.pe.image import Image as PeImage

            return PeImage(stream, path).read_section(".rdata", limit) or b""
        image = Image(stream, path)
        for section, name in zip(*read_section_table(image, image.header), strict=True):
            if name == ".rodata":
                return image.read(section.offset, min(section.size, limit), name)
        return b""
