"""Which symbols each module takes from each other one, and which of them cross.

A reference crosses when its module, or a library that the module itself asks for, defines the
symbol, and the loader binds it to another definition all the same. Weak definitions and copy
relocations are meant to work that way, so they do not count.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.linkmap import BindingGroup, Module
from symsim._model.shared_sets import shared_set


@attrs.frozen(kw_only=True, eq=False)
class Flow:
    """The names that ``importer`` gets from ``provider``, and those among them that cross."""

    importer: Module
    provider: Module
    names: Set[str]
    crossing: Set[str]


def find_flows(simulation: Simulation) -> Iterator[Flow]:
    """Yield a flow for each pair of modules with a binding between them, in load order."""
    link_map = simulation.link_map
    copied = {name for group in link_map.groups if group.kind == "copy" for name in group.names}
    # The loader hands some of its own functions over to libc on purpose.
    loaders = {d.provider for d in link_map.dependencies if d.kind == "interpreter"}
    for importer in link_map.modules:
        by_provider: dict[Module, list[BindingGroup]] = {}
        for group in simulation.groups_of(importer):
            if group.provider is not None and group.provider != importer:
                by_provider.setdefault(group.provider, []).append(group)
        can_cross = not simulation.is_windows and importer not in loaders
        for provider in sorted(by_provider, key=lambda module: module.index):
            groups = by_provider[provider]
            nearer = _nearer(simulation, importer, provider) if can_cross else []
            yield Flow(
                importer=importer,
                provider=provider,
                names=shared_set(frozenset().union(*(group.names for group in groups))),
                crossing={name for group in groups for name in _crossing(group, nearer)} - copied,
            )


def _nearer(simulation: Simulation, importer: Module, provider: Module) -> list[Module]:
    """Return the modules whose definition the importer would expect before the provider's."""
    requests = simulation.requests_of(importer)
    needed = [r.provider for r in requests if r.provider is not None and r.kind == "needed"]
    return [importer] if provider in needed else [importer, *needed]


def _crossing(group: BindingGroup, nearer: Sequence[Module]) -> Iterator[str]:
    # A program's stub for a function whose address it takes is no definition of its own.
    defined = group.provider.binary.exports.names if group.provider else frozenset()
    for module in nearer:
        for name in module.binary.exports.names.intersection(group.names, defined):
            winner = group.definition(name)
            if winner is not None and winner.binding == "global":
                yield name
