"""Two heaps: a library that replaces malloc, and that only a part of the process gets.

An allocator such as tcmalloc works if it comes first for every module. If a plug-in brings it, the
C++ library may have bound its operator new to another. A string that the C++ library has grown is
then freed into the wrong heap, by the destructor that the plug-in has inline.
"""

from __future__ import annotations

from collections.abc import Iterator, Set

from symsim._loaders.simulation import Simulation
from symsim._model.hints import Hint
from symsim._model.linkmap import Module
from symsim._rules.process.duplicates.intended import is_c_library
from symsim._rules.process.duplicates.wording import make_fault
from symsim._rules.rule import ProcessFault

_NEW = frozenset(("_Znwm", "_Znwj"))
_DELETE = frozenset(("_ZdlPv", "_ZdlPvm", "_ZdlPvj"))
_CPP_LIBRARIES = ("libstdc++", "libc++")


def judge_allocators(simulation: Simulation) -> Iterator[ProcessFault]:
    """Yield a fault for each allocator that a C++ library and one of its users disagree on."""
    modules = [m for m in simulation.link_map.modules if m.loaded and m.binary.format == "elf"]
    allocators = [m for m in modules if m.step and _has_own_heap(m)]
    for user in modules if allocators else ():
        frees = _provider(simulation, user, _DELETE)
        for runtime in _cpp_libraries_of(simulation, user):
            allocates = _provider(simulation, runtime, _NEW)
            ends = [end for end in (frees, allocates) if end in allocators]
            if frees and allocates and frees is not allocates and ends:
                allocators.remove(ends[0])
                yield _report(simulation, user, runtime, ends[0], is_users=ends[0] is frees)


def _has_own_heap(module: Module) -> bool:
    names = module.binary.exports.names
    return "malloc" in names and not _NEW.isdisjoint(names) and not is_c_library(module)


def _provider(simulation: Simulation, importer: Module, names: Set[str]) -> Module | None:
    groups = (g for g in simulation.groups_of(importer) if not names.isdisjoint(g.names))
    return next((group.provider for group in groups), None)


def _cpp_libraries_of(simulation: Simulation, user: Module) -> list[Module]:
    """Return those from which a module takes a member of std::string."""
    groups = (g for g in simulation.groups_of(user) if g.provider and g.provider is not user)
    strings = (g.provider for g in groups if any("12basic_string" in name for name in g.names))
    return [m for m in dict.fromkeys(strings) if m and m.name.startswith(_CPP_LIBRARIES)]


def _report(
    simulation: Simulation, user: Module, runtime: Module, allocator: Module, *, is_users: bool
) -> ProcessFault:
    served, other = (user, runtime) if is_users else (runtime, user)
    cause = (
        f"{allocator.name} replaces malloc and operator new, but was loaded only at run time, so "
        "memory from one heap is freed into the other"
    )
    guess = f"build without {allocator.name}, or load it first of all: LD_PRELOAD={allocator.path}"
    return make_fault(
        simulation,
        allocator,
        other,
        kind="allocator",
        effect="risky",
        message=f"two heaps: {served.name} gets {allocator.name}'s, and {other.name} another",
        symbols=(),
        evidence=[f"{user.name} frees the strings that {runtime.name} allocates"],
        hints=[Hint.cause(cause), Hint.guess(guess)],
        also=[served],
    )
