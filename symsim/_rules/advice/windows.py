"""Causes that only a Windows process can have."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.binding import Hops, PeGroup, describe_route
from symsim._loaders.windows.loader import target_of
from symsim._loaders.windows.names import (
    editions_without,
    first_releases,
    is_listed,
    is_of_windows,
    origin_of,
)
from symsim._loaders.windows.search import ERROR_BAD_EXE_FORMAT
from symsim._model.advice import Advice
from symsim._model.hints import Hint
from symsim._model.linkmap import Dependency, Module
from symsim._model.paths import base_name
from symsim._model.pe import PeBinary, ordinal_of
from symsim._model.phrases import listing
from symsim._rules.rule import ProcessFault

_MINGW_RUNTIME = re.compile(
    r"lib(gcc_s_\w+|stdc\+\+|winpthread|gomp|gfortran|quadmath|ssp)-\d+\.dll"
)


def led_by(known: Iterable[Hint], general: Advice) -> Advice:
    """Return advice in which what is known of a DLL, if anything, replaces the general guesses."""
    if not (hints := tuple(known)):
        return general
    rest = tuple(hint for hint in general.hints if hint.topic != "no-lead")
    return Advice(hints=hints + rest, proposals=general.proposals)


def explain_unresolved(simulation: Simulation, fault: ProcessFault) -> Iterator[Hint]:
    """Yield what the rules of Windows say about imports that a DLL does not answer."""
    if simulation.is_windows and fault.other is not None:
        yield from _on_lookups(simulation, fault, fault.other)
        yield from _on_private_copy(simulation, fault.module, fault.other)
        yield from _on_system_dll(simulation, fault)


def explain_outdated(dll: str, symbol: str) -> Iterator[Hint]:
    """Yield what it means that the machine's own DLL lacks a function, if it is one of those."""
    origin = origin_of(dll)
    if origin == "host":
        yield Hint.cause(f"{dll} comes with the graphics driver, which is too old to have {symbol}")
        yield Hint.guess("update the graphics driver")
    elif origin in ("windows", "api-set"):
        release = first_releases().get(symbol)
        since = f", which came with Windows {release}" if release else ""
        yield Hint.cause(f"{dll} is part of Windows, and that one is too old for {symbol}{since}")
        yield Hint.guess("run it on a later Windows, or use a build that supports this one")


def explain_missing(simulation: Simulation, request: Dependency) -> Iterator[Hint]:
    """Yield what is known of a DLL that is not found."""
    name, user = base_name(request.name).lower(), request.requester.name
    origin = origin_of(name)
    if request.kind == "forward":
        yield Hint.note(f"{user} forwards an imported name to {request.name}")
    if _MINGW_RUNTIME.fullmatch(name):
        yield Hint.cause(f"{name} is part of MinGW's runtime, and not of Windows")
        yield Hint.guess(f"link {user} with -static, so that it does not need the DLL")
    elif origin == "redistributable":
        where = "a renamed copy from" if "-" in name else "part of"
        yield Hint.cause(f"{name} is {where} the Visual C++ Redistributable, and not of Windows")
        yield Hint.guess(f"ship it beside {user}")
    elif origin == "api-set":
        yield Hint.cause(f"{name} is an API set that this Windows lacks: {user} is for a later one")
    elif origin == "windows" and not is_of_windows(name, simulation.program.binary.bits):
        yield Hint.cause(f"Windows has {name} only for 32-bit programs")
        yield Hint.guess(f"build {user} for x86, or do without it")
    elif (lacking := editions_without(name)) and not target_of(simulation).is_clean:
        yield Hint.cause(f"{name} is part of Windows, but is absent from {lacking}")
        yield Hint.guess(f"add the optional feature that has it, or delay-load it in {user}")
    elif origin == "windows" and not any(a.rule == "system-folder" for a in request.attempts):
        yield Hint.cause(
            "it is part of Windows, but the flags leave out LOAD_LIBRARY_SEARCH_SYSTEM32"
        )
    elif origin is None and request.kind != "open" and target_of(simulation).is_clean:
        yield (
            Hint.guess(
                f"ship it beside the program, as it is not known to be part of Windows; or, if "
                f"a host program or a driver supplies it, pass --host-dll {base_name(request.name)}"
            )
        )
    if is_listed(name, "older-in-some"):
        yield Hint.note(f"Windows 11 has an old {name} in System32, and loads that one instead")
    flags = getattr(request.requester.binary, "dependent_load_flags", 0)
    if flags and request.kind == "needed":
        yield Hint.note(
            f"{user} was linked with /DEPENDENTLOADFLAG:{flags:#x}, which limits the search"
        )


