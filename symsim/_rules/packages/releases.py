"""Explanations from the binaries: two packages that were not built for each other."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from symsim._formats.binaries import read_binary
from symsim._loaders.elf.platforms import c_library_of
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.hints import PACKAGES, Hint
from symsim._model.library_names import is_older, release_numbers, version_key
from symsim._model.paths import base_name, below
from symsim._model.phrases import listing
from symsim._packages.distributions import canonical_name
from symsim._packages.owners import Owner
from symsim._packages.requirements import all_required
from symsim._python.platform_tags import glibc_of_tag, glibc_release
from symsim._python.wheels.supply import is_c_library
from symsim._rules.packages.case import Case, Explanation
from symsim._rules.packages.requirements import describe_holders


def explain_newer_glibc(case: Case) -> Iterator[Explanation]:
    """A wheel was installed on, or for, a machine with a newer C library."""
    importer, installation = case.importer, case.installation
    wanted = [n for f, n in map(version_key, _wanted_versions(case)) if f == "GLIBC_"]
    ours = glibc_release(case.simulation)
    if not (wanted and ours and importer and importer.distribution):
        return
    platforms = dict.fromkeys(tag.rpartition("-")[2] for tag in importer.distribution.tags)
    floor = min(filter(None, map(glibc_of_tag, platforms)), default=None)
    needed = ".".join(map(str, max(floor or (), *wanted)))
    headline = f"{importer} was built for glibc {needed}, and this machine has {ours[0]}.{ours[1]}"
    hints = [Hint.cause(f"its wheel is tagged {listing(platforms)}")] if platforms else []
    if installation.is_real and (floor is None or floor > ours):
        # Run on this machine, the installer chooses a wheel that suits it.
        hints += installation.cure(installation.commands.reinstall(importer))
        usable = f"manylinux_{ours[0]}_{ours[1]}"
        hints.append(Hint.note(f"if you install on another machine, ask for {usable} or older"))
    yield Explanation(headline=headline, hints=tuple(hints))


def explain_other_c_library(case: Case) -> Iterator[Explanation]:
    """A file that was built for glibc is loaded on musl, or the reverse."""
    fault = case.fault
    # musl's name for itself, libc.so, is that of glibc's linker script.
    refused = [fault.dependency.name] if fault.dependency and fault.kind == "bad-file" else []
    if case.simulation.is_windows or not (
        case.lacks_a_symbol or any(map(is_c_library, (*case.missing, *refused)))
    ):
        return
    if fault.dependency and fault.dependency.kind == "interpreter":
        with contextlib.suppress(FileError):  # the shell must tell what the machine has
            shell = read_binary(case.simulation.files, "/bin/sh")
            yield from _compare_c_libraries(case, c_library_of(shell))
    else:
        yield from _compare_c_libraries(case, case.simulation.loader.c_library)


def explain_mixed_glibc(case: Case) -> Iterator[Explanation]:
    """The parts of glibc share private symbols, so they must all be of one build."""
    fault, simulation = case.fault, case.simulation
    chain = simulation.chain(fault.module)
    if case.lacks_a_symbol and is_c_library(fault.module.name) and len(chain) > 1:
        first = next((m for m in chain if m.step == fault.step and m.index), fault.module)
        naming = [
            name
            for name, text in simulation.system.env.items()
            if any(len(part) > 1 and below(first.path, part) for part in text.split(":"))
            if name not in ("PWD", "OLDPWD", "HOME")
        ]
        guess = f"keep {first.path} out of this program"
        guess += f", as by unsetting {listing(naming)}" if naming else ""
        yield Explanation(
            headline=f"{fault.module.path} is a part of another glibc than the process has",
            hints=(Hint.guess(guess, topic=PACKAGES),),
            is_final=True,
        )


def _compare_c_libraries(case: Case, ours: str) -> Iterator[Explanation]:
    wanted = c_library_of(case.fault.module.binary)
    if {wanted, ours} == {"glibc", "musl"}:
        guesses = [f"install its build for {ours}, or run it on a system with {wanted}"]
        if losers := case.paths("loser"):
            guesses = [
                f"keep {case.fault.module.path} off its search path, so that it gets {losers[0]}"
            ]
        elif ours == "musl":
            guesses.append("install gcompat, which suits only some programs")
        elif case.fault.module is case.simulation.program:  # a process has only one C library
            guesses.append("install musl")
        yield Explanation(
            headline=f"{case.who} was built for {wanted}, and the C library here is {ours}",
            hints=tuple(map(Hint.guess, guesses)),
            is_final=True,
        )


def explain_shared_name(case: Case) -> Iterator[Explanation]:
    """Two packages ship different libraries under one name."""
    for winner, loser in zip(case.paths("winner")[:1], case.paths("loser"), strict=False):
        first, second = case.owner(winner), case.owner(loser)
        if first and second and first != second and first.kind == second.kind != "dpkg":
            name = base_name(winner)
            yield Explanation(
                headline=f"{first} and {second} both ship {name}, and only one copy can load"
            )


def explain_age(case: Case) -> Iterator[Explanation]:
    """The numbers in a version, a symbol or a library's name show which side is too old."""
    provider = next(iter(case.providers), None)
    is_provider_older = _is_provider_older(case)
    if provider is None or is_provider_older is None or not _is_meant(case, provider):
        return
    old = provider if is_provider_older else case.importer
    installation, hints = case.installation, tuple[Hint, ...]()
    if spec := _release_with_library(case, provider):
        hints = installation.cure(installation.commands.install(provider, spec))
        hints += describe_holders(installation, provider.name) if provider.distribution else ()
    elif old:
        hints = installation.cure(installation.commands.upgrade(old))
        hints += describe_holders(installation, old.name) if old.distribution else ()
    headline = f"{case.who} was built for an older {provider.name} than {provider.version}"
    if is_provider_older:
        headline = f"{provider} is too old for {case.who}"
    yield Explanation(headline=headline, hints=hints, too_old=old, unfit=provider)


