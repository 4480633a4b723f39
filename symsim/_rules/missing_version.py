"""missing-version: a needed symbol version is not defined."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from symsim._loaders.simulation import Simulation
from symsim._model.elf import ElfBinary
from symsim._model.findings import Finding, Severity
from symsim._model.linkmap import MissingVersion, Module
from symsim._model.phrases import count, listing, symbol_lines
from symsim._model.settings import Settings
from symsim._rules.rule import Fault, Rule
from symsim._rules.wording import chain_line, describe_arrival, loader_line, real_paths

_EXPLANATION = """\
A file was linked against a newer or different build of a library than the one that loads.

Libraries such as libc and libstdc++ label their symbols with versions (GLIBC_2.34,
GLIBCXX_3.4.30). Before it binds anything, glibc checks that each library defines every version
that its users were linked against. If one is missing the load fails, even when the symbols are
weak or another library has them.

If the library has no versions at all, glibc prints "no version information available" and goes
on; that is a warning here.

To fix it, make a newer copy of the library load, or rebuild the user against the older one.
"""


def version_key(name: str) -> tuple[str, tuple[int, ...]]:
    """Split a version such as GLIBC_2.34 into its family and its numbers, for sorting."""
    match = re.fullmatch(r"(.*?)(\d{1,9}(?:[._]\d{1,9}){0,8})", name[-200:])
    if match is None:
        return name, ()
    return match[1], tuple(map(int, re.split(r"[._]", match[2])))


def _judge(simulation: Simulation, _settings: Settings) -> Iterator[Fault]:
    groups: dict[tuple[int, Module | str], list[MissingVersion]] = {}
    for gap in simulation.link_map.missing_versions:
        groups.setdefault((gap.importer.step, gap.provider or gap.library), []).append(gap)
    for gaps in groups.values():
        yield _report(simulation, [gap for gap in gaps if gap.fatal] or gaps)


def _report(simulation: Simulation, gaps: Sequence[MissingVersion]) -> Fault:
    first, provider = gaps[0], gaps[0].provider
    users = list(dict.fromkeys(gap.importer for gap in gaps))
    versions = sorted({gap.version for gap in gaps}, key=version_key, reverse=True)
    offered = _definitions(provider)
    who = listing((user.name for user in users), 3) + (" needs" if len(users) == 1 else " need")
    what = f"{'version' if len(versions) == 1 else 'versions'} {listing(versions, 3)}"
    severity: Severity = "error" if first.fatal else "note" if offered else "warning"
    if provider is None:
        ending = "and no library is loaded under that name"
    elif not offered:
        ending = "which has no version information"
    elif newest := _newest_of_each_family(offered, versions):
        ending = f"which has only up to {listing(newest, 3)}"
    else:
        ending = f"which has only {listing(offered[1:] or offered, 3)}"
    names = _symbols_at(gaps)
    evidence = chain_line(simulation, first.importer)
    if provider is not None:
        evidence.append(f"{provider.name} was {describe_arrival(simulation, provider)}")
    if names:
        evidence.append(f"{count(len(names), 'symbol')} with such a version:")
        evidence += [f"  {line}" for line in symbol_lines(names, 4)]
    finding = Finding(
        rule=RULE.name,
        severity=severity,
        message=f"{who} {what} of {first.library}, {ending}",
        paths=real_paths([users[0], provider, *users[1:]]),
        symbols=tuple(names),
        evidence=(*evidence, *loader_line(first.error)),
    )
    request = next((d for d in simulation.requests_of(users[0]) if d.name == first.library), None)
    return Fault(
        finding=finding, step=users[0].step, module=users[0], other=provider, dependency=request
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


def _symbols_at(gaps: Sequence[MissingVersion]) -> list[str]:
    wanted = {(gap.importer, gap.library, gap.version) for gap in gaps}
    return sorted(
        {
            symbol.name
            for importer in {gap.importer for gap in gaps}
            for symbol in importer.binary.imports
            if (importer, symbol.library, symbol.version) in wanted
        }
    )


RULE = Rule(
    name="missing-version",
    summary="a needed symbol version is not defined",
    explanation=_EXPLANATION,
    judge=_judge,
)
