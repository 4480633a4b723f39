"""Answers ``bindings`` and ``why``, for the names that people use for modules and symbols."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable, Iterator, Sequence, Set
from fnmatch import fnmatchcase

import attrs

from symsim._demangle.lookup import meant_names, near_names
from symsim._formats.probe import without_content_hash
from symsim._fs.system import StrPath
from symsim._loaders.simulation import Simulation
from symsim._model.errors import SymsimError
from symsim._model.explanation import Candidate, Explanation
from symsim._model.linkmap import Binding, BindingGroup, Dependency, Module
from symsim._model.paths import base_name, has_folder
from symsim._model.phrases import count, listing
from symsim._model.symbols import Symbol

ModuleRef = Module | StrPath


def matching_modules(
    simulations: Sequence[Simulation], reference: ModuleRef
) -> list[tuple[Simulation, Module]]:
    """Return the modules meant by a module, a path, a file name, a SONAME or a pattern.

    If there are none, the start of a name will do: ``libssl`` stands for libssl.so.3, and for a
    wheel's libssl-1a2b3c4d.so.3.
    """
    pairs = [(each, module) for each in simulations for module in each.link_map.modules]
    if isinstance(reference, Module):
        same = [pair for pair in pairs if pair[1] == reference and not simulations[1:]]
        return same or matching_modules(simulations, reference.path)
    if not isinstance(reference, str | os.PathLike):
        raise SymsimError(f"{reference!r} is not a module, or the name or path of one")
    name = os.fspath(reference)
    return [p for p in pairs if _is_named(*p, name)] or [
        (each, m) for each, m in pairs if _is_like(each, name, m.name, m.binary.soname, m.path)
    ]


def _is_named(simulation: Simulation, module: Module, name: str) -> bool:
    fold = str.lower if simulation.is_windows else str
    if not has_folder(name):
        return fold(name) in (fold(module.name), fold(module.binary.soname or module.name))
    files, cwd = simulation.files, simulation.system.cwd
    real_path = simulation.remember(
        (_is_named, name), lambda: files.real_path(files.join(cwd, name))
    )
    return module.path == name or fold(real_path) in (
        fold(module.real_path),
        fold(simulation.source(module)),
    )


def _is_like(simulation: Simulation, text: str, *names: str | None) -> bool:
    fold = str.lower if simulation.is_windows else str
    pattern = fold(text)
    return any(
        fnmatchcase(name, pattern) or f"{name}.".startswith(f"{pattern}.")
        for given in filter(None, names)
        for name in map(fold, {given, without_content_hash(given)})
    )


def require_modules(
    simulations: Sequence[Simulation], reference: ModuleRef
) -> list[tuple[Simulation, Module]]:
    """Return the modules that are meant, or raise: an empty answer would read as "unused"."""
    if found := matching_modules(simulations, reference):
        return found
    raise no_such_module(simulations, reference)


def no_such_module(simulations: Sequence[Simulation], reference: ModuleRef) -> SymsimError:
    """Return the error for a name that no module has, with the nearest names."""
    name = reference.path if isinstance(reference, Module) else os.fspath(reference)
    where = "these processes" if simulations[1:] else "this process"
    hint = _did_you_mean(_near_modules(simulations, name))
    return SymsimError(f"{name}: no such module is loaded in {where}{hint}")


def _near_modules(simulations: Sequence[Simulation], name: str) -> list[str]:
    known = sorted({m.name for each in simulations for m in each.link_map.modules})
    wanted = base_name(name)
    near = [each for each in known if wanted and wanted.lower() in each.lower()]
    # A name may be given without its ending, which would otherwise outweigh a slip in it.
    by_start = {each.partition(".")[0]: each for each in known} | {each: each for each in known}
    near += map(by_start.__getitem__, difflib.get_close_matches(wanted, by_start, cutoff=0.75))
    return near


def _did_you_mean(near: Sequence[str]) -> str:
    """Return the end of a sentence that offers the nearest names, or nothing if none is near."""
    choices = listing(dict.fromkeys(near)).replace(" and ", " or ")
    return f"; did you mean {choices}?" if near else ""


def find_module(simulation: Simulation, reference: ModuleRef) -> Module:
    """Return the first loaded module that is meant, or raise ``SymsimError``."""
    for _, module in matching_modules([simulation], reference):
        if module.loaded:
            return module
    raise no_such_module([simulation], reference)


def select_bindings(
    simulations: Sequence[Simulation],
    name: str | None,
    importer: ModuleRef | None,
    provider: ModuleRef | None,
) -> Iterator[Binding]:
    """Return each distinct binding once. A wrong name raises at once, not at the first item."""
    if name is not None:
        _require_text(name)
    importers, providers = (
        None if each is None else {(id(s), m) for s, m in require_modules(simulations, each)}
        for each in (importer, provider)
    )
    names = None if name is None else set(meant_names(name, _pools(simulations, exports=False)))
    return _bindings(simulations, names, importers, providers)


def _bindings(
    simulations: Sequence[Simulation],
    names: Set[str] | None,
    importers: Set[tuple[int, Module]] | None = None,
    providers: Set[tuple[int, Module | None]] | None = None,
) -> Iterator[Binding]:
    """Many processes, or many failed opens, hold one library. Yield what it binds alike once."""
    told: dict[tuple[str, str | None], set[str]] = {}
    for simulation in simulations:
        for module in simulation.link_map.modules:
            groups, fresh = [], []
            is_wanted = importers is None or (id(simulation), module) in importers
            if is_wanted:
                for group in simulation.groups_of(module):
                    if providers is None or (id(simulation), group.provider) in providers:
                        provider = group.provider
                        key = (
                            simulation.source(module),
                            simulation.source(provider) if provider else None,
                        )
                        wanted = group.names if names is None else group.names & names
                        groups.append((group, wanted - told.get(key, set())))
                        fresh.append((key, groups[-1][1]))
            yield from _distinct_bindings(groups)
            for key, found in fresh:
                told.setdefault(key, set()).update(found)


def _require_text(name: object) -> None:
    if not isinstance(name, str):
        raise SymsimError(f"{name!r} is not a name; give one string, which may be a pattern")


def _pools(simulations: Sequence[Simulation], *, exports: bool) -> list[Set[str]]:
    """Return the sets of names to look in. A file's sets are shared by all its processes."""
    pools: list[Set[str]] = [g.names for each in simulations for g in each.link_map.groups]
    modules = (module for each in simulations for module in each.link_map.modules if exports)
    pools += [module.binary.exports.names for module in modules]
    return list({id(pool): pool for pool in pools}.values())


