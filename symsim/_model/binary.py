"""The facts of one program or library. Each format's subclass adds what only its loader needs."""

from __future__ import annotations

from typing import Literal

import attrs

from symsim._model.display import Displayable
from symsim._model.symbols import SymbolTable

Format = Literal["elf", "pe", "macho"]
SYSTEMS = {"elf": "Linux", "pe": "Windows", "macho": "macOS"}
SEARCH_VARIABLES = {"elf": "LD_LIBRARY_PATH", "pe": "PATH", "macho": "DYLD_LIBRARY_PATH"}


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Binary(Displayable):
    """What one ELF, PE or Mach-O file says about itself.

    Attributes:
        path: The path that it was read by.
        format: ``elf``, ``pe`` or ``macho``.
        machine: ``x86_64``, ``x86``, ``aarch64``, ``arm`` and so on, spelled alike in all formats.
        bits: 32 or 64.
        kind: ``program`` or ``library``, by its contents and never by its name.
        soname: The name that it gives itself: DT_SONAME, an install name, or a DLL's own name.
        needed: The libraries that it asks for at load time, in order.
        exports: The definitions that it offers to others.
        imports: The symbols that it uses and does not define.
        interpreter: The loader that an ELF program names, or None.
        rpath: DT_RPATH as it is written, or the LC_RPATHs with colons between them; or None.
        runpath: Its DT_RUNPATH, or None.
    """

    path: str
    format: Format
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
