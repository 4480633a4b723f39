"""unloadable-library: a file was found, and the loader refuses it."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice, Proposal, guessing
from symsim._model.elf import ElfBinary
from symsim._model.hints import Hint
from symsim._model.linkmap import Dependency, Refusal
from symsim._model.paths import base_name, folder_of
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.advice import changes, windows
from symsim._rules.advice.bad_files import advise_on_bad_file
from symsim._rules.advice.neighbourhood import usable_copies
from symsim._rules.explanations import find_rule
from symsim._rules.process.shadowing.advice import advise_on_losing_copy
from symsim._rules.rule import ProcessFault, check
from symsim._rules.wording import (
    chain_line,
    describe_rule,
    is_refused,
    request_lines,
    requesting_files,
    with_code,
)

RULE = find_rule("unloadable-library")


_GUESSES = {
    "executable-stack": "relink it with -z noexecstack, or run patchelf --clear-execstack on it",
    "isa-level": "use a build for an older CPU",
    "relr": "relink it without -z pack-relative-relocs",
    "protected-copy": "rebuild the program with -fPIC or -mno-direct-extern-access",
    "assembly": "ship the assembly's folder and manifest, or take it out of the manifest",
    "forwarder-cycle": "correct the entry in the .def file, so that one DLL defines the name",
}
_INITIAL_EXEC = (
    Hint.cause(
        "its thread-local data is used by code of the initial-exec model, which is meant for "
        "libraries that are loaded at start-up"
    ),
    Hint.guess("rebuild it with -ftls-model=global-dynamic"),
)


def _advise(simulation: Simulation, fault: ProcessFault) -> Iterator[Advice]:
    advice = advise_on_losing_copy(simulation, fault) + _ways_round(simulation, fault)
    advice += guessing(_GUESSES[fault.kind]) if fault.kind in _GUESSES else Advice()
    if fault.kind == "bad-file" and fault.dependency:
        advice += advise_on_bad_file(simulation.files, fault.dependency, fault.paths[0])
    request = fault.dependency if simulation.is_windows else None
    yield windows.led_by(windows.explain_refused(simulation, request) if request else (), advice)


def _ways_round(simulation: Simulation, fault: ProcessFault) -> Advice:
    """Propose a later copy, or loading at start-up."""
    request, binary = fault.dependency, fault.module.binary
    if request is not None:
        real_path = simulation.files.real_path
        copies = (copy.path for copy in simulation.passed_over(request))
        others = (path for path in copies if real_path(path) != real_path(fault.paths[0]))
        later = usable_copies(simulation, others)
        if not later:
            return Advice()
        text = f"the search ends at that file, and never reaches the good copy {later[0]}"
        return Advice(
            hints=(Hint.note(text, roles(loser=later[0])),),
            proposals=(
                *changes.drop_folder(simulation, folder_of(fault.paths[0])),
                *changes.add_folder(simulation, folder_of(later[0]), fault.step),
            ),
        )
    proposals: list[Proposal] = []
    if fault.kind in ("static-tls", "executable-stack", "no-open"):
        proposals += changes.preload(simulation, fault.module.path)
    if fault.kind == "static-tls" and isinstance(binary, ElfBinary) and binary.tls:
        room = 1 << (binary.tls.size + 1024).bit_length()
        proposals += changes.add_tunable(simulation, f"glibc.rtld.optional_static_tls={room}")
    return Advice(hints=_INITIAL_EXEC if fault.kind == "static-tls" else (), proposals=proposals)


@check(Simulation, RULE.name, advise=_advise)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    for request in simulation.link_map.dependencies:
        is_ignored = request.kind == "auxiliary" and not simulation.link_map.crashes_on(request)
        if request.provider is None and not is_ignored and is_refused(request):
            yield _refused_file(simulation, request)
    for refusal in simulation.link_map.refusals:
        yield _refused_module(simulation, refusal)


def _refused_file(simulation: Simulation, request: Dependency) -> ProcessFault:
    attempt = next(a for a in reversed(request.attempts) if a.outcome == "refused")
    evidence = request_lines(simulation, request)
    if attempt.rule != "path":
        evidence.append(f"found for {request.requester.name} through {describe_rule(attempt)}")
    if crashes := simulation.link_map.crashes_on(request):
        evidence.append("the loader crashes on it, so the program cannot catch the failure")
    verb = "preloaded" if request.kind == "preload" else "loaded"
    message = f"{base_name(attempt.path)} cannot be {verb}: {attempt.reason}"

    return ProcessFault(
        rule=RULE.name,
        effect="risky" if request.kind == "preload" and not crashes else "broken",
        message=with_code(message, request.error_code),
        files=roles(subject=attempt.path, importer=requesting_files(simulation, [request])),
        names=(request.name,),
        causes=(attempt.path,),
        evidence=tuple(evidence),
        loader_error=request.error,
        step=request.step,
        module=request.requester,
        dependency=request,
        kind="bad-file",
    )


def _refused_module(simulation: Simulation, refusal: Refusal) -> ProcessFault:
    module = refusal.module

    return ProcessFault(
        rule=RULE.name,
        message=with_code(f"{module.name} cannot be loaded: {refusal.reason}", refusal.error_code),
        files=roles(subject=module.path),
        symbols=refusal.symbols,
        evidence=tuple(chain_line(simulation, module)),
        loader_error=refusal.error,
        step=refusal.step,
        module=module,
        kind=refusal.cause,
    )
