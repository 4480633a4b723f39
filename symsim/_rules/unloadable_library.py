"""unloadable-library: a file was found, and the loader refuses it."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._loaders.simulation import Simulation
from symsim._model.findings import Finding
from symsim._model.linkmap import Dependency, Refusal, base_name
from symsim._model.settings import Settings
from symsim._rules.rule import Fault, Rule
from symsim._rules.wording import (
    chain_line,
    describe_rule,
    is_refused,
    loader_line,
    real_paths,
    with_code,
)

_EXPLANATION = """\
The search found a file, and the loader will not load it. The search ends there, even if a good
copy lies further on.

The file may be no library at all: empty, truncated, a linker script, a Git LFS pointer, a program.
Replace or remove it.

Or it is a sound library that this process cannot take:
  static TLS        It reaches thread-local data at a fixed offset, and the small reserve for
                    libraries opened at run time is too small. Preload it, or rebuild it with
                    -ftls-model=global-dynamic.
  executable stack  From glibc 2.41, dlopen refuses a library that asks for one. Relink it with
                    -z noexecstack, or run patchelf --clear-execstack.
  CPU level         It is marked as needing a newer x86-64 CPU.
  DT_RELR           It has packed relocations, which this loader does not accept.

In `symsim link` it is an input that the linker refuses: corrupt, for another machine, or an archive
with no index.
"""


def _judge(simulation: Simulation, _settings: Settings) -> Iterator[Fault]:
    seen = set()
    for request in simulation.link_map.dependencies:
        if request.provider is None and request.kind != "auxiliary" and is_refused(request):
            fault = _refused_file(simulation, request)
            if (key := (request.step, fault.finding.paths[0], fault.finding.severity)) not in seen:
                seen.add(key)
                yield fault
    for refusal in simulation.link_map.refusals:
        yield _refused_module(simulation, refusal)


def _refused_file(simulation: Simulation, request: Dependency) -> Fault:
    attempt = next(a for a in reversed(request.attempts) if a.outcome == "refused")
    evidence = chain_line(simulation, request.requester)
    if attempt.rule != "path":
        evidence.append(f"found for {request.requester.name} through {describe_rule(attempt)}")
    verb = "preloaded" if request.kind == "preload" else "loaded"
    message = f"{base_name(attempt.path)} cannot be {verb}: {attempt.reason}"
    finding = Finding(
        rule=RULE.name,
        severity="warning" if request.kind == "preload" else "error",
        message=with_code(message, request.error_code),
        paths=(attempt.path, *real_paths([request.requester])),
        evidence=(*evidence, *loader_line(request.error)),
    )
    return Fault(
        finding=finding,
        step=request.step,
        module=request.requester,
        dependency=request,
        cause="bad-file",
    )


def _refused_module(simulation: Simulation, refusal: Refusal) -> Fault:
    module = refusal.module
    finding = Finding(
        rule=RULE.name,
        severity="error",
        message=with_code(f"{module.name} cannot be loaded: {refusal.reason}", refusal.error_code),
        paths=(module.path,),
        symbols=refusal.symbols,
        evidence=(*chain_line(simulation, module), *loader_line(refusal.error)),
    )
    return Fault(finding=finding, step=refusal.step, module=module, cause=refusal.cause)


RULE = Rule(
    name="unloadable-library",
    summary="a library was found, and the loader refuses it",
    explanation=_EXPLANATION,
    judge=_judge,
)
