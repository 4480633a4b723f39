"""An ELF file's dynamic symbols and the relocations that name them, as columns and sets.

A large library has a hundred thousand symbols, so the loaders work on whole sets of names. A
definition is a row that the hash table reaches; a reference is a row that a relocation names.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

import attrs

from symsim._model.linkmap import ReferenceKind
from symsim._model.symbols import (
    NameIndex,
    Symbol,
    SymbolBinding,
    SymbolKind,
    SymbolTable,
    Visibility,
)

STB_LOCAL, STB_GLOBAL, STB_WEAK, STB_GNU_UNIQUE = 0, 1, 2, 10
STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_COMMON, STT_TLS, STT_GNU_IFUNC = 0, 1, 2, 5, 6, 10
STT_FILE = 4
STV_DEFAULT, STV_INTERNAL, STV_HIDDEN, STV_PROTECTED = 0, 1, 2, 3
SHN_UNDEF, SHN_ABS = 0, 0xFFF1
VERSION_HIDDEN, VERSION_INDEX = 0x8000, 0x7FFF

KINDS: Mapping[int, SymbolKind] = {
    STT_OBJECT: "data",
    STT_COMMON: "data",
    STT_FUNC: "function",
    STT_GNU_IFUNC: "function",
    STT_TLS: "tls",
}
BINDINGS: Mapping[int, SymbolBinding] = {
    STB_GLOBAL: "global",
    STB_WEAK: "weak",
    STB_GNU_UNIQUE: "unique",
}
VISIBILITIES: tuple[Visibility, ...] = ("default", "hidden", "hidden", "protected")

# The values of st_info that a lookup accepts (ALLOWED_STT and the binding switch in do_lookup_x).
_MATCHING_INFOS = frozenset(b << 4 | t for b in BINDINGS for t in (STT_NOTYPE, *KINDS))


@attrs.frozen(kw_only=True)
class VersionNeed:
    """A version that a file needs from a library. ``exact`` is the hidden bit of vna_other."""

    library: str
    name: str
    weak: bool = False
    exact: bool = False


@attrs.frozen(kw_only=True)
class Version:
    """The version at a version index. ``library`` is None if the file itself defines it."""

    name: str
    library: str | None = None
    exact: bool = False


@attrs.frozen(kw_only=True, eq=False, slots=False)
class References:
    """The symbols that one kind of relocation names, at one version.

    ``access`` tells apart, within a kind: ``got`` (GLOB_DAT), ``static`` (initial-exec TLS),
    ``descriptor`` (TLSDESC), ``deferrable`` (in the PLT's table) and ``plain``.
    """

    kind: ReferenceKind
    access: str
    version: Version | None
    protected: bool
    rows: Mapping[str, int]

    @functools.cached_property
    def names(self) -> frozenset[str]:
        return frozenset(self.rows)


@attrs.frozen(kw_only=True, eq=False, slots=False)
class DynamicSymbols:
    """The columns of the dynamic symbol table.

    ``version_indexes`` is None where there is no version table. ``own_tls_access`` holds the
    ``References.access`` of the TLS relocations that need no lookup.
    """

    names: Sequence[str] = ()
    infos: bytes = b""
    others: bytes = b""
    sections: Sequence[int] = ()
    values: Sequence[int] = ()
    sizes: Sequence[int] = ()
    version_indexes: Sequence[int] | None = None
    versions: Mapping[int, Version] = attrs.field(factory=dict)
    hashed: range = range(0)
    references: tuple[References, ...] = ()
    own_tls_access: frozenset[str] = frozenset()

    def symbol(self, row: int) -> Symbol:
        index = self.version_indexes[row] if self.version_indexes else 0
        version = self.versions.get(index & VERSION_INDEX)
        return Symbol(
            name=self.names[row],
            kind=KINDS.get(self.infos[row] & 0xF, "unknown"),
            binding=BINDINGS.get(self.infos[row] >> 4, "local"),
            visibility=VISIBILITIES[self.others[row] & 3],
            size=self.sizes[row],
            version=version.name if version else None,
            default_version=not index & VERSION_HIDDEN,
            library=version.library if version else None,
        )

    def export_table(self) -> SymbolTable:
        """Return the definitions, less the empty symbol that the linker adds for each version."""
        nodes = {version.name for version in self.versions.values() if version.library is None}
        names, sections, rows = self.names, self.sections, self.definition_rows
        if nodes:
            rows = [r for r in rows if sections[r] != SHN_ABS or names[r] not in nodes]
        return SymbolTable(names, rows, self.symbol)

    def import_table(self) -> SymbolTable:
        """Return the undefined symbols, and the data that a program copies from its libraries."""
        infos = self.infos
        rows = [r for r, section in enumerate(self.sections) if not section and infos[r] >> 4]
        copied = [r for refs in self.references if refs.kind == "copy" for r in refs.rows.values()]
        return SymbolTable(self.names, sorted({*rows, *copied}), self.symbol)

    @functools.cached_property
    def definition_rows(self) -> Sequence[int]:
        """The rows that a lookup can accept, as glibc's check_match judges them."""
        infos, others, sections, values = self.infos, self.others, self.sections, self.values
        return [
            row
            for row in self.hashed
            if sections[row]
            and infos[row] in _MATCHING_INFOS
            and others[row] & 3 in (STV_DEFAULT, STV_PROTECTED)
            and (values[row] or sections[row] == SHN_ABS or infos[row] & 0xF == STT_TLS)
        ]

    @functools.cached_property
    def canonical_rows(self) -> Sequence[int]:
        """Undefined rows with a value: PLT entries that are a function's canonical address."""
        infos, sections, values = self.infos, self.sections, self.values
        return [
            row
            for row in self.hashed
            if not sections[row] and values[row] and infos[row] in _MATCHING_INFOS
        ]

    @functools.cached_property
    def zero_names(self) -> frozenset[str]:
        """The absolute symbols with the value 0, which some loaders treat as undefined."""
        names, sections, values = self.names, self.sections, self.values
        return frozenset(
            names[row] for row in self.hashed if not values[row] and sections[row] == SHN_ABS
        )

    @functools.cached_property
    def index(self) -> NameIndex:
        """Finds the definition and canonical rows of a name."""
        return NameIndex(self.names, [*self.definition_rows, *self.canonical_rows])

    def names_with(self, binding: int) -> frozenset[str]:
        """Return the names that are defined with one of the STB bindings."""
        if binding not in self._names_by_binding:
            names, infos = self.names, self.infos
            found = frozenset(names[r] for r in self.definition_rows if infos[r] >> 4 == binding)
            self._names_by_binding[binding] = found
        return self._names_by_binding[binding]

    @functools.cached_property
    def _names_by_binding(self) -> dict[int, frozenset[str]]:
        return {}