def _release_with_library(case: Case, provider: Owner) -> str | None:
    """Return the release that has a missing library, if SONAMEs follow the package's version."""
    others = [path for path in case.paths("other") if case.owner(path) == provider]
    if case.missing and others and provider.kind != "dpkg":
        wanted = ".".join(map(str, release_numbers(case.missing[0])))
        have = [".".join(map(str, release_numbers(base_name(path)))) for path in others]
        if "." in wanted and any(f"{provider.version}.".startswith(f"{each}.") for each in have):
            return (
                f"{provider.name}={wanted}" if provider.record else f"{provider.name}=={wanted}.*"
            )
    return None


def explain_mismatch(case: Case) -> Iterator[Explanation]:
    """With no telling which side is the older, name the two."""
    providers = [owner for owner in case.providers if _is_meant(case, owner)]
    has_near_miss = case.paths("provider") or case.missing
    if case.importer and providers and (has_near_miss or len(providers) == 1):
        name, version = providers[0].name, providers[0].version
        headline = f"{case.importer} was built for another {name} than {version}"
        hints: tuple[Hint, ...] = ()
        ours, theirs = (
            each.record and each.record.channel for each in (case.importer, providers[0])
        )
        if ours and theirs and base_name(ours) != base_name(theirs):
            headline = (
                f"{case.importer} is from the channel {base_name(ours)}, and was not built for "
                f"the {providers[0]} of {base_name(theirs)}"
            )
            hints = (Hint.guess("install both from one channel", topic=PACKAGES),)
        yield Explanation(headline=headline, hints=hints, unfit=providers[0])


def _is_meant(case: Case, provider: Owner) -> bool:
    """Tell the package that was to serve from one that has a namesake, or that got in the way."""
    importer, installation = case.importer, case.installation
    if case.paths("loser") and (provider.kind == "dpkg" or not case.paths("winner")):
        return False
    if any(map(case.owner, case.paths("loser"))) != bool(case.paths("loser")):
        return False  # the right copy is the user's own
    arrivals = (r for r in case.simulation.link_map.dependencies if r.rule == "LD_LIBRARY_PATH")
    if case.paths("loser") and any(r.provider == case.fault.other for r in arrivals):
        return False  # the variable has put it there
    if case.lacks_a_symbol:
        paths = case.paths("provider", "winner")
        return provider in map(case.owner, paths) if paths else provider in case.linked
    if not (case.missing and importer) or importer.kind != provider.kind:
        return False
    if importer.distribution is None:
        return True
    required = all_required(importer.distribution, installation.distributions, installation.markers)
    return any(each.key == canonical_name(provider.name) for each in required)


def _is_provider_older(case: Case) -> bool | None:
    other = case.fault.other
    if case.fault.rule == "missing-version" and other and isinstance(other.binary, ElfBinary):
        wanted = max(_wanted_versions(case), key=version_key)
        older = {is_older(each, wanted) for each in other.binary.version_definitions} - {None}
        return older.pop() if len(older) == 1 else None
    return next((hint.is_provider_older for hint in case.causes[:1]), None)


def _wanted_versions(case: Case) -> list[str]:
    fault, simulation = case.fault, case.simulation
    needs = simulation.link_map.missing_versions if fault.rule == "missing-version" else ()
    return [n.version for n in needs if n.importer == fault.module and n.library in fault.names]
