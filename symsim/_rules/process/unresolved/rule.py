"""unresolved-symbol: nothing provides a strong reference."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set

from symsim._loaders.simulation import Simulation
from symsim._model.linkmap import BindingGroup, Module
from symsim._model.phrases import count, show_symbol
from symsim._model.roles import File, roles
from symsim._model.settings import Settings
from symsim._model.symbols import Symbol
from symsim._rules.explanations import find_rule
from symsim._rules.process.unresolved.advice import advise_on_unresolved
from symsim._rules.rule import ProcessFault, check
from symsim._rules.wording import chain_line, describe_arrival, with_code

RULE = find_rule("unresolved-symbol")


@check(Simulation, RULE.name, advise=advise_on_unresolved)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    link_map = simulation.link_map
    missing_versions = {
        (g.importer, g.library, g.version) for g in link_map.missing_versions if g.fatal
    }
    failed: dict[int, set[str]] = {}  # the libraries that each step has not found
    for request in link_map.dependencies:
        if request.provider is None and request.kind in ("needed", "filter", "interpreter"):
            failed.setdefault(request.step, set()).add(request.name)
    unresolved: dict[tuple[Module, Module | None], dict[str, BindingGroup]] = {}
    for group in link_map.groups:
        if group.provider is not None:
            continue
        opening = simulation.opening(group.importer.step)
        missing = failed.get(0, set()) | failed.get(group.importer.step, set())
        for name in group.names - opening.supplied if opening else group.names:
            symbol = group.symbol(name)
            if symbol.binding == "weak" or _may_be_in(missing, simulation, group, symbol):
                continue
            if (group.importer, symbol.library, symbol.version) not in missing_versions:
                names = unresolved.setdefault((group.importer, group.target), {})
                if name not in names or not group.lazy:
                    names[name] = group
    for (importer, target), names in sorted(unresolved.items(), key=lambda item: item[0][0].index):
        yield _report(simulation, importer, target, names)


def _may_be_in(
    missing: Set[str], simulation: Simulation, group: BindingGroup, symbol: Symbol
) -> bool:
    """Tell whether one of the missing libraries could be what provides a symbol."""
    if symbol.library and group.importer.binary.format != "elf":
        return group.target is None
    if not (missing and symbol.library):
        return bool(missing)
    # A versioned reference names its library, so the absence of another one does not excuse it.
    named = _named_library(simulation, group.importer, symbol)
    return named is None or not missing.isdisjoint(named.binary.needed)


def _named_library(simulation: Simulation, importer: Module, symbol: Symbol) -> Module | None:
    requests = simulation.requests_of(importer)
    return next((d.provider for d in requests if d.name == symbol.library), None)


def _report(
    simulation: Simulation,
    importer: Module,
    target: Module | None,
    groups: Mapping[str, BindingGroup],
) -> ProcessFault:
    names = sorted(groups, key=lambda name: (groups[name].lazy, name))
    first = groups[names[0]]
    what = show_symbol(names[0], 120)
    if version := first.symbol(names[0]).version:
        what += f" at version {version}"
    lack = f"{target.name} does not export" if target else "nothing provides"
    if len(names) == 1:
        message = f"{importer.name} needs {what}, which {lack}"
    else:
        message = f"{importer.name} needs {count(len(names), 'symbol')} that {lack}, such as {what}"
    if first.lazy:
        message += f"; it fails at first {'call' if first.kind == 'call' else 'use'}"
    evidence = chain_line(simulation, importer)
    if target is not None:
        evidence.append(f"{target.name} was {describe_arrival(simulation, target)}")
    if len(names) > 1:
        shown = names if len(names) <= 4 else names[:3]
        evidence += [f"missing: {show_symbol(name)}" for name in shown]
        evidence += [f"and {len(names) - 3:,} more"] if names[4:] else []
    other = target or _named_library(simulation, importer, first.symbol(names[0]))
    return ProcessFault(
        rule=RULE.name,
        message=with_code(message, first.error_code(names[0])),
        files=(File(importer.path, "importer", tuple(names)), *roles(provider=target)),
        symbols=tuple(names),
        evidence=tuple(evidence),
        loader_error=_first_error(importer, groups),
        wanted=tuple(groups[name].symbol(name) for name in names),
        step=importer.step,
        module=importer,
        other=other,
        target=target,
    )


def _first_error(importer: Module, groups: Mapping[str, BindingGroup]) -> str:
    """The loader stops at the first. Linkers put calls last, and in the order of the symbols."""
    in_order = (symbol.name for symbol in importer.binary.imports) if len(groups) > 1 else ()
    names = [name for name in in_order if name in groups] or list(groups)
    name = min(names, key=lambda name: (groups[name].lazy, groups[name].kind == "call"))
    return groups[name].error(name)
