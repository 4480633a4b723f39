"""Words the assumptions of a step. No line names a process, so that those of a scan merge."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from symsim._loaders.simulation import BARE_PROGRAM
from symsim._loaders.windows.names import editions_without, is_listed, origin_of
from symsim._loaders.windows.order import AMBIENT_RULES
from symsim._loaders.windows.search import DllSearch, Query
from symsim._model.linkmap import Dependency, Module

CLEAN_WINDOWS = (
    "the target is a clean Windows 10 or later: its own DLLs are there, and the "
    "symbols imported from them are not checked"
)
_ON_ARM = "the target is Windows 11 on Arm, as no other loads ARM64EC code into an x64 process"


def state_assumptions(
    search: DllSearch, requests: Sequence[Dependency], queries: Mapping[Dependency, Query]
) -> Iterator[str]:
    """Yield the lines for the requests of one step, those that a user must act on first."""
    for request in requests:
        provider = request.provider
        if provider is None:
            continue
        if search.target.is_clean:
            yield from _on_releases(request, provider)
        if request.rule in AMBIENT_RULES and search.target.is_clean and request.kind != "open":
            where = "on PATH" if request.rule == "PATH" else "in the working directory"
            yield f"{provider.path} is found only {where}; the target machine has it there too"
        elif request.rule == "host":
            yield f"{provider.name.lower()} is supplied by a host program or a driver"
        elif origin_of(provider.name) == "redistributable" and search.target.owns(provider.path):
            yield f"{provider.name} is installed on this Windows, but a clean one lacks it"
        elif request.rule == "AddDllDirectory":
            yield from _ambiguity(search, request, queries[request])
        if search.program.machine == "x86_64" and getattr(provider.binary, "is_hybrid", False):
            yield _ON_ARM
    if search.program.is_hybrid and search.program.machine == "x86_64":
        yield _ON_ARM
    if search.program.is_any_cpu and search.program.path != BARE_PROGRAM:
        yield f"a .NET program for any CPU runs as {search.program.machine}"
    if search.target.is_clean and requests:
        yield CLEAN_WINDOWS


def _on_releases(request: Dependency, provider: Module) -> Iterator[str]:
    """Yield what differs between the releases and editions that the clean machine stands for."""
    name = provider.name.lower()
    if provider.assumed and request.kind == "needed" and (lacking := editions_without(name)):
        yield f"the target has {name}, which is absent from {lacking}"
    elif not provider.assumed and request.kind != "open" and is_listed(name, "known-in-some"):
        yield f"the shipped {name} is loaded; some releases of Windows use their own (KnownDLLs)"


def _ambiguity(search: DllSearch, request: Dependency, query: Query) -> Iterator[str]:
    fit = (a for a in search.survey(query) if a.outcome == "passed-over" and a.rule == request.rule)
    copies = list({search.disk.files.real_path(a.path): a.path for a in fit}.values())
    if len(copies) > 1:
        yield (
            f"{request.name} is ambiguous, as Windows searches added folders in no fixed order: "
            f"{copies[0]} is loaded, and not {copies[1]}"
        )
