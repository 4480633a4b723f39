"""Finds a copy that lost and that would have cured a load failure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._fs.substitute import Substitution
from symsim._fs.system import vary
from symsim._loaders.simulation import Simulation
from symsim._loaders.start import simulate
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.errors import SymsimError
from symsim._model.phrases import count, listing, show_symbol
from symsim._model.settings import Settings
from symsim._model.symbols import Symbol, answers
from symsim._rules import missing_library, missing_version, unloadable_library, unresolved_symbol
from symsim._rules.rule import Fault
from symsim._rules.shadowing.losers import Loser, distinct_requests, losers_of
from symsim._rules.shadowing.wording import shadowing_fault

_LOAD_RULES = (missing_library, unloadable_library, missing_version, unresolved_symbol)
_MAX_SUBSTITUTIONS = 4


@attrs.frozen(kw_only=True)
class Cure:
    """A loser that supplies what a fault is about. ``lack`` says what the winner lacks."""

    fault: Fault
    loser: Loser
    symbols: tuple[str, ...]
    lack: str

    def explains(self, fault: Fault) -> bool:
        return (fault.module, fault.finding.message) == (
            self.fault.module,
            self.fault.finding.message,
        )


def find_cures(simulation: Simulation) -> list[Cure]:
    """Return the copies that lost and that would mend a load failure."""
    return simulation.remember(find_cures, lambda: list(_find_cures(simulation)))


def find_curing_copies(simulation: Simulation) -> Iterator[Fault]:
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
            severity=first.fault.finding.severity,
            cause="cure",
            ending=f"{first.lack}, and a copy that lost {merit}",
            step=first.fault.step,
            symbols=tuple(dict.fromkeys(name for cure in cures for name in cure.symbols)),
        )


def _load_faults(simulation: Simulation) -> list[Fault]:
    faults = (fault for m in _LOAD_RULES for fault in m.RULE.faults(simulation, Settings()))
    return [fault for fault in faults if fault.finding.severity != "note"]


def _find_cures(simulation: Simulation) -> Iterator[Cure]:
    faults = _load_faults(simulation)
    if not faults:
        return
    losers = list(_relevant_losers(simulation, faults))
    substitutions = 0
    for fault in faults:
        # The sufferer's own request comes first, as its own search is the one that it relies on.
        near = sorted(losers, key=lambda loser: loser.request.requester != fault.module)
        cures = [cure for loser in near if (cure := _supplies(simulation, fault, loser))]
        if cures:
            yield from _fewest(cures)
            continue
        for loser in (x for x in near if x.winner == fault.module):
            substitutions += 1
            if substitutions <= _MAX_SUBSTITUTIONS and _loads_instead(simulation, fault, loser):
                yield Cure(fault=fault, loser=loser, symbols=(), lack="is broken here")
                break


def _fewest(cures: Sequence[Cure]) -> Iterator[Cure]:
    """Yield the best loser to each winner, if it supplies a symbol that is still missing."""
    winners, supplied = set(), set[str]()
    for cure in sorted(cures, key=lambda cure: -len(cure.symbols)):
        if cure.loser.winner not in winners and not (supplied and supplied >= set(cure.symbols)):
            winners.add(cure.loser.winner)
            supplied.update(cure.symbols)
            yield cure


def _relevant_losers(simulation: Simulation, faults: Sequence[Fault]) -> Iterator[Loser]:
    """Yield the losers to each library that could have a part in one of the faults."""
    winners = {module for fault in faults for module in (fault.module, fault.other)}
    for fault in faults:
        if fault.finding.rule == unresolved_symbol.RULE.name and not simulation.is_windows:
            winners.update(simulation.loader.scope(fault.module))
    last_step, sufferers = max(f.step for f in faults), {f.module for f in faults}
    requests = [
        request
        for request in simulation.link_map.dependencies
        if request.provider in winners and request.step <= last_step
    ]
    requests.sort(key=lambda request: request.requester not in sufferers)
    for request in distinct_requests(requests):
        yield from losers_of(simulation, request)


def _supplies(simulation: Simulation, fault: Fault, loser: Loser) -> Cure | None:
    if fault.finding.rule == missing_version.RULE.name and loser.winner == fault.other:
        gaps = simulation.link_map.missing_versions
        wanted = {
            g.version for g in gaps if g.provider == fault.other and g.importer == fault.module
        }
        if isinstance(loser.binary, ElfBinary) and wanted <= set(loser.binary.version_definitions):
            newest = sorted(wanted, key=missing_version.version_key, reverse=True)
            lack = f"lacks version {listing(newest, 2)}"
            return Cure(fault=fault, loser=loser, symbols=fault.finding.symbols, lack=lack)
    if fault.finding.rule == unresolved_symbol.RULE.name:
        reachable = (
            [fault.other] if simulation.is_windows else simulation.loader.scope(fault.module)
        )
        if loser.winner in reachable and loser.request.step <= fault.step:
            names = _provided(loser.binary, unresolved_symbol.wanted_symbols(simulation, fault))
            if names:
                what = show_symbol(names[0], 80) if len(names) == 1 else count(len(names), "symbol")
                return Cure(fault=fault, loser=loser, symbols=names, lack=f"lacks {what}")
    return None


def _provided(binary: Binary, wanted: Sequence[Symbol]) -> tuple[str, ...]:
    return tuple(symbol.name for symbol in wanted if answers(binary.exports, symbol))


def _loads_instead(simulation: Simulation, fault: Fault, loser: Loser) -> bool:
    """Tell whether the process would have fewer faults if the loser were in the winner's place."""
    files = Substitution(simulation.files, loser.winner.path, loser.path)
    recipe = attrs.evolve(simulation.recipe, system=vary(simulation.system, files=files))
    try:
        after = _load_faults(simulate(recipe))
    except SymsimError:
        return False
    before = {f.finding.message for f in _load_faults(simulation)} - {fault.finding.message}
    return all(f.finding.message in before for f in after)
