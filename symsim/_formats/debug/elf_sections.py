"""Finds the DWARF of an ELF file: in the file itself, or in a separate one as GDB would.

See "Debugging Information in Separate Files" in GDB's manual, and "Section Compression" in the
System V ABI.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator

from symsim._formats.bounded import MAX_TABLE_SIZE, Region
from symsim._formats.elf.columns import column
from symsim._formats.elf.header import ET_REL, parse_header
from symsim._formats.elf.sections import (
    SHT_NOBITS,
    SHT_RELA,
    SectionHeader,
    read_section_table,
    read_symtab,
)
from symsim._fs.files import FileSystem
from symsim._model.paths import base_name, folder_of, join

DWARF_SECTIONS = ("info", "abbrev", "str", "str_offsets", "line", "line_str", "types")
DEBUG_FOLDER = "/usr/lib/debug"
_SHF_GROUP, _SHF_COMPRESSED = 0x200, 0x800
_ZLIB, _ZSTD = 1, 2
_CHUNK = 1 << 22


class ElfSections:
    """The sections of an open ELF file, by name. Any method may raise ``FileError``."""

    def __init__(self, region: Region) -> None:
        self._region, self.header = region, parse_header(region.head(64), region.path)
        has_table = bool(self.header.sections_offset)
        self._rows, names = read_section_table(region, self.header) if has_table else ([], [])
        self._numbers: dict[str, int] = {}
        for number, (name, row) in enumerate(zip(names, self._rows, strict=True)):
            if row.type != SHT_NOBITS and row.size:
                is_type_unit = name == ".debug_info" and row.flags & _SHF_GROUP
                name = ".debug_types" if is_type_unit else name.replace(".zdebug_", ".debug_")
                self._numbers.setdefault(name, number)

    def __contains__(self, name: str) -> bool:
        return name in self._numbers

    def read(self, name: str) -> bytes:
        """Return a section's bytes, decompressed; none if there is no such section."""
        if name not in self:
            return b""
        row = self._rows[self._numbers[name]]
        data = self._region.read(row.offset, row.size, name)
        if row.flags & _SHF_COMPRESSED:
            layout = self.header.layout("I4xQ8x" if self.header.bits == 64 else "II4x")
            method, size = layout.unpack_from(data)
            return self._decompress(name, method, size, data[layout.size :])
        if data.startswith(b"ZLIB\0"):  # GNU's older form, .zdebug_*
            return self._decompress(name, _ZLIB, int.from_bytes(data[4:12], "big"), data[12:])
        return data

    def dwarf(self) -> dict[str, bytes]:
        """Return the sections that describe definitions, by their names after ``.debug_``."""
        numbers = {n: self._numbers[f".debug_{n}"] for n in DWARF_SECTIONS if f".debug_{n}" in self}
        contents = {name: self.read(f".debug_{name}") for name in numbers}
        if self.header.type == ET_REL:
            self._relocate(contents, {number: name for name, number in numbers.items()})
        return contents

    def build_id(self) -> str:
        return self.read(".note.gnu.build-id")[16:].hex()

    def debug_link(self) -> tuple[str, int]:
        """Return the name of the separate file, and its checksum."""
        data = self.read(".gnu_debuglink")
        name = data.partition(b"\0")[0].decode("utf-8", "surrogateescape")
        return base_name(name), int.from_bytes(data[-4:], self.header.byte_order)

    def _decompress(self, name: str, method: int, size: int, data: bytes) -> bytes:
        import zstandard

        if size > MAX_TABLE_SIZE:
            raise self._region.over_limit(f"its {name}", MAX_TABLE_SIZE, "bytes")
        try:
            if method == _ZSTD:
                stream = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
                whole = stream.read(size + 1)
            else:
                whole = zlib.decompressobj().decompress(data, size + 1)
        except (zlib.error, zstandard.ZstdError):
            whole = b""
        if len(whole) != size:
            raise self._region.corrupt(f"its {name} cannot be decompressed")
        return whole

    def _relocate(self, contents: dict[str, bytes], names: dict[int, str]) -> None:
        """Fill in an object's offsets from one debug section into another. Addresses stay 0.

        With SHT_REL they are in place already, as each is relative to its section's start.
        """
        tables = [row for row in self._rows if row.type == SHT_RELA and row.info in names]
        symtab = read_symtab(self._region, self.header, self._rows) if tables else None
        if symtab is None:
            return
        rows = enumerate(zip(symtab[0].sections, symtab[0].values, strict=True))
        values = {number: value for number, (section, value) in rows if section in names}
        store = self.header.layout("I").pack_into
        for table in {table.info: table for table in tables}.values():
            data = bytearray(contents[names[table.info]])
            for at, symbol, addend in self._relocations(table):
                if symbol in values:
                    store(data, at, values[symbol] + addend)
            contents[names[table.info]] = bytes(data)

    def _relocations(self, table: SectionHeader) -> Iterator[tuple[int, int, int]]:
        data, word = (
            self._region.read(table.offset, table.size, "relocations"),
            self.header.bits // 8,
        )
        places, infos, addends = (
            column(data, self.header, word, n * word, 3 * word) for n in range(3)
        )
        shift = 32 if word == 8 else 8
        return zip(places, [info >> shift for info in infos], addends, strict=True)


def separate_files(files: FileSystem, path: str, sections: ElfSections) -> list[str]:
    """Return the files that exist where GDB would look for a file's debug information."""
    build_id, (name, _) = sections.build_id(), sections.debug_link()
    real_path = files.real_path(path)
    places = [f"{DEBUG_FOLDER}/.build-id/{build_id[:2]}/{build_id[2:]}.debug"] if build_id else []
    if name:
        for folder in dict.fromkeys(map(folder_of, (real_path, path))):
            places += [
                join(f, name) for f in (folder, join(folder, ".debug"), DEBUG_FOLDER + folder)
            ]
    return [p for p in places if files.is_file(p) and files.real_path(p) != real_path]


def belongs_to(sections: ElfSections, separate: Region) -> bool:
    """Tell whether a separate file is of the same build: by build ID, or else by checksum."""
    if sections.build_id():
        return sections.build_id() == ElfSections(separate).build_id()
    checksum = 0
    for at in range(0, separate.size, _CHUNK):
        checksum = zlib.crc32(separate.read(at, min(_CHUNK, separate.size - at), "data"), checksum)
    return checksum == sections.debug_link()[1]
