"""wheel-tag: a wheel needs more of the system than its platform tag allows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set

import attrs

from symsim._model.elf import ElfBinary
from symsim._model.faults import Effect, Fault
from symsim._model.hints import Hint
from symsim._model.macho import MachOBinary, Version, apple_name, dotted
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._python.wheels.policy import Policy
from symsim._rules.files.demands import Demand, Shipped, describe_demands
from symsim._rules.rule import Rule, check

RULE = Rule(
    name="wheel-tag",
    summary="a wheel needs more of the system than its platform tag allows",
    explanation="""\
A tag is a promise. manylinux_2_17 says that the wheel works on any mainstream distribution with
glibc 2.17 or later, and pip installs it on all of them. It can load here and still break that:

  A version   It needs a newer glibc, libstdc++ or zlib than the oldest of those systems has.
  A library   It needs one that this machine has, but that it does not hold and the policy does not
              list. That is a warning if a requirement that is not at hand might bring it, or if
              only an add-on module needs it; and a note for a back end that is optional.
  The stack   A library asks for an executable stack, which dlopen refuses from glibc 2.41 on. That
              is a warning.

The lists are auditwheel's. A graphics driver's libraries are allowed too.

To fix it, build in the manylinux image of that tag, and run `auditwheel repair`.

A macOS wheel must have code for each architecture of its tag. A file that is built for a later
macOS than the tag says is a warning: dyld loads it, and it fails if it uses anything newer.
""",
)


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
