"""old-runtime: the Visual C++ runtime is older than the toolset of a module that uses it.

See Microsoft's "C++ binary compatibility between Visual Studio versions", and for std::mutex the
notes to the release vs-2022-17.10 of microsoft/STL.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import attrs

from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.toolsets import (
    CONSTEXPR_MUTEX,
    Release,
    has_constexpr_mutex,
    may_lock_in,
    runtime_release,
    toolset_of,
)
from symsim._model.advice import Advice
from symsim._model.faults import CommonCause, Effect, Fault
from symsim._model.hints import Hint
from symsim._model.linkmap import Dependency, Module
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._rules.advice import changes
from symsim._rules.explanations import find_rule
from symsim._rules.process.skew.summary import (
    Summary,
    other_copies,
    unresolved_among,
    with_unresolved,
)
from symsim._rules.rule import ProcessFault, check, on_windows
from symsim._rules.wording import describe_arrival

RULE = find_rule("old-runtime")
_COPIES_TRIED = 2


@attrs.frozen
class _Use:
    """A module that was built by a newer toolset than the runtime which it gets."""

    request: Dependency
    runtime: Module
    release: Release
    toolset: Release

    @property
    def crosses_break(self) -> bool:
        is_across = self.release < CONSTEXPR_MUTEX <= self.toolset
        return is_across and may_lock_in(self.request.requester.binary, self.runtime.binary)


def find_outdated_uses(simulation: Simulation) -> list[_Use]:
    """Return each request that an older runtime answers."""
    uses = []
    for request in simulation.link_map.dependencies:
        runtime = request.provider
        release = runtime_release(runtime.binary) if runtime and request.kind != "open" else None
        if runtime and release:
            toolset = toolset_of(request.requester.binary)
            if toolset and toolset[0] == release[0] and release < toolset:
                uses.append(_Use(request, runtime, release, toolset))
    return uses


def _advise(simulation: Simulation, fault: ProcessFault) -> Iterator[Advice]:
    """Propose the copies at hand that are new enough for every user."""
    request, runtime = fault.dependency, fault.other
    assert request is not None and runtime is not None
    needed = max(use.toolset for use in find_outdated_uses(simulation) if use.runtime == runtime)
    copies = (c for c in other_copies(simulation, fault) if (runtime_release(c) or ()) >= needed)
    proposals = [
        proposal
        for copy in itertools.islice(copies, _COPIES_TRIED)
        for proposal in changes.prefer_copy(simulation, request, copy.path)
    ]
    guess = (
        f"replace {runtime.path}, and the runtime's DLLs beside it, with those of the Visual C++ "
        f"Redistributable {_dotted(needed)} or later"
    )
    yield Advice(proposals=proposals, otherwise=(Hint.guess(guess),))


@check(Simulation, RULE.name, applies=on_windows, advise=_advise, late=True)
def _judge(simulation: Simulation, so_far: Sequence[Fault]) -> Iterator[ProcessFault]:
    groups: dict[tuple[CommonCause, bool], list[_Use]] = {}
    for use in find_outdated_uses(simulation):
        groups.setdefault((_cause(use), use.crosses_break), []).append(use)
    for uses in groups.values():
        fault = _report(simulation, uses)
        # That this copy displaces a newer one is the same fault, with less said.
        displacing = (
            other
            for other in so_far
            if isinstance(other, ProcessFault) and other.kind == "displaced" and fault.is_alarm
            if other.other and other.other.folder == uses[0].runtime.folder
            if runtime_release(other.other.binary) == uses[0].release
        )
        yield attrs.evolve(fault, consequences=tuple(displacing))


@check(Simulation, "unresolved-symbol", applies=on_windows, advise=_advise, late=True)
def _judge_unresolved(simulation: Simulation, so_far: Sequence[Fault]) -> Iterator[ProcessFault]:
    unresolved = unresolved_among(so_far)
    groups: dict[tuple[CommonCause, int], list[tuple[_Use, ProcessFault]]] = {}
    if unresolved:
        for use in find_outdated_uses(simulation):
            for fault in unresolved:
                if (fault.module, fault.other) == (use.request.requester, use.runtime):
                    groups.setdefault((_cause(use), fault.step), []).append((use, fault))
    for pairs in groups.values():
        uses, faults = zip(*pairs, strict=True)
        yield with_unresolved(_report(simulation, uses), faults)


def _cause(use: _Use) -> CommonCause:
    return CommonCause((use.runtime.folder, use.release))


def _report(simulation: Simulation, uses: Sequence[_Use]) -> Summary:
    first = max(uses, key=lambda use: use.toolset)
    runtime, user = first.runtime, first.request.requester
    users = list(dict.fromkeys((user, *(use.request.requester for use in uses))))
    evidence = [f"{runtime.name} was {describe_arrival(simulation, runtime)}"]
    if runtime.parent and runtime.step < user.step:
        evidence.append(f"it was loaded first, for {runtime.parent.path}")
    if users[1:]:
        evidence.append(f"also built by a newer toolset: {listing(u.name for u in users[1:])}")
    cause = "Microsoft supports no runtime that is older than the toolset"
    effect: Effect = "harmless"
    locking = [each.name for each in users if has_constexpr_mutex(each.binary)]
    if first.crosses_break and locking:
        effect = "broken"
        cause = "from toolset 14.40 on, locking a std::mutex crashes in an older msvcp140.dll"
        evidence.append(f"a std::mutex is locked in {listing(locking)}")
    elif first.crosses_break:
        effect = "risky"
        cause = (
            "from toolset 14.40 on, a std::mutex suits an older msvcp140.dll only in code that is "
            "built with _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR"
        )
    return Summary(
        rule=RULE.name,
        kind="old-runtime",
        effect=effect,
        message=f"{runtime.name} is version {_dotted(first.release)}, older than the toolset "
        f"{_dotted(first.toolset)} that built {user.name}",
        files=roles(provider=[runtime, *(use.runtime for use in uses)], importer=users),
        names=(runtime.name.lower(),),
        causes=(_cause(first),),
        evidence=tuple(evidence),
        hints=(Hint.cause(cause),),
        step=user.step,
        module=user,
        other=runtime,
        dependency=first.request,
    )


def is_downgrade(before: Simulation, after: Simulation) -> bool:
    """Tell whether a change brings in an older runtime than before, or than a user's toolset."""

    def releases(simulation: Simulation) -> dict[str, Release]:
        modules = reversed(simulation.link_map.modules)
        return {m.name.lower(): found for m in modules if (found := runtime_release(m.binary))}

    old, new = releases(before), releases(after)
    return any(new[name] < old[name] for name in new.keys() & old.keys()) or any(
        use.runtime.name.lower() not in old and use.request.name.lower() in _lacking(before)
        for use in find_outdated_uses(after)
    )


def _lacking(simulation: Simulation) -> set[str]:
    requests = simulation.link_map.dependencies
    return {r.name.lower() for r in requests if r.provider is None or r.provider.assumed}


def _dotted(release: Release) -> str:
    return "{}.{}".format(*release)
