"""Reads the C++ definitions in a COFF object's CodeView sections, .debug$S and .debug$T."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from symsim._demangle.predicates import is_standard
from symsim._formats.bounded import Region
from symsim._formats.debug.codeview_types import Types, split_records, unpack
from symsim._formats.objects.reader import read_relocations
from symsim._model.debug_info import CompileUnit, DebugInfo, Definition, Location
from symsim._model.objects import ObjectFile

S_GPROC32, S_GDATA32 = 0x1110, 0x110D
PROCEDURE_TYPE = "24xI"  # how to unpack a procedure's type
_S_GPROC32_ID, _S_FRAMEPROC, _S_COMPILE3 = 0x1147, 0x1012, 0x113C
_SYMBOLS, _LINES, _STRINGS, _CHECKSUMS = 0xF1, 0xF2, 0xF3, 0xF4
_TYPES_ELSEWHERE = {0x1515: "a type server (/Zi; /Z7 keeps them)", 0x1509: "a precompiled header"}
_LANGUAGE_CPP = 1
_IS_OPTIMISED = 1 << 20


def find_cpp_compiler(symbols: bytes) -> str | None:
    """Return the compiler that some symbol records name; None unless it compiled C++."""
    for kind, _, fields in split_records(symbols):
        if kind == _S_COMPILE3:
            return unpack("22x$", fields)[0][0] if fields[0] == _LANGUAGE_CPP else None
    return None


def read_codeview(region: Region, facts: ObjectFile) -> DebugInfo:
    """Return what an object defines. Damage raises as in ``codeview_types``."""
    stored = [section for section in facts.sections if section.offset and section.size > 4]
    table = next((s for s in stored if s.name in (".debug$T", ".debug$P")), None)
    if table is None:  # MSVC names its compiler in .debug$S even without debug information
        return DebugInfo(is_absent=True)
    data = region.read(table.offset or 0, table.size, table.name)[4:]
    types = Types(data, 4 if facts.machine in ("x86", "arm") else 8)
    if types.records and (where := _TYPES_ELSEWHERE.get(types.records[0][0])):
        return DebugInfo(gap=f"keeps its types in {where}")
    # Each subsection's kind and bytes, and the symbol that a relocation puts at each position.
    parts: list[tuple[int, bytes, int, dict[int, int]]] = []
    for section in (s for s in stored if s.name == ".debug$S"):
        targets = dict(read_relocations(region, facts, section))
        data = region.read(section.offset or 0, section.size, section.name)
        parts += [(kind, body, at, targets) for kind, at, body in _subsections(data)]
    compiler = next(filter(None, (find_cpp_compiler(p[1]) for p in parts if p[0] == _SYMBOLS)), "")
    if not compiler:
        return DebugInfo(path=region.path)
    unit, whole = CompileUnit(region.path, compiler), {kind: body for kind, body, _, _ in parts}
    places, found = {}, dict[str, Definition]()
    for kind, body, start, targets in parts:
        if kind == _LINES and start in targets and len(body) >= 32:
            file, line = struct.unpack_from("<12xI12xI", body)
            path = unpack("$", whole[_STRINGS], unpack("I", whole[_CHECKSUMS], file)[0][0])[0][0]
            places[facts.entries[targets[start]].name] = Location(path, line & 0xFFFFFF)
        name = ""
        if kind == _SYMBOLS:
            for record, at, fields in split_records(body):
                if record in (S_GPROC32, _S_GPROC32_ID, S_GDATA32):
                    (index,), after = unpack("I" if record == S_GDATA32 else PROCEDURE_TYPE, fields)
                    name = facts.entries[targets.get(start + at + after, 0)].name
                    found[name] = Definition(unit, types.uses(index))
                elif record == _S_FRAMEPROC and name and "clang" in compiler:
                    is_optimised = bool(unpack("22xI", fields)[0][0] & _IS_OPTIMISED)
                    found[name], name = found[name]._replace(is_optimised=is_optimised), ""
    return DebugInfo(
        path=region.path,
        layouts=dict.fromkeys(types.layouts(types.locations()), unit),
        definitions={
            name: (each._replace(location=places.get(name, Location())),)
            for name, each in found.items()
            if not is_standard(name)
        },
    )


def _subsections(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    at = 4  # after the signature
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("<II", data, at)
        yield kind, at + 8, data[at + 8 : at + 8 + size]
        at += 8 + size + -size % 4
