"""The facts of one program or library. Each format's subclass adds what only its loader needs."""

from __future__ import annotations

from typing import Literal

import attrs

from symsim._model.display import Displayable
from symsim._model.symbols import SymbolTable


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Binary(Displayable):
    """What one ELF or PE file says about itself.

    Attributes:
        path: The path that it was read by.
        format: ``elf`` or ``pe``.
        machine: ``x86_64``, ``x86``, ``aarch64``, ``arm`` and so on, spelled alike in both formats.
        bits: 32 or 64.
        kind: ``program`` or ``library``, by its contents and never by its name.
        soname: The name that it gives itself: DT_SONAME, or the name in a DLL's export table.
        needed: The libraries that it asks for at load time, in order.
        exports: The definitions that it offers to others.
        imports: The symbols that it uses and does not define.
        interpreter: The loader that an ELF program names, or None.
        rpath: An ELF file's DT_RPATH as it is written, or None.
        runpath: Its DT_RUNPATH, or None.
    """

    path: str
    format: Literal["elf", "pe"]
    machine: str
    bits: int
    kind: Literal["program", "library"]
    soname: str | None
    needed: tuple[str, ...]
    exports: SymbolTable
    imports: SymbolTable
    interpreter: str | None = None
    rpath: str | None = None
    runpath: str | None = None

    def __repr__(self) -> str:
        return (
            f"<Binary {self.path!r}: {self.format} {self.machine} {self.kind}, "
            f"{len(self.exports):,} exports, {len(self.imports):,} imports>"
        )
