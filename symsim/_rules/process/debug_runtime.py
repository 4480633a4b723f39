"""debug-runtime: a Windows build uses a runtime that only Visual Studio installs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.loader import target_of
from symsim._loaders.windows.names import origin_of
from symsim._loaders.windows.target import Target
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.linkmap import Dependency
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.rule import ProcessFault, check, in_process, on_windows

RULE = find_rule("debug-runtime")


def needs_debug_runtime(request: Dependency) -> bool:
    """Tell whether a request is for a debug runtime. This rule reports those, found or not."""
    return origin_of(base_name(request.name)) == "debug-runtime"


def report_debug_runtime(target: Target, requests: Sequence[Dependency]) -> Fault | None:
    """Return one finding for all the requests for a debug runtime; None if there are none."""
    wanted = list(filter(needs_debug_runtime, requests))
    if not wanted:
        return None
    users = [r.requester for r in wanted if origin_of(r.requester.name) != "debug-runtime"]
    who = listing(dict.fromkeys(user.name for user in users if not user.assumed), 3)
    names = list(dict.fromkeys(base_name(request.name).lower() for request in wanted))
    absent = dict.fromkeys(r.name.lower() for r in wanted if r.provider is None)
    is_installed = all(r.provider and target.owns(r.provider.path) for r in wanted)
    ending = "is on no clean machine (Windows error 126)" if absent else "may not be shipped"
    is_openmp = names[0].startswith("libomp")
    option = "/openmp:llvm" if is_openmp else "/MDd, as in a Debug configuration"
    return Fault(
        rule=RULE.name,
        effect="risky" if is_installed else "broken",
        message=f"the debug runtime ({listing(names)}), needed by {who or 'the program'}, {ending}",
        files=roles(importer=users, provider=(request.provider for request in wanted)),
        names=tuple(names),
        evidence=(f"not found: {listing(absent)}",) if absent else (),
        hints=(
            Hint.cause(f"it was compiled with {option}; only Visual Studio installs these DLLs"),
            Hint.guess("ship a Release build (/MD or /MT)")
            if not is_openmp
            else Hint.guess("compile with /openmp, or ship LLVM's own libomp.dll"),
        ),
    )


@check(Simulation, RULE.name, applies=on_windows)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    by_step: dict[int, list[Dependency]] = {}
    for request in filter(needs_debug_runtime, simulation.link_map.dependencies):
        by_step.setdefault(request.step, []).append(request)
    for step, requests in by_step.items():
        if fault := report_debug_runtime(target_of(simulation), requests):
            yield in_process(fault, step, requests[0].requester)
