"""Causes that only a Windows process can have."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.binding import Hops, PeGroup, describe_route
from symsim._loaders.windows.loader import target_of
from symsim._loaders.windows.names import origin_of
from symsim._loaders.windows.search import ERROR_BAD_EXE_FORMAT
from symsim._model.findings import CAUSE, GUESS, NOTE
from symsim._model.linkmap import Dependency, Module, base_name
from symsim._model.pe import PeBinary, ordinal_of
from symsim._model.phrases import listing
from symsim._rules.rule import Fault

_MINGW_RUNTIME = re.compile(
    r"lib(gcc_s_\w+|stdc\+\+|winpthread|gomp|gfortran|quadmath|ssp)-\d+\.dll"
)
_OTHER_GUESSES = {
    "assembly": "ship the assembly's folder and manifest, or take it out of the manifest",
    "forwarder-cycle": "correct the entry in the .def file, so that one DLL defines the name",
}


def explain_windows(simulation: Simulation, fault: Fault) -> list[str]:
    """Return the hints on a load failure that follow from the rules of Windows."""
    rule, request = fault.finding.rule, fault.dependency
    if rule == "unresolved-symbol" and fault.other is not None:
        return [
            *_on_lookups(simulation, fault, fault.other),
            *_on_runtime(fault.module, fault.other),
            *_on_private_copy(simulation, fault.module, fault.other),
        ]
    if rule == "missing-library" and request is not None:
        return list(_on_missing(simulation, request))
    if rule == "unloadable-library" and request is not None:
        return list(_on_refused(simulation, request))
    guess = _OTHER_GUESSES.get(fault.cause)
    return [GUESS + guess] if guess else []


def _on_missing(simulation: Simulation, request: Dependency) -> Iterator[str]:
    name, user = base_name(request.name).lower(), request.requester.name
    origin = origin_of(name)
    if request.kind == "forward":
        yield f"{NOTE}{user} forwards an imported name to {request.name}"
    if _MINGW_RUNTIME.fullmatch(name):
        yield f"{CAUSE}{name} is part of MinGW's runtime, and not of Windows"
        yield f"{GUESS}link {user} with -static, so that it does not need the DLL"
    elif origin == "redistributable":
        where = "a renamed copy from" if "-" in name else "part of"
        yield f"{CAUSE}{name} is {where} the Visual C++ Redistributable, and not of Windows"
        yield f"{GUESS}ship it beside {user}"
    elif origin == "api-set":
        yield f"{CAUSE}{name} is an API set that this Windows lacks: {user} is for a later one"
    elif origin == "windows" and not any(a.rule == "system-folder" for a in request.attempts):
        yield f"{CAUSE}it is part of Windows, but the flags leave out LOAD_LIBRARY_SEARCH_SYSTEM32"
    elif origin is None and request.kind != "open" and target_of(simulation).is_clean:
        yield (
            f"{GUESS}ship it beside the program, as it is not known to be part of Windows; or, if "
            f"a host program or a driver supplies it, pass --host-dll {base_name(request.name)}"
        )
    flags = getattr(request.requester.binary, "dependent_load_flags", 0)
    if flags and request.kind == "needed":
        yield f"{NOTE}{user} was linked with /DEPENDENTLOADFLAG:{flags:#x}, which limits the search"


def _on_refused(simulation: Simulation, request: Dependency) -> Iterator[str]:
    reason = request.attempts[-1].reason or ""
    if request.error_code == ERROR_BAD_EXE_FORMAT and reason.startswith("it is for "):
        machine = simulation.program.binary.machine
        yield f"{CAUSE}a process can load only DLLs of its own architecture"
        yield f"{GUESS}ship the {machine} build of {base_name(request.name)}"


def explained_symbols(simulation: Simulation, fault: Fault) -> set[str]:
    """Return the unresolved names that ``explain_windows`` accounts for in full."""
    return {
        route[0].name
        for route in _failed_routes(simulation, fault)
        if route[0].name in route[0].module.binary.exports.names
        or ordinal_of(route[0].name) is not None
    }


def _failed_routes(simulation: Simulation, fault: Fault) -> list[Hops]:
    return [
        group.routes[name]
        for group in simulation.groups_of(fault.module)
        if isinstance(group, PeGroup) and group.provider is None and group.target
        if group.target == fault.other
        for name in sorted(group.names)
    ]


def _on_lookups(simulation: Simulation, fault: Fault, dll: Module) -> Iterator[str]:
    routes = _failed_routes(simulation, fault)
    if forwarded := [route for route in routes if len(route) > 1]:
        last = forwarded[0][-1]
        yield (
            f"{CAUSE}the import is forwarded, {describe_route(forwarded[0])}, and {dll.name} does "
            f"not export {last.name}"
        )
    if hidden := [route[-1].name for route in routes if route[-1].name in dll.binary.exports.names]:
        yield (
            f"{CAUSE}{dll.name} has {listing(hidden, 3)}, but its table of names is not sorted, so "
            "the loader's binary search misses it"
        )
    yield from _on_ordinals([route[-1].name for route in routes], dll)


def _on_ordinals(names: Sequence[str], dll: Module) -> Iterator[str]:
    if not isinstance(dll.binary, PeBinary):
        return
    ordinals = dll.binary.directory.ordinals
    if any(ordinal_of(name) is not None for name in names):
        span = f"run from {min(ordinals)} to {max(ordinals)}" if ordinals else "are all gone"
        yield f"{CAUSE}it is imported by ordinal, and the ordinals of {dll.name} {span}"
        yield f"{GUESS}keep the ordinals fixed with a .def file, or import by name"
    elif any(ordinal_of(name) is not None for name in dll.binary.directory.names):
        yield f"{NOTE}{dll.name} has NONAME exports, which can be imported only by ordinal"


def _on_private_copy(simulation: Simulation, user: Module, dll: Module) -> Iterator[str]:
    """A copy beside a plug-in comes before the program's, and is easily left behind."""
    arrival, program = simulation.arrival(dll), simulation.program
    if arrival and arrival.rule == "dll-folder" and not program.assumed:
        yield f"{GUESS}replace {dll.path} with the build that {user.name} was linked against"


def _on_runtime(user: Module, dll: Module) -> Iterator[str]:
    """The redistributable must be at least as new as the toolset of everything that uses it."""
    if origin_of(dll.name) != "redistributable":
        return
    assert isinstance(user.binary, PeBinary) and isinstance(dll.binary, PeBinary)
    built, version = user.binary.linker_version, dll.binary.file_version
    if version and version[0] == built[0] and version[:2] < built:
        yield (
            f"{CAUSE}{dll.name} is version {version[0]}.{version[1]}, older than the toolset "
            f"{built[0]}.{built[1]} that built {user.name}"
        )
        yield f"{GUESS}ship the Visual C++ runtime of the newest toolset that was used"
