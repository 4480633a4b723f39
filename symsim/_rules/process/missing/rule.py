"""missing-library: no candidate was found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._loaders.simulation import Simulation
from symsim._model.faults import Effect
from symsim._model.linkmap import Dependency, base_name
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.process.debug_runtime import needs_debug_runtime
from symsim._rules.process.missing.advice import advise_on_missing
from symsim._rules.rule import ProcessFault, Rule, check
from symsim._rules.wording import (
    is_refused,
    request_lines,
    requesting_files,
    searched_lines,
    source_of,
    with_code,
)

RULE = Rule(
    name="missing-library",
    summary="a library is needed, and no candidate was found",
    explanation="""\
The loader looked for a library and found no file that it could use.

It looks only where its rules say. On Linux that is the RPATH, LD_LIBRARY_PATH, the RUNPATH,
ld.so.cache and the default folders; on Windows, the program's folder, the system folders, the
working directory and PATH. A copy anywhere else does not count, and a file for another
architecture is skipped. The finding lists the folders that were tried.

Symbols that the missing library might have supplied are not reported separately.

In `symsim link` it is an input that the linker cannot find or, as a warning, a library that links
and that the loader will then not find.

To fix it, install the library, or put its folder on the search path. If the name differs from an
installed one only in its last number, the file was built against another release of that library.
""",
)


def _retell(group: Sequence[ProcessFault]) -> str | None:
    requests = [fault.dependency for fault in group if fault.dependency]
    names = {fault.names: base_name(r.name) for fault, r in zip(group, requests, strict=True)}
    if len(names) == 1:
        return None
    importers = (file for fault in group for file in fault.files if file.role == "importer")
    who = listing(dict.fromkeys(base_name(file.path) for file in importers), 3)
    return f"{listing(names.values(), 8)}{f', needed by {who},' if who else ''} are not found"


@check(Simulation, RULE.name, advise=advise_on_missing, retell=_retell)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    failed = [d for d in simulation.link_map.dependencies if d.provider is None]
    no_loader = any(d.kind == "interpreter" for d in failed)
    groups: dict[tuple[int, str, str], list[Dependency]] = {}
    for request in failed:
        if request.kind == "auxiliary" or is_refused(request):
            continue
        if simulation.is_windows and needs_debug_runtime(request):
            continue  # a rule of its own
        if no_loader and request.kind != "interpreter":  # most likely the wrong system altogether
            continue
        name = request.name.lower() if simulation.is_windows else request.name
        kind: str = request.kind if request.kind in ("preload", "delay") else ""
        groups.setdefault((request.step, name, kind), []).append(request)
    for (_, name, kind), requests in groups.items():
        yield _report(simulation, requests, name, kind)


def _report(
    simulation: Simulation, requests: Sequence[Dependency], name: str, kind: str
) -> ProcessFault:
    first = requests[0]
    users = list(dict.fromkeys(request.requester for request in requests))
    who = listing(dict.fromkeys(user.name for user in users), 3)
    effect: Effect = "risky" if first.kind == "preload" else "broken"
    message = {
        "interpreter": f"the loader {first.name}, which starts {who}, is not found",
        "preload": f"the preload {first.name} is not found, so the loader goes on without it",
        "open": f"{first.name} is not found, so it cannot be opened",
        "delay": f"{first.name}, delay-loaded by {who}, is not found; it fails at first call",
    }.get(first.kind, f"{first.name}, needed by {who}, is not found")
    if line := source_of(simulation, first):
        message = (
            f"{first.name}, which {base_name(line.path)} opens at line {line.line}, is not found"
        )
    return ProcessFault(
        rule=RULE.name,
        effect=effect,
        message=with_code(message, first.error_code),
        kind=kind,
        files=roles(importer=requesting_files(simulation, requests)),
        names=(name,),
        causes=((name, kind),),
        evidence=(*request_lines(simulation, first), *searched_lines(first.attempts)),
        loader_error=first.error,
        step=first.step,
        module=first.requester,
        dependency=first,
    )
