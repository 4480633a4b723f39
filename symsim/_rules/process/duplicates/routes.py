"""Finds the pairs of modules that could notice a variable which each keeps for itself."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

import attrs

from symsim._model.linkmap import Module
from symsim._rules.process.duplicates import evidence
from symsim._rules.process.duplicates.channels import Channel, is_standard_library, is_symbolic
from symsim._rules.process.duplicates.context import Context
from symsim._rules.process.duplicates.intended import is_c_library

MAX_INDIRECT_ROUTES = 2_000

_Legs = Mapping[Module, Mapping[Module, Channel]]


@attrs.frozen(kw_only=True, eq=False)
class Route:
    """How two modules are in touch.

    In a ``chain`` the first uses the second through others; ``siblings`` have a user in common.
    A leg that has no names is a C interface, or a library that was opened at run time.
    """

    kind: Literal["direct", "chain", "siblings"]
    ends: tuple[Module, Module]
    legs: tuple[Channel, ...]

    @property
    def is_cpp(self) -> bool:
        return all(leg.names for leg in self.legs)

    @property
    def smaller_first(self) -> list[Module]:
        return Channel(
            importer=self.ends[0], provider=self.ends[1], names=frozenset()
        ).smaller_first


def find_routes(context: Context, channels: Sequence[Channel]) -> Iterator[Route]:
    """Yield one route for each two modules, the one that tells most."""
    seen = set()
    for route in _all_routes(context, channels):
        if (pair := frozenset(route.ends)) not in seen:
            seen.add(pair)
            yield route


def _all_routes(context: Context, channels: Sequence[Channel]) -> Iterator[Route]:
    in_wheel = context.packages.is_from_wheel
    keeps = functools.cache(functools.partial(_may_keep_copies, context))
    for channel in channels:
        if context.notes or not any(map(in_wheel, channel.smaller_first)):
            yield _direct(channel)
    yield from _indirect(channels, keeps, in_wheel)
    plain = [leg for leg in _plain_legs(context) if any(map(keeps, (leg.importer, leg.provider)))]
    yield from map(_direct, plain)
    if context.notes:
        yield from _indirect([*plain, *channels], keeps, in_wheel)


def _direct(leg: Channel) -> Route:
    return Route(kind="direct", ends=(leg.importer, leg.provider), legs=(leg,))


def _may_keep_copies(context: Context, module: Module) -> bool:
    """Tell whether a private copy could be seen. A stripped ELF file shows only merged names."""
    if module.assumed or context.packages.is_from_wheel(module):
        return False
    if context.simulation.is_windows or is_symbolic(module):
        return True
    return bool(evidence.writable_names(context.files, module.binary))


def _plain_legs(context: Context) -> Iterator[Channel]:
    """Yield the uses and the opens. Without notes, only those that can rate more."""
    simulation, program = context.simulation, context.simulation.program
    pairs = [
        (program, module)
        for module in simulation.link_map.modules
        if (arrival := simulation.arrival(module)) and arrival.kind == "open"
        if context.notes or (not simulation.is_windows and _exports_variables(module))
    ]
    groups = simulation.link_map.groups if context.notes else simulation.groups_of(program)
    pairs += [
        (group.importer, group.provider)
        for group in groups
        if group.provider and (context.notes or is_symbolic(group.provider))
    ]
    for user, used in dict.fromkeys(pairs):
        if user is not used and all(_is_own_code(context, end) for end in (used, user)):
            yield Channel(importer=user, provider=used, names=frozenset())


def _exports_variables(module: Module) -> bool:
    """Most plug-ins export none, and that is quicker to learn than which package they are in."""
    binary = module.binary
    return any(evidence.is_mutable(binary, name) for name in binary.exports.names)


def _is_own_code(context: Context, module: Module) -> bool:
    return module.loaded and not (
        module.assumed
        or is_standard_library(module.path)
        or context.packages.is_from_wheel(module)
        or is_c_library(module)
    )


def _indirect(
    channels: Sequence[Channel],
    keeps: Callable[[Module], bool],
    in_wheel: Callable[[Module], bool],
) -> Iterator[Route]:
    legs: dict[Module, dict[Module, Channel]] = {}
    for channel in channels:
        if not in_wheel(channel.provider):
            legs.setdefault(channel.importer, {})[channel.provider] = channel
    if any(
        keeps(end) for user, used in legs.items() if not in_wheel(user) for end in (user, *used)
    ):
        routes = itertools.chain(_chains(legs), _siblings(legs))
        for route in itertools.islice(routes, MAX_INDIRECT_ROUTES):
            if any(map(keeps, route.ends)) and not any(map(in_wheel, route.ends)):
                yield route


def _chains(legs: _Legs) -> Iterator[Route]:
    for first, used in legs.items():
        reached = {first, *used}
        paths: list[tuple[Channel, ...]] = [(leg,) for leg in used.values()]
        for path in paths:  # it grows, breadth first
            for last, leg in legs.get(path[-1].provider, {}).items():
                if last not in reached:
                    reached.add(last)
                    paths.append((*path, leg))
                    yield Route(kind="chain", ends=(first, last), legs=paths[-1])


def _siblings(legs: _Legs) -> Iterator[Route]:
    for used in legs.values():
        for one, other in itertools.combinations(used.values(), 2):
            yield Route(kind="siblings", ends=(one.provider, other.provider), legs=(one, other))