def _distinct_bindings(groups: Iterable[tuple[BindingGroup, Set[str]]]) -> Iterator[Binding]:
    """Several relocations may use one binding."""
    by_name: dict[str, list[BindingGroup]] = {}
    for group, names in sorted(groups, key=lambda pair: pair[0].lazy):
        for name in names:
            by_name.setdefault(name, []).append(group)
    for name in sorted(by_name):
        distinct: dict[object, Binding] = {}
        for group in by_name[name]:
            binding = group.binding(name)
            key = (binding.provider, binding.symbol.version, binding.symbol.library)
            distinct.setdefault(key, binding)
        yield from distinct.values()


def explain(simulations: Sequence[Simulation], name: str) -> Explanation:
    """Explain a library if the name is one, or else a symbol."""
    _require_text(name)
    if requests := _requests_for(simulations, name):
        copies = {copy.path: copy for each, r in requests for copy in each.passed_over(r)}
        return Explanation(
            name=name,
            dependencies=tuple(request for _, request in requests),
            passed_over=tuple(copies.values()),
        )
    pools = _pools(simulations, exports=True)
    names = meant_names(name, pools)
    if not names:
        near = _near_modules(simulations, name) or near_names(name, pools)
        return Explanation(name=name, suggestion=_did_you_mean(near))
    places, wanted = {raw: place for place, raw in enumerate(names)}, set(names)
    bindings = sorted(_bindings(simulations, wanted), key=lambda b: places[b.symbol.name])
    candidates = sorted(_candidates(simulations, wanted), key=lambda c: places[c.symbol.name])
    return Explanation(name=name, bindings=tuple(bindings), candidates=tuple(candidates))


