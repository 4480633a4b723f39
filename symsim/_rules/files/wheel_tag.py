"""wheel-tag: a wheel needs more of the system than its platform tag allows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set

import attrs

from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.faults import Effect, Fault
from symsim._model.hints import Hint
from symsim._model.macho import MachOBinary, Version, apple_name, dotted
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._python.wheels.policy import Policy
from symsim._rules.explanations import find_rule
from symsim._rules.files.demands import Demand, Shipped, describe_demands
from symsim._rules.rule import check

RULE = find_rule("wheel-tag")


@attrs.frozen(kw_only=True)
class TaggedWheel:
    """The ``own`` ELF files of one wheel, among all that are ``shipped`` with it.

    ``borrowed`` has the files that need each library which the policy does not allow, by how
    much it matters.
    """

    policy: Policy
    own: Sequence[ElfBinary]
    shipped: Shipped
    borrowed: Mapping[tuple[str, Effect], Sequence[str]]


@check(TaggedWheel, RULE.name)
def _judge(wheel: TaggedWheel, _settings: Settings) -> Iterator[Fault]:
    yield from _on_versions(wheel)
    for (name, effect), users in wheel.borrowed.items():
        yield _fault(
            "library",
            effect,
            f"{name}, needed by {_names(users)}, is not in the wheel, and {wheel.policy.name} does "
            "not promise it",
            users,
            "bundle it with `auditwheel repair`",
            names=(name,),
        )
    libraries = (each for each in wheel.own if each.kind == "library" and wheel.policy.glibc)
    if paths := [library.path for library in libraries if library.executable_stack]:
        yield _fault(
            "executable-stack",
            "risky",
            f"{_names(paths)} cannot be opened with glibc 2.41 or later, which {wheel.policy.name} "
            "includes: it asks for an executable stack",
            paths,
            "relink with -z noexecstack, or run patchelf --clear-execstack",
        )


@attrs.frozen
class ForeignWheel:
    """A wheel whose ``own`` native files are for another system or machine than is ``promised``."""

    promised: str
    actual: str
    own: Sequence[Binary]


@check(ForeignWheel, RULE.name)
def _judge_platform(wheel: ForeignWheel, _settings: Settings) -> Iterator[Fault]:
    yield _fault(
        "format",
        "broken",
        f"the tag promises {wheel.promised}, but the native code is for {wheel.actual}",
        [each.path for each in wheel.own],
        f"build it for {wheel.promised}, or give the wheel the tag of its platform",
    )


@attrs.frozen
class MacWheel:
    """The ``own`` files of a wheel for macOS, for one of its architectures."""

    architecture: str
    oldest: Version
    own: Sequence[MachOBinary]
    imported: Set[str]


@check(MacWheel, RULE.name)
def _judge_for_macos(wheel: MacWheel, _settings: Settings) -> Iterator[Fault]:
    fitting = [each for each in wheel.own if apple_name(each.machine) == wheel.architecture]
    if paths := [each.path for each in wheel.own if each not in fitting]:
        yield _fault(
            wheel.architecture,
            "risky" if wheel.imported.isdisjoint(paths) else "broken",
            f"the tag promises {wheel.architecture}, but that is missing in {_names(paths)}",
            paths,
            f"build it with -arch {wheel.architecture}, or give the wheel the tag of its machine",
        )
    # From macOS 11 on, a tag has only the first number.
    limit = wheel.oldest if wheel.oldest < (11, 0) else (wheel.oldest[0], 99)
    if newer := [each for each in fitting if each.minimum_os > limit]:
        tagged, needed = map(dotted, (wheel.oldest, max(each.minimum_os for each in newer)))
        paths = [each.path for each in newer]
        yield _fault(
            f"MACOS_{needed}",
            "risky",
            f"the tag promises macOS {tagged}, but {needed} is the target of {_names(paths)}",
            paths,
            f"build it with MACOSX_DEPLOYMENT_TARGET={tagged}, or give the wheel a later tag",
        )


def _on_versions(wheel: TaggedWheel) -> Iterator[Fault]:
    own, policy = set(wheel.own), wheel.policy
    over: dict[bool, list[Demand]] = {}
    for demand in wheel.shipped.demands:
        is_judged = demand.binary in own and policy.allows_library(demand.library)
        if is_judged and not policy.allows_version(demand.version):
            over.setdefault(demand.version.startswith("GLIBC_"), []).append(demand)
    for demands in over.values():
        need, evidence, symbols = describe_demands(demands)
        fault = _fault(
            ",".join(sorted({demand.version for demand in demands})),
            "broken",
            f"{need}, which {policy.name} does not promise",
            [demand.binary.path for demand in demands],
            f"build it in the {policy.name} image, or let `auditwheel repair` give it a later tag",
            names=tuple(dict.fromkeys(demand.library for demand in demands)),
        )
        yield attrs.evolve(fault, evidence=evidence, symbols=symbols)


def _fault(
    kind: str,
    effect: Effect,
    message: str,
    paths: Sequence[str],
    guess: str,
    names: tuple[str, ...] = (),
) -> Fault:
    return Fault(
        rule=RULE.name,
        kind=kind,
        effect=effect,
        message=message,
        files=roles(importer=paths),
        names=names,
        hints=(Hint.guess(guess),),
    )


def _names(paths: Sequence[str]) -> str:
    return listing(dict.fromkeys(map(base_name, paths)), 3)
