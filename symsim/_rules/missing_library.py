"""missing-library: no candidate was found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._loaders.simulation import Simulation
from symsim._model.findings import Finding, Severity
from symsim._model.linkmap import Dependency
from symsim._model.phrases import listing
from symsim._model.settings import Settings
from symsim._rules.debug_runtime import needs_debug_runtime
from symsim._rules.rule import Fault, Rule
from symsim._rules.wording import (
    chain_line,
    is_refused,
    loader_line,
    real_paths,
    searched_lines,
    with_code,
)

_EXPLANATION = """\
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
"""


def _judge(simulation: Simulation, _settings: Settings) -> Iterator[Fault]:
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
        tolerance = request.kind if request.kind in ("preload", "delay") else ""
        groups.setdefault((request.step, name, tolerance), []).append(request)
    for requests in groups.values():
        yield _report(simulation, requests)


def _report(simulation: Simulation, requests: Sequence[Dependency]) -> Fault:
    first = requests[0]
    users = list(dict.fromkeys(request.requester for request in requests))
    who = listing(dict.fromkeys(user.name for user in users), 3)
    severity: Severity = "warning" if first.kind == "preload" else "error"
    message = {
        "interpreter": f"the loader {first.name}, which starts {who}, is not found",
        "preload": f"the preload {first.name} is not found, so the loader goes on without it",
        "open": f"{first.name} is not found, so it cannot be opened",
        "delay": f"{first.name}, delay-loaded by {who}, is not found; it fails at first call",
    }.get(first.kind, f"{first.name}, needed by {who}, is not found")
    finding = Finding(
        rule=RULE.name,
        severity=severity,
        message=with_code(message, first.error_code),
        paths=real_paths(users),
        evidence=(
            *chain_line(simulation, first.requester),
            *searched_lines(first.attempts),
            *loader_line(first.error),
        ),
    )
    return Fault(finding=finding, step=first.step, module=first.requester, dependency=first)


RULE = Rule(
    name="missing-library",
    summary="a library is needed, and no candidate was found",
    explanation=_EXPLANATION,
    judge=_judge,
)