def _requests_for(
    simulations: Sequence[Simulation], name: str
) -> list[tuple[Simulation, Dependency]]:
    pairs = [(each, request) for each in simulations for request in each.link_map.dependencies]
    found = [
        (each, r)
        for each, r in pairs
        if name == r.name
        or (each.is_windows and name.lower() == r.name.lower())
        or (r.provider and _is_named(each, r.provider, name))
    ]
    if not found and not any(name in pool for pool in _pools(simulations, exports=False)):
        found = [(each, r) for each, r in pairs if _is_like(each, name, base_name(r.name))]
    if not simulations[1:]:
        return found
    distinct: dict[object, tuple[Simulation, Dependency]] = {}
    for each, r in found:
        key = (each.source(r.requester), r.name, r.provider and each.source(r.provider))
        distinct.setdefault(key, (each, r))
    return list(distinct.values())


def _candidates(simulations: Sequence[Simulation], names: Set[str]) -> Iterator[Candidate]:
    """Judge each definition once. It has won if it answers a reference in any process."""
    winners: dict[tuple[str, Symbol], set[object]] = {}
    best: dict[tuple[str, Symbol], tuple[bool, Candidate]] = {}
    for simulation in simulations:
        by_name: dict[str, list[Binding]] = {}
        for binding in _bindings([simulation], names):
            by_name.setdefault(binding.symbol.name, []).append(binding)
            if binding.provider and binding.definition:
                key = simulation.source(binding.provider), binding.definition
                user = simulation.source(binding.importer) if simulations[1:] else binding
                winners.setdefault(key, set()).add(user)
        for module in simulation.link_map.modules:
            exports = module.binary.exports
            for symbol in (s for raw in sorted(exports.names & names) for s in exports._named(raw)):
                key, uses = (simulation.source(module), symbol), by_name.get(symbol.name)
                if key not in best or (uses and not best[key][0]):
                    why = _why_lost(simulation, module, symbol, uses[0]) if uses else None
                    reason = why or "nothing refers to it"
                    loser = Candidate(module=module, symbol=symbol, won=False, reason=reason)
                    best[key] = bool(uses), loser
    for key, (_, candidate) in best.items():
        reason = f"answers {count(len(winners.get(key, ())), 'reference')}"
        yield attrs.evolve(candidate, won=True, reason=reason) if key in winners else candidate


def _why_lost(simulation: Simulation, module: Module, symbol: Symbol, binding: Binding) -> str:
    wanted, user, winner = binding.symbol, binding.importer, binding.provider
    if symbol.forwarder:
        return f"it only forwards to {symbol.forwarder}"
    if simulation.is_windows:
        return f"{user.name} imports it from {wanted.library}"
    scope = simulation.loader.scope(user)
    if module not in scope:
        if not module.loaded:
            return "its open failed"
        if module.step > user.step and not user.loaded:
            return f"it was loaded after the open of {user.name} failed"
        return f"not in the scope of {user.name}: it was opened local"
    if winner is not None and winner in scope and scope.index(winner) < scope.index(module):
        return f"{winner.name} comes earlier in the scope of {user.name}"
    if module.step > user.step:
        return f"it was loaded after {user.name} was bound"
    if symbol.version != wanted.version and symbol.version is not None:
        asked = f"version {wanted.version}" if wanted.version else "no version"
        return f"{user.name} asks for {asked}"
    if winner is None:
        return "this loader does not accept such a definition"
    if symbol.binding == "unique":
        return f"a unique symbol keeps its first definition, that of {winner.name}"
    if winner == user:
        return f"{user.name} keeps its own definition"
    return (
        f"it is the program's copy of the one in {winner.name}" if module == user else "outranked"
    )
