"""missing-version: a needed symbol version is not defined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice, guessing
from symsim._model.elf import ElfBinary
from symsim._model.faults import Effect
from symsim._model.library_names import is_system_path, version_key
from symsim._model.linkmap import MissingVersion, Module
from symsim._model.phrases import count, listing, symbol_lines
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._python.wheels.supply import is_c_library
from symsim._rules.advice.moved import advise_on_lone_copy
from symsim._rules.explanations import find_rule
from symsim._rules.process.shadowing.advice import advise_on_losing_copy
from symsim._rules.rule import ProcessFault, check
from symsim._rules.wording import chain_line, describe_arrival

RULE = find_rule("missing-version")


def _advise(simulation: Simulation, fault: ProcessFault) -> Iterator[Advice]:
    importer = fault.module.name
    guess = f"relink {importer}, or restore the DT_NEEDED entry that it has lost"
    if fault.other is not None:
        name = fault.other.name
        guess = f"use a newer {name}, or a build of {importer} that was made against this one"
        if is_system_path(fault.other.path):
            newer = f"give only this program a newer {name}"
            if is_c_library(name):  # it works only with its own loader
                newer = "run it on a newer system or in a container"
            guess = (
                f"use a build of {importer} that was made for this system, or {newer}; do not "
                f"replace the system's {name} by hand"
            )
    advice = advise_on_losing_copy(simulation, fault) + guessing(guess)
    yield advice + advise_on_lone_copy(simulation, fault.dependency)


@check(Simulation, RULE.name, advise=_advise)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    groups: dict[tuple[int, Module | str], list[MissingVersion]] = {}
    for need in simulation.link_map.missing_versions:
        groups.setdefault((need.importer.step, need.provider or need.library), []).append(need)
    for needs in groups.values():
        yield _report(simulation, [need for need in needs if need.fatal] or needs)


def _report(simulation: Simulation, needs: Sequence[MissingVersion]) -> ProcessFault:
    first, provider = needs[0], needs[0].provider
    importers = list(dict.fromkeys(need.importer for need in needs))
    versions = sorted({need.version for need in needs}, key=version_key, reverse=True)
    offered = _definitions(provider)
    who = listing((importer.name for importer in importers), 3) + (
        " needs" if len(importers) == 1 else " need"
    )
    what = f"{'version' if len(versions) == 1 else 'versions'} {listing(versions, 3)}"
    effect: Effect = "broken" if first.fatal else "harmless" if offered else "risky"
    if provider is None:
        ending = "and no library is loaded under that name"
    elif not offered:
        ending = "which has no version information"
    elif newest := _newest_of_each_family(offered, versions):
        ending = f"which has only up to {listing(newest, 3)}"
    else:
        ending = f"which has only {listing(offered[1:] or offered, 3)}"
    names = _symbols_at(needs)
    evidence = chain_line(simulation, first.importer)
    if provider is not None:
        evidence.append(f"{provider.name} was {describe_arrival(simulation, provider)}")
    if names:
        evidence.append(f"{count(len(names), 'symbol')} with such a version:")
        evidence += [f"  {line}" for line in symbol_lines(names, 4)]

    request = next(
        (d for d in simulation.requests_of(importers[0]) if d.name == first.library), None
    )
    return ProcessFault(
        rule=RULE.name,
        effect=effect,
        message=f"{who} {what} of {first.library}, {ending}",
        files=roles(importer=importers[0], provider=provider) + roles(importer=importers[1:]),
        names=(first.library,),
        causes=(provider.real_path,) if provider else (),
        symbols=tuple(names),
        evidence=tuple(evidence),
        loader_error=first.error,
        step=importers[0].step,
        module=importers[0],
        other=provider,
        dependency=request,
    )


def _definitions(module: Module | None) -> tuple[str, ...]:
    binary = module.binary if module else None
    return binary.version_definitions if isinstance(binary, ElfBinary) else ()


def _newest_of_each_family(offered: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Return the newest version on offer in each family, where it is older than what is wanted."""
    newest = {version_key(name)[0]: name for name in sorted(offered, key=version_key)}
    older = (
        name
        for family, numbers in map(version_key, wanted)
        if (name := newest.get(family)) and version_key(name)[1] < numbers
    )
    return list(dict.fromkeys(older))


def _symbols_at(needs: Sequence[MissingVersion]) -> list[str]:
    wanted = {(need.importer, need.library, need.version) for need in needs}
    return sorted(
        {
            symbol.name
            for importer in {need.importer for need in needs}
            for symbol in importer.binary.imports
            if (importer, symbol.library, symbol.version) in wanted
        }
    )
