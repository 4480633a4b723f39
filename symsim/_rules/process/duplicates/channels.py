"""Finds the pairs of modules that call each other in C++, and so can pass objects.

C interfaces, virtual calls and names looked up at run time leave no such trace.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator

import attrs

from symsim._demangle.predicates import CPP_PREFIXES, is_inline, is_standard
from symsim._loaders.simulation import Simulation
from symsim._model.elf import ElfBinary
from symsim._model.linkmap import BindingGroup, Module
from symsim._model.paths import base_name
from symsim._rules.process.duplicates.context import Context
from symsim._rules.process.duplicates.data_access import reaches_directly
from symsim._rules.process.duplicates.evidence import is_mutable

_STANDARD_LIBRARIES = ("libstdc++", "libc++", "msvcp", "vcruntime", "libc.so", "libgcc_s")


@attrs.frozen(kw_only=True, eq=False)
class Channel:
    """The C++ names that one module takes from another."""

    importer: Module
    provider: Module
    names: frozenset[str]

    @property
    def smaller_first(self) -> list[Module]:
        """The two ends, in the order in which they are cheaper to examine."""
        ends = (self.importer, self.provider)
        return sorted(ends, key=lambda end: len(end.binary.exports) + len(end.binary.imports))


def find_channels(context: Context) -> Iterator[Channel]:
    """Yield the channels between loaded files, by importer in load order."""
    simulation = context.simulation
    for importer in simulation.link_map.modules:
        groups: dict[Module, list[BindingGroup]] = {}
        if importer.loaded:
            for group in simulation.groups_of(importer):
                provider = group.provider
                if provider and provider is not importer and _may_carry_objects(group, provider):
                    groups.setdefault(provider, []).append(group)
        for provider, found in groups.items():
            if not context.passes_over(importer, provider):
                names = frozenset().union(*(_crossing_names(simulation, group) for group in found))
                if names:
                    yield Channel(importer=importer, provider=provider, names=names)


def _may_carry_objects(group: BindingGroup, provider: Module) -> bool:
    if provider.assumed or is_standard_library(provider.path):
        return False
    return group.kind == "copy" or any(n.startswith(CPP_PREFIXES) for n in group.names)


def _keeps_own_variable(simulation: Simulation, library: Module, name: str) -> bool:
    """Tell whether a library goes on using its own variable after the program has copied it."""
    if is_symbolic(library):
        return True
    binary = library.binary
    if holder := provider_of(simulation, library, name):
        return holder is library
    return is_mutable(binary, name) and (
        any(symbol.visibility == "protected" for symbol in binary.exports._named(name))
        or reaches_directly(simulation.files, binary, name)
    )


def is_symbolic(module: Module) -> bool:
    """Tell whether an ELF library is tied to its own definitions, as -Bsymbolic does."""
    return isinstance(module.binary, ElfBinary) and module.binary.symbolic


@functools.lru_cache(maxsize=4096)
def is_standard_library(path: str) -> bool:
    """Tell a runtime of the compiler or of the system by its file name."""
    return base_name(path).lower().startswith(_STANDARD_LIBRARIES)


def _crossing_names(simulation: Simulation, group: BindingGroup) -> list[str]:
    """Return the C++ names that a group takes, except inline code that the importer has too."""
    source = group.provider if group.kind == "copy" else None  # a split copy counts even in C
    split = (
        [name for name in group.names if _keeps_own_variable(simulation, source, name)]
        if source
        else []
    )
    names = [name for name in group.names if name.startswith(CPP_PREFIXES)]
    own = group.importer.binary.exports.names
    names = [
        n
        for n in names
        if n not in own or (group.symbol(n).binding == "global" and not is_inline(n))
    ]
    return [*split, *itertools.filterfalse(is_standard, names)]


def provider_of(simulation: Simulation, module: Module, name: str) -> Module | None:
    """Return where a module's references to a name lead; None if the loader binds none."""
    groups = simulation.groups_of(module)
    return next((g.provider for g in groups if name in g.names), None)


def holder_of(simulation: Simulation, module: Module, name: str) -> Module:
    """Return the module whose instance of a variable this one uses; by default, its own.

    A copy relocation moves a library's variable into the program, and that still counts as the
    library's instance. But a library that is tied to its own definition stays with the original.
    """
    holder = provider_of(simulation, module, name) or module
    program = simulation.program
    if program in (module, holder) and (source := copy_source(simulation, name)):
        return program if _keeps_own_variable(simulation, source, name) else source
    return holder


def copy_source(simulation: Simulation, name: str) -> Module | None:
    """Return the library from which the program copies a variable, if it does."""
    groups = simulation.groups_of(simulation.program)
    return next((g.provider for g in groups if g.kind == "copy" and name in g.names), None)
