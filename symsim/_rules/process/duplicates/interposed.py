"""Finds the references that miss the definition which they were linked against.

An ELF object's references to its own exports are looked up like any others, so an earlier
definition takes them. It takes those of the library's users too, whichever library they were
linked against. An import that names its library, as on Windows and mostly on macOS, is safe.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence, Set

import attrs

from symsim._demangle.predicates import CPP_PREFIXES, is_inline
from symsim._loaders.simulation import Simulation
from symsim._model.linkmap import BindingGroup, Module
from symsim._model.symbols import Symbol
from symsim._rules.process.duplicates import intended
from symsim._rules.process.duplicates.channels import copy_source
from symsim._rules.process.duplicates.context import Context
from symsim._rules.process.duplicates.evidence import is_mutable

_WHOLE_COPY = 50  # this many shared names are a library, not a coincidence


@attrs.frozen(kw_only=True)
class Clash:
    """One name: the interposed module's ``own`` definition, and the one that ``user`` gets."""

    own: Symbol
    theirs: Symbol
    user: Module

    @property
    def name(self) -> str:
        return self.own.name

    @property
    def differs_in_kind(self) -> bool:
        own, theirs = self.own.kind, self.theirs.kind
        return own != theirs and "unknown" not in (own, theirs)

    @property
    def differs_in_size(self) -> bool:
        return self.own.size != self.theirs.size and 0 not in (self.own.size, self.theirs.size)

    @property
    def differs_in_layout(self) -> bool:
        """True if code that was compiled for one definition cannot fit the other."""
        return self.differs_in_kind or (self.own.kind != "function" and self.differs_in_size)


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Interposition:
    """All that one module takes from another.

    ``names`` has every such name. ``clashes`` has those which nobody meant to be shared.
    ``total`` counts the names that the interposed module loses to any module.
    """

    interposed: Module
    winner: Module
    names: frozenset[str]
    clashes: tuple[Clash, ...]
    total: int

    @property
    def ends(self) -> tuple[Module, Module]:
        return self.interposed, self.winner

    @property
    def is_whole_copy(self) -> bool:
        return len(self.clashes) >= _WHOLE_COPY

    @functools.cached_property
    def variables(self) -> Sequence[Clash]:
        """The clashes of mutable data."""
        data = (clash for clash in self.clashes if clash.own.kind != "function")
        return [clash for clash in data if is_mutable(self.interposed.binary, clash.name)]


def find_interpositions(context: Context) -> Iterator[Interposition]:
    """Yield each pair of modules that has a clash, in the load order of the interposed one."""
    simulation = context.simulation
    if simulation.is_windows:
        return
    for interposed, taken in sorted(
        _find_taken(simulation).items(), key=lambda item: item[0].index
    ):
        for winner, groups in taken.items():
            may_be_chance = context.notes and not intended.is_c_library(interposed)
            if intended.overrides_on_purpose(simulation, winner) and not may_be_chance:
                continue
            if all(map(intended.is_interchangeable, groups)) or context.passes_over(
                interposed, winner
            ):
                continue
            if clashes := tuple(_find_clashes(simulation, interposed, winner, groups)):
                yield Interposition(
                    interposed=interposed,
                    winner=winner,
                    names=frozenset(groups),
                    clashes=clashes,
                    total=len(set().union(*taken.values())),
                )


def _find_taken(simulation: Simulation) -> dict[Module, dict[Module, dict[str, BindingGroup]]]:
    """Return the interposed names of each pair of modules, each with a group that shows it."""
    taken: dict[Module, dict[Module, dict[str, BindingGroup]]] = {}
    for user in simulation.link_map.modules:
        needs = [d.provider for d in simulation.requests_of(user) if d.kind == "needed"]
        if user.loaded:
            for group in simulation.groups_of(user):
                winner = group.provider
                if winner is None or winner is user or group.kind == "copy" or group.target:
                    continue
                for interposed in (
                    (user,)
                    if any(need is winner for need in needs)
                    else (user, *filter(None, needs))
                ):
                    if names := _taken_names(simulation, interposed, winner, group):
                        groups = taken.setdefault(interposed, {}).setdefault(winner, {})
                        fresh = names if interposed is user else names - groups.keys()
                        groups.update(dict.fromkeys(fresh, group))
    return taken


def _taken_names(
    simulation: Simulation, interposed: Module, winner: Module, group: BindingGroup
) -> Set[str]:
    defined = interposed.binary.exports.names
    if defined.isdisjoint(group.names):
        return frozenset()
    # A canonical PLT entry is no export: it leads back to the real definition.
    names = defined & group.names & winner.binary.exports.names
    if interposed is not group.importer:
        names -= group.importer.binary.exports.names
    if winner.index == 0:  # with a copy relocation, the program only lends a variable its memory
        for copies in simulation.groups_of(winner):
            if copies.kind == "copy" and copies.provider is interposed:
                names -= copies.names
    return names


def _find_clashes(
    simulation: Simulation, interposed: Module, winner: Module, groups: Mapping[str, BindingGroup]
) -> Iterator[Clash]:
    only_kinds = intended.is_c_library(interposed)  # its functions are there to be wrapped
    for name in sorted(groups):
        own = (
            None
            if intended.is_interchangeable(name)
            else _own_definition(interposed, groups[name], name)
        )
        if own is None:
            continue
        if (
            own.kind == "function"
            and not only_kinds
            and (own.binding != "global" or is_inline(name))
        ):
            continue
        theirs = groups[name].definition(name)
        source = (copy_source(simulation, name) if winner.index == 0 else None) or winner
        if theirs is None or not intended.is_accident(interposed, own, source, theirs):
            continue
        clash = Clash(own=own, theirs=theirs, user=groups[name].importer)
        if only_kinds:
            if clash.differs_in_kind:
                yield clash
        elif _is_strong(clash) or (name.startswith(CPP_PREFIXES) and clash.differs_in_layout):
            yield clash


def _own_definition(interposed: Module, group: BindingGroup, name: str) -> Symbol | None:
    """Return the interposed module's definition that a reference was meant for, if any."""
    wanted = group.symbol(name)
    if (
        group.importer is interposed
    ):  # with a library named, it asks for another's version of the name
        return None if wanted.library else wanted
    return next(
        (s for s in interposed.binary.exports._named(name) if s.version == wanted.version), None
    )


def _is_strong(clash: Clash) -> bool:
    """A weak C definition asks to be replaced. In C++, either being weak means inline code."""
    inline = clash.theirs.binding != "global" and clash.name.startswith(CPP_PREFIXES)
    return clash.own.binding == "global" and not inline and not is_inline(clash.name)
