"""Reads an ELF program or shared object into an ``ElfBinary``."""

from __future__ import annotations

from typing import BinaryIO

from symsim._formats.elf import tags
from symsim._formats.elf.dynamic import Dynamic, read_dynamic
from symsim._formats.elf.header import ET_EXEC
from symsim._formats.elf.image import (
    PF_X,
    PT_GNU_RELRO,
    PT_GNU_STACK,
    PT_INTERP,
    PT_TLS,
    Image,
)
from symsim._formats.elf.loadable import classify, require_loadable
from symsim._formats.elf.properties import (
    GNU_PROPERTY_1_NEEDED,
    GNU_PROPERTY_X86_ISA_1_NEEDED,
    read_properties,
)
from symsim._formats.elf.tables import read_symbols
from symsim._model.elf import ElfBinary, RequestKind, TlsSegment
from symsim._model.elf_symbols import DynamicSymbols

MAX_PATH_ENTRIES = 20_000
_PATH_MAX = 4096
_REQUESTS: dict[int, RequestKind] = {
    tags.DT_NEEDED: "needed",
    tags.DT_FILTER: "filter",
    tags.DT_AUXILIARY: "auxiliary",
}


def read_elf(stream: BinaryIO, path: str) -> ElfBinary:
    """Read a program or shared object, or raise ``FileError``."""
    image = Image(stream, path)
    header = image.header
    entries = require_loadable(image)
    dynamic = read_dynamic(image, entries) if entries else Dynamic()
    symbols = read_symbols(image, dynamic) if entries else DynamicSymbols()
    interpreter, soname = _read_interpreter(image), dynamic.text(tags.DT_SONAME)
    requests = tuple((_REQUESTS[tag], name) for tag, name in dynamic.texts if tag in _REQUESTS)
    is_pie = dynamic.has_flag(tags.DT_FLAGS_1, tags.DF_1_PIE)
    stack, tls = image.segment(PT_GNU_STACK), image.segment(PT_TLS)
    properties = read_properties(image)
    isa_bits = properties.get(GNU_PROPERTY_X86_ISA_1_NEEDED, 0) if "x86" in header.machine else 0
    return ElfBinary(
        path=path,
        format="elf",
        machine=header.machine,
        bits=header.bits,
        kind=classify(image, dynamic.values),
        soname=soname,
        needed=tuple(name for kind, name in requests if kind == "needed"),
        exports=symbols.export_table(),
        imports=symbols.import_table(),
        symbols=symbols,
        byte_order=header.byte_order,
        machine_flags=header.flags,
        interpreter=interpreter,
        requests=requests,
        rpath=_search_path(image, dynamic.text(tags.DT_RPATH)),
        runpath=_search_path(image, dynamic.text(tags.DT_RUNPATH)),
        version_needs=dynamic.version_needs,
        version_definitions=dynamic.version_definitions,
        tls=TlsSegment(size=tls.memory_size, align=tls.align or 1, address=tls.address)
        if tls and tls.memory_size
        else None,
        load_alignments=tuple((load.address - load.offset, load.align) for load in image.loads),
        loads_past_end=any(load.offset > image.size for load in image.loads),
        writable_ranges=image.writable_ranges(),
        executable_stack=bool(stack.flags & PF_X) if stack else None,
        isa_level=isa_bits.bit_length(),
        is_dynamic=bool(entries),
        is_fixed_address=header.type == ET_EXEC,
        is_pie=is_pie,
        bind_now=tags.DT_BIND_NOW in dynamic.values
        or dynamic.has_flag(tags.DT_FLAGS, tags.DF_BIND_NOW)
        or dynamic.has_flag(tags.DT_FLAGS_1, tags.DF_1_NOW),
        symbolic=tags.DT_SYMBOLIC in dynamic.values
        or dynamic.has_flag(tags.DT_FLAGS, tags.DF_SYMBOLIC),
        no_default_folders=dynamic.has_flag(tags.DT_FLAGS_1, tags.DF_1_NODEFLIB),
        no_open=dynamic.has_flag(tags.DT_FLAGS_1, tags.DF_1_NOOPEN),
        has_relro=image.segment(PT_GNU_RELRO) is not None,
        has_relr=tags.DT_RELR in dynamic.values,
        needs_indirect_access=bool(properties.get(GNU_PROPERTY_1_NEEDED, 0) & 1),
        cut_short=header.sections_offset + header.section_size * header.section_count > image.size,
    )


def _search_path(image: Image, text: str | None) -> str | None:
    if text and text.count(":") + text.count("\n") >= MAX_PATH_ENTRIES:
        raise image.over_limit("its search path", MAX_PATH_ENTRIES, "folders")
    return text


def _read_interpreter(image: Image) -> str | None:
    segment = image.segment(PT_INTERP)
    if segment is None or not segment.file_size:
        return None
    return image.read_string(
        segment.offset, min(segment.file_size, _PATH_MAX), "interpreter's name"
    )
