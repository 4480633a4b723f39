"""Reads a Windows program or DLL into a ``PeBinary``.

LIEF parses the real file's imports and exports. It skips what it cannot read, and a lost import
would turn a failing load into a clean report. So each table's slots are listed first, and if LIEF
has no name for one of them, or the file is too large to copy, the names are read in place.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, BinaryIO

from symsim._formats.lief_adapter import MAX_WHOLE_FILE, import_lief, whole_file
from symsim._formats.pe.exports import name_exports, read_export_tables
from symsim._formats.pe.image import CLR_HEADER, DELAY_IMPORTS, EXPORTS, IMPORTS, LOAD_CONFIG, Image
from symsim._formats.pe.imports import lief_can_parse, name_imports, read_lookup_tables
from symsim._formats.pe.resources import read_resources
from symsim._model.pe import DllImports, PeBinary
from symsim._model.symbols import SymbolTable

_MAX_SECTIONS = 96
_IL_ONLY, _32_BIT_REQUIRED, _32_BIT_PREFERRED = 0x1, 0x2, 0x2_0000  # flags of the CLR header
_HYBRID_METADATA_AT = 0xC8  # CHPEMetadataPointer, in a 64-bit load configuration
_NATIVE, _FIRMWARE = 1, (10, 11, 12, 13, 16)  # subsystems
_KERNEL_MODULES = ("ntoskrnl.exe", "hal.dll", ".sys")
_DEPENDENT_LOAD_FLAGS_AT = {32: 0x36, 64: 0x4E}


def read_pe(stream: BinaryIO, path: str) -> PeBinary:
    """Read a program or DLL, or raise ``FileError``."""
    image = Image(stream, path)
    image.require_loadable()
    exports, imports = read_export_tables(image), read_lookup_tables(image)
    parsed = None
    if image.size <= MAX_WHOLE_FILE and _is_regular(image):
        wanted = [EXPORTS] if image.has_short_names(exports.string_addresses) else []
        wanted += [IMPORTS, DELAY_IMPORTS] if lief_can_parse(image, imports) else []
        parsed = _parse_with_lief(image, wanted)
    soname, directory = name_exports(image, exports, parsed)
    requests = name_imports(image, imports, parsed)
    resources = read_resources(image)
    return PeBinary(
        path=path,
        format="pe",
        machine=image.machine,
        bits=image.bits,
        kind=image.kind,
        soname=soname,
        needed=tuple(request.library for request in requests if not request.delayed),
        exports=directory.table(),
        imports=_import_table(requests),
        directory=directory,
        requests=requests,
        manifests=resources.manifests,
        file_version=resources.file_version,
        product=resources.product,
        linker_version=image.linker_version,
        subsystem_version=image.subsystem_version,
        dependent_load_flags=_load_config_field(image, _DEPENDENT_LOAD_FLAGS_AT[image.bits], 2),
        is_managed=bool(_field(image, CLR_HEADER, 16) & _IL_ONLY),
        is_any_cpu=_is_any_cpu(image),
        is_hybrid=image.bits == 64 and bool(_load_config_field(image, _HYBRID_METADATA_AT, 8)),
        is_user_mode=_is_user_mode(image, requests),
    )


def _parse_with_lief(image: Image, directories: Sequence[int]) -> Any:
    """Return LIEF's reading of some directories. The others, and the COFF symbols, are hidden."""
    lief = import_lief()
    config = lief.PE.ParserConfig()
    config.parse_signature = config.parse_reloc = config.parse_exceptions = False
    config.parse_rsrc = config.parse_arm64x_binary = False
    others = (number for number in range(len(image.directories)) if number not in directories)
    cleared = [(image.directories_offset + 8 * number, 8) for number in others]
    return lief.PE.parse(whole_file(image, [*cleared, (image.header_offset + 12, 8)]), config)


def _is_regular(image: Image) -> bool:
    """Tell whether the sections are aligned and apart, so that LIEF maps addresses rightly."""
    (in_memory, in_file), sections = image.alignments, image.sections
    return (
        image.has_all_directories
        and len(sections) <= _MAX_SECTIONS
        and in_file > 0
        and in_memory >= max(in_file, 0x1000)
        and not any(s.address % in_memory or s.offset % in_file for s in sections)
        and all(a.address + a.extent <= b.address for a, b in itertools.pairwise(sections))
        and sum(section.file_size for section in sections) <= image.size
    )


def _import_table(requests: Sequence[DllImports]) -> SymbolTable:
    names = [name for request in requests for name in request.hints]
    sources = [request for request in requests for _ in request.hints]
    return SymbolTable(names, range(len(names)), lambda row: sources[row].symbol(names[row]))


def _is_any_cpu(image: Image) -> bool:
    """A preference for 32 bits sets both flags. It binds a program, but not a DLL."""
    flags = _field(image, CLR_HEADER, 16, 4)
    is_free = not flags & _32_BIT_REQUIRED or (
        flags & _32_BIT_PREFERRED and image.kind == "library"
    )
    return image.machine == "x86" and bool(flags & _IL_ONLY and is_free)


def _load_config_field(image: Image, offset: int, size: int) -> int:
    has_field = _field(image, LOAD_CONFIG, 0) >= offset + size  # the structure opens with its size
    return _field(image, LOAD_CONFIG, offset, size) if has_field else 0


def _field(image: Image, directory: int, offset: int, size: int = 2) -> int:
    """Return a number in the structure that a directory points to; 0 if there is none."""
    start = image.directories[directory][0]
    if not start or image.room_at(start) < offset + size:
        return 0
    return int.from_bytes(image.read_mapped(start + offset, size, "data directory"), "little")


def _is_user_mode(image: Image, requests: Sequence[DllImports]) -> bool:
    if image.subsystem == _NATIVE:
        return not any(request.library.lower().endswith(_KERNEL_MODULES) for request in requests)
    return image.subsystem not in _FIRMWARE
