"""Finds two versions of one library in one process."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Set

from symsim._demangle.predicates import is_linker_defined
from symsim._formats.probe import is_same_build, without_content_hash
from symsim._loaders.simulation import Simulation
from symsim._model.hints import Hint
from symsim._model.library_names import library_stem
from symsim._model.linkmap import Module
from symsim._model.phrases import count
from symsim._model.roles import roles
from symsim._rules.process.shadowing.wording import NAME
from symsim._rules.rule import ProcessFault
from symsim._rules.wording import chain_line

_MAX_PAIRS_PER_LIBRARY = 6


def find_two_versions(simulation: Simulation, *, notes: bool) -> Iterator[ProcessFault]:
    """Yield a warning where the two can be mixed up, and a note where they are kept apart."""
    families: dict[str, list[Module]] = {}
    needed = {d.provider for d in simulation.link_map.dependencies if d.kind != "open"}
    for module in simulation.link_map.modules[1:]:
        if module not in needed and not module.name.startswith("lib"):
            continue  # unrelated plug-ins often share a name, such as _core.so
        if not module.assumed and (stem := stem_of_module(module)):
            families.setdefault(stem, []).append(module)
    for family in families.values():
        pairs = (pair for pair in itertools.combinations(family, 2) if _meet(*pair))
        for first, second in itertools.islice(pairs, _MAX_PAIRS_PER_LIBRARY):
            common = first.binary.exports.names & second.binary.exports.names
            shared = set(itertools.filterfalse(is_linker_defined, common))
            smaller = min(len(first.binary.exports.names), len(second.binary.exports.names))
            if not shared or 3 * len(shared) < smaller:
                continue  # alike in name only
            if simulation.is_windows and _extends(first, second):
                continue
            # A wheel's repair tool renames a library so that it may live beside other copies.
            private = any(m.name != without_content_hash(m.name) for m in (first, second))
            crossing = [] if private else _crossing(simulation, first, second)
            mixed = bool(crossing) or (not private and _can_mix(simulation, first, second, shared))
            if (mixed or notes) and not is_same_build(simulation.files, first.path, second.path):
                yield _report(simulation, first, second, crossing, mixed=mixed)


def stem_of_module(module: Module) -> str | None:
    """Return what all releases and renamed copies of a library share."""
    return library_stem(without_content_hash(module.binary.soname or module.name))


def _meet(first: Module, second: Module) -> bool:
    """Tell whether both are in the process at one time, if only for an open that fails."""
    return first.loaded or first.step == second.step


def _extends(*pair: Module) -> bool:
    """Tell whether one DLL imports from the other, as vcruntime140_1 does from vcruntime140."""
    names = [{name.lower() for name in module.binary.needed} for module in pair]
    return pair[0].name.lower() in names[1] or pair[1].name.lower() in names[0]


def _crossing(simulation: Simulation, first: Module, second: Module) -> list[str]:
    """Return the names that a user of one version gets from the other."""
    names: set[str] = set()
    for meant, taken in ((first, second), (second, first)):
        requests = simulation.link_map.dependencies
        users = {d.requester for d in requests if d.provider == meant and d.kind != "open"}
        users -= {d.requester for d in requests if d.provider == taken}
        for user in (*users, meant):
            for group in simulation.groups_of(user):
                if group.provider == taken and group.target is None and user != taken:
                    found = meant.binary.exports.names & group.names
                    names.update(n for n in found if _is_strong(meant, n))
    return sorted(names)


def _is_strong(module: Module, name: str) -> bool:
    return any(symbol.binding == "global" for symbol in module.binary.exports._named(name))


def _can_mix(simulation: Simulation, first: Module, second: Module, shared: Set[str]) -> bool:
    if simulation.is_windows:  # an import by that name now gets the earlier one
        arrivals = map(simulation.arrival, (first, second))
        is_plug_in = all(a is not None and a.kind == "open" for a in arrivals)
        return first.name.lower() == second.name.lower() and not is_plug_in
    if simulation.is_macos:  # each import names its library; those that do not have been counted
        return False
    if first not in simulation.loader.scope(second) or second.binary.soname is None:
        return False
    sample = min(shared)
    versions = [{s.version for s in m.binary.exports._named(sample)} for m in (first, second)]
    return None in versions[0] or not versions[0].isdisjoint(versions[1])


def _report(
    simulation: Simulation, first: Module, second: Module, crossing: list[str], *, mixed: bool
) -> ProcessFault:
    if crossing:
        hint = Hint.cause(
            f"the loader takes the first definition of a name, whichever library was asked "
            f"for, so users of one version get {count(len(crossing), 'symbol')} from the other"
        )
    elif mixed:
        hint = Hint.cause(f"both offer the same names, and {first.path} comes first for every user")
    else:
        hint = Hint.note(
            "they were built to live apart, but an object of one must not reach the other"
        )
    names = f"{first.name} and {second.name}" if first.name != second.name else first.name

    return ProcessFault(
        rule=NAME,
        effect="risky" if mixed else "harmless",
        message=f"two versions of one library are loaded: {names}",
        files=roles(winner=first, loser=second),
        symbols=tuple(crossing),
        evidence=(*chain_line(simulation, first), *chain_line(simulation, second)),
        hints=(hint, Hint.guess("rebuild the users so that all need the same version")),
        step=second.step,
        module=second,
        other=first,
        kind="two-versions",
    )
