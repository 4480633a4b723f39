"""The facts of one relocatable object, ELF or COFF, that a linker acts on."""

from __future__ import annotations

from typing import Literal, NamedTuple

import attrs

from symsim._model.symbols import Symbol, SymbolBinding, SymbolKind, Visibility

# The values of ``Entry.section`` for a symbol that is in no section.
UNDEFINED, ABSOLUTE, COMMON = 0, -1, -2


class Entry(NamedTuple):
    """A row of a symbol table.

    ``fallback`` is a COFF weak external's default, which is used if nothing else defines it.
    """

    name: str
    binding: SymbolBinding = "global"
    kind: SymbolKind = "unknown"
    visibility: Visibility = "default"
    section: int = UNDEFINED
    value: int = 0
    size: int = 0
    fallback: str | None = None

    def as_symbol(self) -> Symbol:
        """Return the public form. In an ELF name, ``@@`` or ``@`` introduces a version."""
        name, version = self.name, ""
        if self.name[:1] not in "?@" and not self.name.rpartition("@")[2].isdigit():
            name, _, version = self.name.partition("@")
        return Symbol(
            name=name,
            kind=self.kind,
            binding=self.binding,
            visibility=self.visibility,
            size=self.size,
            version=version.lstrip("@") or None,
            default_version=not version or version.startswith("@"),
        )


class RelocationTable(NamedTuple):
    """Where a section's relocations lie. ``layout`` unpacks one to an offset and an info word."""

    offset: int
    size: int
    layout: str
    symbol_shift: int


class Section(NamedTuple):
    """A section. ``offset`` is None if the file holds no bytes for it.

    ``group`` names its COMDAT group, of which a linker keeps one copy. ``retained`` means that
    garbage collection must keep it.
    """

    name: str = ""
    offset: int | None = None
    size: int = 0
    loaded: bool = False
    writable: bool = False
    code: bool = False
    retained: bool = False
    group: str | None = None
    relocations: RelocationTable | None = None


@attrs.frozen(kw_only=True, eq=False)
class ObjectFile:
    """An object file, an archive member, or the record of one import in an import library.

    ``entries`` and ``sections`` are indexed by the file's own numbers. ``directives`` is the text
    of COFF's ``.drectve``. ``dll`` is set for an import. ``opaque`` names the kind of LTO code
    that hides the symbols. ``machine`` is empty for a machine-independent object.
    """

    format: Literal["elf", "coff", "bitcode"]
    machine: str = ""
    entries: tuple[Entry, ...] = ()
    sections: tuple[Section, ...] = ()
    directives: str = ""
    dll: str | None = None
    opaque: str | None = None
    has_debug_info: bool = False

    @property
    def is_import(self) -> bool:
        """True for a part of an import library. MinGW writes those as small objects."""
        return self.dll is not None or any(s.name.startswith(".idata") for s in self.sections[:12])

    def definitions(self) -> list[Entry]:
        """Return the definitions that other files can see."""
        return [e for e in self.entries if e.section != UNDEFINED and e.binding != "local"]

    def references(self) -> list[Entry]:
        return [e for e in self.entries if e.section == UNDEFINED and e.binding != "local"]

    def group_of(self, entry: Entry) -> str | None:
        return self.sections[entry.section].group if entry.section > 0 else None

    def is_unique(self, entry: Entry) -> bool:
        """Tell whether a definition is one that the program must have only once."""
        return entry.binding == "global" and entry.section > 0 and self.group_of(entry) is None

    def state(self) -> list[Entry]:
        """Return the variables that the program can change, static ones included."""
        return [e for e in self.entries if e.kind in ("data", "tls") and self._is_mutable(e)]

    def _is_mutable(self, entry: Entry) -> bool:
        if entry.section <= 0:
            return entry.section == COMMON
        section = self.sections[entry.section]
        constant = section.name.startswith((".data.rel.ro", ".data.rel.local.DW.ref"))
        return section.writable and not constant and not entry.name.startswith("DW.ref.")
