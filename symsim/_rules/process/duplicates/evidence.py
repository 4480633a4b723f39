"""What a file shows of the code that was linked into it. The costly answers are remembered."""

from __future__ import annotations

import re

import attrs

from symsim._formats.binaries import read_static_symbols
from symsim._formats.elf import symtab as elf_symtab
from symsim._formats.strings import find_any_text
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.linkmap import Module
from symsim._model.macho import MachOBinary
from symsim._model.paths import ancestors, base_name, enclosing_sites, with_slashes
from symsim._model.pe import PeBinary
from symsim._model.symbols import SymbolTable, table_of
from symsim._packages.owners import find_distribution
from symsim._rules.per_file import per_file
from symsim._rules.process.duplicates.table import Entry, built_in_symbols, select_names

MAX_SIZE_FOR_SYMBOLS = 32 << 20  # of a file whose static symbol table is read
MAX_SIZE_WITH_STRINGS = 8 << 20  # the same, where a text would show the copy as well

# What stands for an import in a static symbol table: MinGW's thunks, and ELF's versioned copies.
_STAND_IN = re.compile(r"__(imp|nm|fu|head)|\.refptr|_Z.*@")
_SYSTEM_FOLDER = re.compile(
    r"(?i)/usr/(?!local/|src/)|/(?:s?bin|lib\w*|nix/store)/|(?:.*/)?windows/(?:sys|winsxs)"
    r"|.*/lib-dynload/|.*/libpython3\.[^/]*$"
)


@attrs.frozen(kw_only=True)
class Sign:
    """Why a file is taken to hold a copy: words that follow its name, and the symbols if any."""

    words: str
    symbols: tuple[str, ...] = ()


def visible_sign(files: FileSystem, module: Module, entry: Entry) -> Sign | None:
    """Look for a copy in what the loader reads: the exports, and the file's names."""
    binary = module.binary
    if exported := exported_marks(files, binary, entry):
        if all(symbol.forwarder for name in exported for symbol in binary.exports._named(name)):
            return None
        return Sign(words="exports", symbols=exported)
    if entry.names_file(module.name) or entry.names_file(base_name(binary.soname or "")):
        return Sign(words=f"has the name of the shared library of {entry.name}")
    return None


def any_sign(files: FileSystem, module: Module, entry: Entry) -> Sign | None:
    """Look for a copy everywhere, which reads the file's data and its static symbols."""
    sign = visible_sign(files, module, entry)
    if sign or module.assumed:
        return sign
    if has_visible_marks(files, module.binary, entry):
        return None  # it forwards to another's copy, or uses one
    return _hidden_sign(files, module.binary, entry)


@per_file(otherwise=())
def exported_marks(_files: FileSystem, binary: Binary, entry: Entry) -> tuple[str, ...]:
    """Return the exports that only a copy of the runtime defines."""
    return tuple(select_names(binary.exports.names, entry.symbols))


@per_file(otherwise=())
def imported_marks(_files: FileSystem, binary: Binary, entry: Entry) -> tuple[str, ...]:
    """Return the imports that only a copy of the runtime defines."""
    return tuple(select_names(binary.imports.names, entry.symbols))


def has_visible_marks(files: FileSystem, binary: Binary, entry: Entry) -> bool:
    """Tell whether a file exports or imports something that only a copy defines."""
    return bool(exported_marks(files, binary, entry) or imported_marks(files, binary, entry))


@per_file(otherwise=None)
def _hidden_sign(files: FileSystem, binary: Binary, entry: Entry) -> Sign | None:
    limit = MAX_SIZE_WITH_STRINGS if entry.strings else MAX_SIZE_FOR_SYMBOLS
    if entry.symbols and (entry.is_users or files.stamp(binary.path)[2] <= limit):
        patterns = entry.symbols if entry.is_users else built_in_symbols()
        names = select_names(_static_matches(files, binary, patterns), entry.symbols)
        if hidden := [n for n in names if n not in binary.imports.names and not _STAND_IN.match(n)]:
            return Sign(
                words=f"has {entry.name} linked into it: it privately defines",
                symbols=tuple(hidden),
            )
    if entry.strings and (text := find_any_text(files, binary.path, entry.strings)):
        return Sign(words=f'has {entry.name} linked into it: it contains its text "{text}"')
    return None


@per_file(otherwise=frozenset())
def _static_matches(files: FileSystem, binary: Binary, patterns: tuple[str, ...]) -> frozenset[str]:
    return frozenset(select_names(static_symbols(files, binary).names, patterns))


@per_file(otherwise=frozenset())
def writable_names(files: FileSystem, binary: Binary) -> frozenset[str]:
    """Return the mutable variables in a file's static symbol table or PDB; none without either."""
    is_small = files.stamp(binary.path)[2] <= MAX_SIZE_FOR_SYMBOLS
    if binary.format == "elf":
        return elf_symtab.writable_names(files, binary.path) if is_small else frozenset()
    if binary.format == "macho":
        return frozenset()
    from symsim._formats.pe import symtab as pe_symtab

    own = pe_symtab.writable_names(files, binary.path) if is_small else frozenset()
    if own or is_installed(files, binary.path):
        return own
    from symsim._formats.debug.publics import read_publics

    return read_publics(files, binary.path).writable


def static_symbols(files: FileSystem, binary: Binary) -> SymbolTable:
    """Return a file's whole static symbol table, or its PDB's. It is too large to remember."""
    try:
        symbols = read_static_symbols(files, binary.path)
        if binary.format == "pe" and not symbols and not is_installed(files, binary.path):
            from symsim._formats.debug.publics import read_publics

            return read_publics(files, binary.path).symbols
        return symbols
    except FileError:
        return table_of(())


@per_file(otherwise=frozenset())
def derived_classes(files: FileSystem, binary: Binary, entry: Entry) -> frozenset[str]:
    """Return the classes in a file that descend from the runtime's bases."""
    from symsim._formats.rtti import find_derived_classes

    return find_derived_classes(files, binary, entry.bases)


def is_installed(files: FileSystem, path: str) -> bool:
    """Tell a file of the system, of Python, of a wheel or of conda. dpkg is too slow to ask."""
    if _SYSTEM_FOLDER.match(with_slashes(files.real_path(path))):
        return True
    # A wheel's data files lie outside site-packages, as in ENV/lib.
    is_in_venv = any(files.is_file(files.join(top, "pyvenv.cfg")) for top in ancestors(path))
    if (is_in_venv or enclosing_sites(path)) and find_distribution(files, path):
        return True
    return any(files.is_folder(files.join(top, "conda-meta")) for top in ancestors(path))


def is_mutable(binary: Binary, name: str) -> bool:
    """Tell whether an export is a variable that the program can change."""
    if isinstance(binary, ElfBinary):
        return binary.is_mutable(name)
    if isinstance(binary, MachOBinary):
        return name in binary.writable
    return isinstance(binary, PeBinary) and binary.is_writable(name)
