"""mixed-versions: DLLs of one product come from two of its releases, by their version resources."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.loader import target_of
from symsim._loaders.windows.names import is_generic_product, origin_of
from symsim._model.advice import Advice
from symsim._model.binary import Binary
from symsim._model.faults import CommonCause, Fault
from symsim._model.hints import Hint
from symsim._model.linkmap import Dependency
from symsim._model.paths import base_name
from symsim._model.pe import PeBinary, Product
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._packages.owners import find_owner
from symsim._rules.advice import changes
from symsim._rules.advice.neighbourhood import libraries_in
from symsim._rules.explanations import find_rule
from symsim._rules.process.skew.summary import (
    Summary,
    other_copies,
    read_dlls,
    unresolved_among,
    with_unresolved,
)
from symsim._rules.rule import ProcessFault, check, on_windows

RULE = find_rule("mixed-versions")
_COPIES_TRIED = 2


@attrs.frozen
class _Mix:
    """The files of a product's two releases. The ``odd`` one has fewer, or else is the older."""

    odd: Product
    usual: Product
    paths: dict[Product, list[str]]


def _advise(simulation: Simulation, fault: ProcessFault) -> Iterator[Advice]:
    """Propose the copies at hand that are of the same release as the rest."""
    request, mix = fault.dependency, _mix_around(simulation, fault)
    assert mix is not None
    copies = (copy for copy in other_copies(simulation, fault) if copy.product == mix.usual)
    proposals = [
        proposal
        for copy in itertools.islice(copies, _COPIES_TRIED)
        for proposal in (changes.prefer_copy(simulation, request, copy.path) if request else ())
    ]
    guess = f"take {_names(mix.paths[mix.odd])} from {mix.usual}, or all the others from {mix.odd}"
    yield Advice(proposals=proposals, otherwise=(Hint.guess(guess),))


@check(Simulation, RULE.name, applies=on_windows, advise=_advise)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    worst: dict[CommonCause, Summary] = {}
    for request in simulation.link_map.dependencies:
        if request.provider is None or not _is_mixed(simulation, request):
            continue
        if mix := _find_mix(simulation, request.provider.binary, request.provider.folder):
            fault = _report(simulation, mix, request)
            if fault.is_alarm or _cause(mix) not in worst:
                worst[_cause(mix)] = fault
    yield from worst.values()


@check(Simulation, "unresolved-symbol", applies=on_windows, advise=_advise, late=True)
def _judge_unresolved(simulation: Simulation, so_far: Sequence[Fault]) -> Iterator[ProcessFault]:
    groups: dict[tuple[CommonCause, int], tuple[Summary, list[ProcessFault]]] = {}
    for fault in unresolved_among(so_far):
        mix = _mix_around(simulation, fault)
        requests = (r for r in simulation.requests_of(fault.module) if r.provider == fault.other)
        if mix and fault.other and (request := next(requests, None)):
            is_odd = _product_of(simulation, fault.other.binary) == mix.odd
            if is_odd or _is_mixed(simulation, request):
                first = (_report(simulation, mix, request), list[ProcessFault]())
                groups.setdefault((_cause(mix), fault.step), first)[1].append(fault)
    for skew, faults in groups.values():
        yield with_unresolved(skew, faults)


def _product_of(simulation: Simulation, binary: Binary) -> Product | None:
    """Return the product, unless its name is one that unrelated files share."""
    if not isinstance(binary, PeBinary) or binary.product is None or binary.is_managed:
        return None
    is_system = origin_of(base_name(binary.path)) or target_of(simulation).owns(binary.path)
    return None if is_system or is_generic_product(binary.product.name) else binary.product


def _is_mixed(simulation: Simulation, request: Dependency) -> bool:
    if request.provider is None or request.kind == "open":
        return False
    ours, theirs = (
        _product_of(simulation, m.binary) for m in (request.requester, request.provider)
    )
    return bool(ours and theirs and ours.name == theirs.name and ours != theirs)


def _mix_around(simulation: Simulation, fault: ProcessFault) -> _Mix | None:
    dll = fault.other
    return _find_mix(simulation, dll.binary, dll.folder) if dll else None


def _find_mix(simulation: Simulation, dll: Binary, folder: str) -> _Mix | None:
    """Sort by release the files of a DLL's product: those in the process, and those beside it."""
    product = _product_of(simulation, dll)
    if product is None:
        return None
    beside = simulation.remember(
        (_find_mix, folder), lambda: list(read_dlls(simulation, libraries_in(simulation, folder)))
    )
    loaded = (module.binary for module in simulation.link_map.modules)
    paths: dict[Product, list[str]] = {}
    for path, binary in {each.path: each for each in (*loaded, *beside)}.items():
        if (other := _product_of(simulation, binary)) and other.name == product.name:
            paths.setdefault(other, []).append(path)
    if len(paths) != 2:
        return None
    odd, usual = sorted(paths, key=lambda release: (len(paths[release]), release.version))
    return _Mix(odd, usual, paths)


def _cause(mix: _Mix) -> CommonCause:
    return CommonCause(frozenset(mix.paths))


def _report(simulation: Simulation, mix: _Mix, request: Dependency) -> Summary:
    user, provider = request.requester, request.provider
    assert provider is not None
    odd, usual = mix.paths[mix.odd], mix.paths[mix.usual]
    ours, theirs = (_product_of(simulation, module.binary) for module in (user, provider))
    is_old_plug_in = user.folder != provider.folder and ours and theirs and ours < theirs
    owners = {find_owner(simulation.files, module.path) for module in (user, provider)}
    is_meant = is_old_plug_in or (len(owners) == 2 and None not in owners)
    to_odd = (r for r in simulation.link_map.dependencies if r.provider and r.provider.path in odd)
    return Summary(
        rule=RULE.name,
        kind="mixed-versions",
        effect="harmless" if is_meant else "risky",
        message=f"{_names(odd)} {'are' if odd[1:] else 'is'} from {mix.odd}, but "
        f"{_names(usual)} {'are' if usual[1:] else 'is'} from {mix.usual}",
        files=roles(subject=odd, importer=user, provider=provider),
        causes=(_cause(mix),),
        evidence=(f"{user.name} imports from {provider.name}",),
        hints=(Hint.cause(f"the files of {mix.odd.name} come from two releases"),),
        step=max(user.step, provider.step),
        module=user,
        other=provider,
        dependency=next(to_odd, None),
    )


def _names(paths: Iterable[str]) -> str:
    return listing(dict.fromkeys(map(base_name, paths)), 3)
