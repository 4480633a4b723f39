"""The facts of an ELF file that its loader acts on. All come through the program headers."""

from __future__ import annotations

from typing import Literal

import attrs

from symsim._model.binary import Binary
from symsim._model.elf_symbols import KINDS, SHN_ABS, DynamicSymbols, VersionNeed

RequestKind = Literal["needed", "filter", "auxiliary"]


@attrs.frozen(kw_only=True)
class TlsSegment:
    """The block of thread-local storage that each thread needs for a module."""

    size: int
    align: int
    address: int


@attrs.frozen(kw_only=True, eq=False, repr=False)
class ElfBinary(Binary):
    """An ELF program or shared object.

    ``requests`` are DT_NEEDED, DT_FILTER and DT_AUXILIARY in the file's order. ``executable_stack``
    is None without PT_GNU_STACK. ``isa_level`` is the x86-64 level that the code needs, 1 to 4, or
    0. ``cut_short`` means that the file is truncated, but only after its last loaded segment.
    ``load_alignments`` has, for each PT_LOAD, p_vaddr minus p_offset, and p_align.
    ``loads_past_end`` means that a PT_LOAD with no bytes in the file has an offset beyond its end.
    """

    symbols: DynamicSymbols
    byte_order: Literal["little", "big"]
    machine_flags: int = 0
    requests: tuple[tuple[RequestKind, str], ...] = ()
    version_needs: tuple[VersionNeed, ...] = ()
    version_definitions: tuple[str, ...] = ()
    tls: TlsSegment | None = None
    load_alignments: tuple[tuple[int, int], ...] = ()
    writable_ranges: tuple[range, ...] = ()
    executable_stack: bool | None = False
    isa_level: int = 0
    is_dynamic: bool = True
    is_fixed_address: bool = False  # ET_EXEC
    is_pie: bool = False
    bind_now: bool = False
    symbolic: bool = False
    no_default_folders: bool = False
    no_open: bool = False
    has_relr: bool = False
    has_relro: bool = False
    needs_indirect_access: bool = False
    cut_short: bool = False
    loads_past_end: bool = False

    def is_mutable(self, name: str) -> bool:
        """Tell whether an exported name is a variable that stays writable, or is thread-local."""
        symbols = self.symbols
        for row in symbols.index.rows(name):
            kind = KINDS.get(symbols.infos[row] & 0xF)
            if kind == "tls":
                return True
            in_memory = kind != "function" and symbols.sections[row] != SHN_ABS
            if in_memory and any(symbols.values[row] in span for span in self.writable_ranges):
                return True
        return False
