"""Answers ``bindings`` and ``why``, for the names that people use for modules and symbols."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence

from symsim._demangle.lookup import raw_names
from symsim._fs.system import StrPath
from symsim._loaders.simulation import Simulation
from symsim._model.errors import SymsimError
from symsim._model.explanation import Candidate, Explanation
from symsim._model.linkmap import Binding, BindingGroup, Dependency, Module
from symsim._model.paths import base_name, has_folder
from symsim._model.phrases import count
from symsim._model.symbols import Symbol

ModuleRef = Module | StrPath


def matching_modules(simulation: Simulation, reference: ModuleRef) -> list[Module]:
    """Return the modules meant by a module, a path, a file name or a SONAME."""
    modules = simulation.link_map.modules
    if isinstance(reference, Module):
        return [m for m in modules if m == reference] or matching_modules(
            simulation, reference.path
        )
    name, files = os.fspath(reference), simulation.files
    fold = str.lower if simulation.is_windows else str
    if has_folder(name):
        real_path = files.real_path(files.join(simulation.system.cwd, name))
        return [m for m in modules if m.path == name or fold(m.real_path) == fold(real_path)]
    return [m for m in modules if fold(name) in (fold(m.name), fold(m.binary.soname or m.name))]


def find_module(simulation: Simulation, reference: ModuleRef) -> Module:
    """Return the first loaded module that is meant, or raise ``SymsimError``."""
    for module in matching_modules(simulation, reference):
        if module.loaded:
            return module
    name = reference.path if isinstance(reference, Module) else os.fspath(reference)
    raise SymsimError(f"{name}: no such module is loaded in this process")


def select_bindings(
    simulation: Simulation, name: str | None, importer: ModuleRef | None, provider: ModuleRef | None
) -> Iterator[Binding]:
    """Yield each distinct binding once, though several relocations may use it."""
    importers = simulation.link_map.modules
    if importer is not None:
        importers = tuple(matching_modules(simulation, importer))
    providers = None if provider is None else set(matching_modules(simulation, provider))
    names = None
    if name is not None:
        pools = [group.names for group in simulation.link_map.groups]
        names = {name} if any(name in pool for pool in pools) else set(raw_names(name, pools))
    for module in importers:
        groups = [
            group
            for group in simulation.groups_of(module)
            if providers is None or group.provider in providers
        ]
        yield from _distinct_bindings(groups, names)


def _distinct_bindings(groups: Iterable[BindingGroup], names: set[str] | None) -> Iterator[Binding]:
    by_name: dict[str, list[BindingGroup]] = {}
    for group in sorted(groups, key=lambda group: group.lazy):
        for name in group.names if names is None else group.names & names:
            by_name.setdefault(name, []).append(group)
    for name in sorted(by_name):
        distinct: dict[object, Binding] = {}
        for group in by_name[name]:
            binding = group.binding(name)
            key = (binding.provider, binding.symbol.version, binding.symbol.library)
            distinct.setdefault(key, binding)
        yield from distinct.values()


def explain(simulation: Simulation, name: str) -> Explanation:
    """Explain a library if the name is one, or else a symbol."""
    if requests := _requests_for(simulation, name):
        copies = {copy.path: copy for r in requests for copy in simulation.passed_over(r)}
        return Explanation(name=name, dependencies=requests, passed_over=tuple(copies.values()))
    modules = simulation.link_map.modules
    pools = [group.names for group in simulation.link_map.groups]
    pools += [module.binary.exports.names for module in modules]
    bare = name if name.startswith("?") else name.partition("@")[0]
    exact = [n for n in dict.fromkeys((name, bare)) if any(n in pool for pool in pools)]
    names = exact[:1] or raw_names(name, pools)
    bindings = tuple(b for raw in names for b in select_bindings(simulation, raw, None, None))
    candidates = tuple(
        _judge(simulation, module, symbol, [b for b in bindings if b.symbol.name == raw])
        for raw in names
        for module in modules
        if raw in module.binary.exports.names
        for symbol in module.binary.exports.find(raw)
    )
    return Explanation(name=name, bindings=bindings, candidates=candidates)


def _requests_for(simulation: Simulation, name: str) -> tuple[Dependency, ...]:
    fold = str.lower if simulation.is_windows else str
    modules = matching_modules(simulation, name)
    requests = simulation.link_map.dependencies
    exact = [r for r in requests if r.provider in modules or fold(r.name) == fold(name)]
    # "libssl" and "libssl.so" stand for libssl.so.3.
    loose = (r for r in requests if (fold(base_name(r.name)) + ".").startswith(fold(name) + "."))
    is_symbol = any(name in group.names for group in simulation.link_map.groups)
    return tuple(exact or (() if is_symbol else loose))


def _judge(
    simulation: Simulation, module: Module, symbol: Symbol, bindings: Sequence[Binding]
) -> Candidate:
    wins = [b for b in bindings if b.provider == module and b.definition == symbol]
    if wins:
        reason = f"answers {count(len(wins), 'reference')}"
    elif not bindings:
        reason = "nothing refers to it"
    else:
        reason = _why_lost(simulation, module, symbol, bindings[0])
    return Candidate(module=module, symbol=symbol, won=bool(wins), reason=reason)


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
