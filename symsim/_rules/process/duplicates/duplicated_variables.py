"""Finds the variables that two modules each keep, and how sure it is that they are state.

Only symbols show them: the exports, or the static symbol table of a file that is not stripped.
"""

from __future__ import annotations

import re
from collections.abc import Sequence, Set

from symsim._demangle.predicates import (
    CPP_PREFIXES,
    enclosing_functions,
    is_external_variable,
    is_standard,
    outer_namespace,
)
from symsim._fs.files import FileSystem
from symsim._loaders.simulation import Simulation
from symsim._model.linkmap import Module
from symsim._model.symbols import SymbolTable
from symsim._rules.process.duplicates import data_access, evidence
from symsim._rules.process.duplicates.channels import holder_of, is_symbolic
from symsim._rules.process.duplicates.intended import is_from_toolchain, is_interchangeable

# Header libraries that are written to be compiled into every module.
_PER_MODULE = ("pybind11", "nanobind", "boost", "fmt", "Eigen", "nlohmann", "absl")
# An object that is built at start-up lies in writable memory even if it is const.
_NAMED_AS_CONSTANT = re.compile(r"(?:\d|^\?)k[A-Z]|^\?.*@[234].*B$")
_MSVC_RESERVED = re.compile(r"\?_[_A-Z]\w*@(?:ATL@)?@")  # what Visual C++'s headers define
_INITIALISER = "_GLOBAL__sub_I_"  # GCC and Clang, for each source file that builds globals


def find_duplicated(simulation: Simulation, ends: Sequence[Module]) -> set[str]:
    """Return the writable names that the loader does not join. The smaller end comes first."""
    files = simulation.files
    small, large = ends
    in_small, in_large = (evidence.writable_names(files, end.binary) for end in ends)
    in_small |= _exported_variables(small, in_large)
    in_small |= _exported_variables(small, large.binary.exports.names)
    names = (in_small & in_large) | _exported_variables(large, in_small)
    return {n for n in names if _must_be_one(n) and _is_apart(simulation, ends, n)}


def _exported_variables(module: Module, among: Set[str]) -> frozenset[str]:
    names = filter(_must_be_one, module.binary.exports.names & among)
    return frozenset(name for name in names if evidence.is_mutable(module.binary, name))


def _must_be_one(name: str) -> bool:
    if not name.startswith(CPP_PREFIXES):
        return name.isidentifier() and not (is_from_toolchain(name) or is_interchangeable(name))
    return is_external_variable(name) and _is_users(name) and not _NAMED_AS_CONSTANT.search(name)


def _is_users(name: str) -> bool:
    namespace = outer_namespace(name) or ""
    return not (
        is_standard(name)
        or namespace.startswith("__")
        or _MSVC_RESERVED.match(name)
        or namespace in _PER_MODULE
        or any(f"@{namespace}@@" in name for namespace in _PER_MODULE)
    )


def _is_apart(simulation: Simulation, ends: Sequence[Module], name: str) -> bool:
    """Tell whether two modules use separate instances. A local static follows its function."""
    exports = [end.binary.exports.names for end in ends]
    if not simulation.is_windows and not all(name in names for names in exports):
        shared = (f for f in enclosing_functions(name) if all(f in names for names in exports))
        name = next(shared, name)
    holders = {holder_of(simulation, end, name) for end in ends}
    return len(holders) > 1 and not any(_is_unused(simulation, end, name) for end in ends)


def _is_unused(simulation: Simulation, module: Module, name: str) -> bool:
    """Tell whether an ELF library exports a variable and never refers to it."""
    binary = module.binary
    if binary.format != "elf" or binary.kind == "program" or is_symbolic(module):
        return False
    exported = any(symbol.visibility == "default" for symbol in binary.exports._named(name))
    if not exported or any(name in group.names for group in simulation.groups_of(module)):
        return False
    return not data_access.reaches_directly(simulation.files, binary, name)


def sort_plain_names(
    files: FileSystem, ends: Sequence[Module], names: Set[str]
) -> tuple[set[str], set[str]]:
    """Split unmangled names into those of one variable, and those that may match by chance.

    One variable is inline, or comes with code that both modules have. Statics are in neither set.
    """
    if not names:
        return set(), set()
    one, other = (_definitions(files, end) for end in ends)
    pairs = [
        (name, {a.binding, b.binding})
        for name in names
        for a in one._named(name)
        for b in other._named(name)
        if a.size == b.size
    ]
    external = {name for name, bindings in pairs if bindings != {"local"}}
    if ends[0].binary.format == "pe":  # COFF has no sizes, and marks nothing as inline
        external = {name for name, bindings in pairs if bindings == {"global"}}
    if external and _share_code(ends, one, other):
        return external, set()
    inline = {name for name, bindings in pairs if bindings & {"weak", "unique"}}
    return inline, external - inline


def _definitions(files: FileSystem, module: Module) -> SymbolTable:
    if evidence.writable_names(files, module.binary):
        return evidence.static_symbols(files, module.binary)
    return module.binary.exports


def _share_code(ends: Sequence[Module], one: SymbolTable, other: SymbolTable) -> bool:
    """Tell whether both have a function of the user's that is neither static nor inline."""
    thunks = ends[0].binary.imports.names | ends[1].binary.imports.names
    is_pe = ends[0].binary.format == "pe"  # there, every file has parts of the C library
    for name in (one.names & other.names) - thunks:
        if name.startswith(CPP_PREFIXES):
            counts = _is_users(name) and is_external_variable(name)
        else:
            counts = not is_pe and _must_be_one(name)
        symbols = (*one._named(name), *other._named(name)) if counts else ()
        if any(s.kind == "function" and s.binding == "global" for s in symbols):
            return True
    return False


def find_constants(files: FileSystem, ends: Sequence[Module], names: Set[str]) -> frozenset[str]:
    """Return the names that the code of both modules treats as constants."""
    found = frozenset(names)
    for end in ends:
        found = found and data_access.constant_names(files, end.binary, tuple(sorted(found)))
    return found


def find_mutable(files: FileSystem, ends: Sequence[Module], names: Set[str]) -> set[str]:
    """Return the names that cannot be const.

    A const object is writable only if code builds it. A local or inline one then has a guard, and
    any other needs an initialiser in its file. An MSVC name says whether it is const.
    """
    tables = [_definitions(files, end) for end in ends]
    full = [t for t, end in zip(tables, ends, strict=True) if t is not end.binary.exports]
    builds_nothing = any(not any(n.startswith(_INITIALISER) for n in t.names) for t in full)

    def is_mutable(name: str) -> bool:
        if name.startswith("?"):
            return True
        symbols = [symbol for table in tables for symbol in table._named(name)]
        if any(data_access.guard_of(name) in table.names for table in tables):
            return False
        is_inline = name.startswith("_ZZ") or any(s.binding in ("weak", "unique") for s in symbols)
        return is_inline or builds_nothing

    return set(filter(is_mutable, names))
