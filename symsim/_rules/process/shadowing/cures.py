"""Finds a copy that lost and that would have cured a load failure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._fs.overlay import Overlay
from symsim._fs.system import vary
from symsim._loaders.simulation import Simulation
from symsim._loaders.start import simulate
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.errors import SymsimError
from symsim._model.faults import faults_left
from symsim._model.library_names import version_key
from symsim._model.linkmap import Module
from symsim._model.phrases import count, listing, show_symbol
from symsim._model.symbols import Symbol, answers
from symsim._rules.catalogue import load_faults
from symsim._rules.process.shadowing.losers import Loser, distinct_requests, losers_of
from symsim._rules.process.shadowing.wording import shadowing_fault
from symsim._rules.rule import ProcessFault

_MAX_SUBSTITUTIONS = 4


@attrs.frozen(kw_only=True)
class Cure:
    """A loser that supplies what a fault is about. ``lack`` says what the winner lacks."""

    fault: ProcessFault
    loser: Loser
    symbols: tuple[str, ...]
    lack: str

    def explains(self, fault: ProcessFault) -> bool:
        ours = self.fault
        return (fault.rule, fault.step, fault.identity) == (ours.rule, ours.step, ours.identity)


def find_cures(simulation: Simulation) -> list[Cure]:
    """Return the copies that lost and that would mend a load failure."""
    return simulation.remember(find_cures, lambda: list(_find_cures(simulation)))


def find_curing_copies(simulation: Simulation) -> Iterator[ProcessFault]:
    """Yield one fault for each winner that a loser would have done better than."""
    by_pair: dict[tuple[int, str], list[Cure]] = {}
    for cure in find_cures(simulation):
        by_pair.setdefault((cure.loser.winner.index, cure.loser.path), []).append(cure)
    for cures in by_pair.values():
        first = cures[0]
        merit = "has it" if first.symbols else "would do"
        yield shadowing_fault(
            simulation,
            first.loser,
            effect=first.fault.effect,
            kind="cure",
            ending=f"{first.lack}, and a copy that lost {merit}",
            step=first.fault.step,
            symbols=tuple(dict.fromkeys(name for cure in cures for name in cure.symbols)),
        )


def _find_cures(simulation: Simulation) -> Iterator[Cure]:
    faults = load_faults(simulation)
    if not faults:
        return
    losers = list(_relevant_losers(simulation, faults))
    substitutions = 0
    for fault in faults:
        # The importer's own request comes first, as its own search is the one that it relies on.
        near = sorted(losers, key=lambda loser: loser.request.requester != fault.module)
        cures = [cure for loser in near if (cure := _supplies(simulation, fault, loser))]
        if cures:
            yield from _fewest(cures)
            continue
        # A bundled library that lacks something of the system's is still the one that was meant.
        is_of_system = fault.rule == "unresolved-symbol" and _is_bundled(simulation, fault.module)
        for loser in (x for x in near if x.winner == fault.module and not is_of_system):
            substitutions += 1
            if substitutions <= _MAX_SUBSTITUTIONS and _loads_instead(simulation, fault, loser):
                yield Cure(fault=fault, loser=loser, symbols=(), lack="is broken here")
                break


def _is_bundled(simulation: Simulation, module: Module) -> bool:
    arrival = simulation.arrival(module)
    return bool(arrival and arrival.attempts and arrival.attempts[-1].source)


def _fewest(cures: Sequence[Cure]) -> Iterator[Cure]:
    """Yield the best loser to each winner, if it supplies a symbol that is still missing."""
    winners, supplied = set(), set[str]()
    for cure in sorted(cures, key=lambda cure: -len(cure.symbols)):
        if cure.loser.winner not in winners and not (supplied and supplied >= set(cure.symbols)):
            winners.add(cure.loser.winner)
            supplied.update(cure.symbols)
            yield cure


def _relevant_losers(simulation: Simulation, faults: Sequence[ProcessFault]) -> Iterator[Loser]:
    """Yield the losers to each library that could have a part in one of the faults."""
    winners = {module for fault in faults for module in (fault.module, fault.other)}
    for fault in faults:
        if fault.rule == "unresolved-symbol" and not fault.target:
            winners.update(simulation.loader.scope(fault.module))
    last_step, importers = max(f.step for f in faults), {f.module for f in faults}
    requests = [
        request
        for request in simulation.link_map.dependencies
        if request.provider in winners and request.step <= last_step
    ]
    requests.sort(key=lambda request: request.requester not in importers)
    for request in distinct_requests(requests):
        yield from losers_of(simulation, request)


def _supplies(simulation: Simulation, fault: ProcessFault, loser: Loser) -> Cure | None:
    if fault.rule == "missing-version" and loser.winner == fault.other:
        needs = simulation.link_map.missing_versions
        wanted = {
            g.version for g in needs if g.provider == fault.other and g.importer == fault.module
        }
        if isinstance(loser.binary, ElfBinary) and wanted <= set(loser.binary.version_definitions):
            newest = sorted(wanted, key=version_key, reverse=True)
            lack = f"lacks version {listing(newest, 2)}"
            return Cure(fault=fault, loser=loser, symbols=fault.symbols, lack=lack)
    if fault.rule == "unresolved-symbol":
        reachable = [fault.target] if fault.target else simulation.loader.scope(fault.module)
        if loser.winner in reachable and loser.request.step <= fault.step:
            names = _provided(loser.binary, fault.wanted)
            if names:
                what = show_symbol(names[0], 80) if len(names) == 1 else count(len(names), "symbol")
                return Cure(fault=fault, loser=loser, symbols=names, lack=f"lacks {what}")
    return None


def _provided(binary: Binary, wanted: Sequence[Symbol]) -> tuple[str, ...]:
    return tuple(symbol.name for symbol in wanted if answers(binary.exports, symbol))


def _loads_instead(simulation: Simulation, fault: ProcessFault, loser: Loser) -> bool:
    """Tell whether the process would be rid of a fault if the loser were in the winner's place."""
    files = Overlay(simulation.files).place(simulation.files, {loser.winner.path: loser.path})
    recipe = attrs.evolve(simulation.recipe, system=vary(simulation.system, files=files))
    try:
        after = load_faults(simulate(recipe))
    except SymsimError:
        return False
    return not faults_left([fault], load_faults(simulation), after)