def explain_refused(simulation: Simulation, request: Dependency) -> Iterator[Hint]:
    """Yield what is known of a DLL that is refused."""
    machine = simulation.program.binary.machine
    if request.error_code == ERROR_BAD_EXE_FORMAT and request.attempts[-1].wrong_machine:
        name = base_name(request.name)
        yield Hint.cause(f"{name} was taken from a build for another architecture")
        yield Hint.guess(f"ship the {machine} build of {name}")


def explained_symbols(simulation: Simulation, fault: ProcessFault) -> set[str]:
    """Return the unresolved names that ``explain_unresolved`` accounts for in full."""
    if any(_on_system_dll(simulation, fault)):
        return set(fault.symbols)
    return {
        route[0].name
        for route in _failed_routes(simulation, fault)
        if route[0].name in route[0].module.binary.exports.names
        or ordinal_of(route[0].name) is not None
    }


def _failed_routes(simulation: Simulation, fault: ProcessFault) -> list[Hops]:
    return [
        group.routes[name]
        for group in simulation.groups_of(fault.module)
        if isinstance(group, PeGroup) and group.provider is None and group.target
        if group.target == fault.other
        for name in sorted(group.names)
    ]


def _on_lookups(simulation: Simulation, fault: ProcessFault, dll: Module) -> Iterator[Hint]:
    routes = _failed_routes(simulation, fault)
    if forwarded := [route for route in routes if len(route) > 1]:
        last = forwarded[0][-1]
        yield (
            Hint.cause(
                f"the import is forwarded, {describe_route(forwarded[0])}, and {dll.name} does "
                f"not export {last.name}"
            )
        )
    if hidden := [route[-1].name for route in routes if route[-1].name in dll.binary.exports.names]:
        yield (
            Hint.cause(
                f"{dll.name} has {listing(hidden, 3)}, but its table of names is not sorted, so "
                "the loader's binary search misses it"
            )
        )
    yield from _on_ordinals([route[-1].name for route in routes], dll)


def _on_ordinals(names: Sequence[str], dll: Module) -> Iterator[Hint]:
    if not isinstance(dll.binary, PeBinary):
        return
    ordinals = dll.binary.directory.ordinals
    if any(ordinal_of(name) is not None for name in names):
        span = f"run from {min(ordinals)} to {max(ordinals)}" if ordinals else "are all gone"
        yield Hint.cause(f"it is imported by ordinal, and the ordinals of {dll.name} {span}")
        yield Hint.guess("keep the ordinals fixed with a .def file, or import by name")
    elif any(ordinal_of(name) is not None for name in dll.binary.directory.names):
        yield Hint.note(f"{dll.name} has NONAME exports, which can be imported only by ordinal")


def _on_system_dll(simulation: Simulation, fault: ProcessFault) -> Iterator[Hint]:
    arrival = fault.other and simulation.arrival(fault.other)
    if fault.other and arrival and arrival.rule in ("system-folder", "KnownDLLs", "api-set"):
        yield from explain_outdated(fault.other.name, fault.symbols[0])


def _on_private_copy(simulation: Simulation, user: Module, dll: Module) -> Iterator[Hint]:
    """A copy beside a plug-in comes before the program's, and is easily left behind."""
    arrival, program = simulation.arrival(dll), simulation.program
    if arrival and arrival.rule == "dll-folder" and not program.assumed:
        yield Hint.guess(f"replace {dll.path} with the build that {user.name} was linked against")
