"""Puts a PE file's facts together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import BinaryIO

from symsim._formats.pe.exports import read_exports
from symsim._formats.pe.image import CLR_HEADER, LOAD_CONFIG, Image
from symsim._formats.pe.imports import read_imports
from symsim._formats.pe.resources import read_resources
from symsim._model.pe import DllImports, PeBinary
from symsim._model.symbols import SymbolTable

_IL_ONLY = 1
_NATIVE, _FIRMWARE = 1, (10, 11, 12, 13, 16)  # subsystems
_KERNEL_MODULES = ("ntoskrnl.exe", "hal.dll", ".sys")
_DEPENDENT_LOAD_FLAGS_AT = {32: 0x36, 64: 0x4E}


def read_pe(stream: BinaryIO, path: str) -> PeBinary:
    """Read a program or DLL, or raise ``FileError``."""
    image = Image(stream, path)
    image.require_loadable()
    soname, directory = read_exports(image)
    requests = read_imports(image)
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
        linker_version=image.linker_version,
        dependent_load_flags=_dependent_load_flags(image),
        is_managed=bool(_field(image, CLR_HEADER, 16) & _IL_ONLY),
        is_user_mode=_is_user_mode(image, requests),
    )


def _import_table(requests: Sequence[DllImports]) -> SymbolTable:
    names = [name for request in requests for name in request.hints]
    sources = [request for request in requests for _ in request.hints]
    return SymbolTable(names, range(len(names)), lambda row: sources[row].symbol(names[row]))


def _dependent_load_flags(image: Image) -> int:
    offset = _DEPENDENT_LOAD_FLAGS_AT[image.bits]
    has_field = _field(image, LOAD_CONFIG, 0) >= offset + 2  # the structure opens with its size
    return _field(image, LOAD_CONFIG, offset) if has_field else 0


def _field(image: Image, directory: int, offset: int) -> int:
    """Return 16 bits of the structure that a directory points to; 0 if there is none."""
    start = image.directories[directory][0]
    if not start or image.room_at(start) < offset + 2:
        return 0
    return int.from_bytes(image.read_record(start + offset, 2, "data directory"), "little")


def _is_user_mode(image: Image, requests: Sequence[DllImports]) -> bool:
    if image.subsystem == _NATIVE:
        return not any(request.library.lower().endswith(_KERNEL_MODULES) for request in requests)
    return image.subsystem not in _FIRMWARE
