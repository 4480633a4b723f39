"""version-limit: a build needs a newer system than the oldest one that it is meant for."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._model.errors import SymsimError
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.library_names import version_key
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.files.demands import (
    MACOS,
    MAIN_FAMILIES,
    MSVC,
    WINDOWS,
    Shipped,
    describe_demands,
    list_caveats,
)
from symsim._rules.rule import check

RULE = find_rule("version-limit")
_WELL_KNOWN = (*MAIN_FAMILIES, "LIBATOMIC_", "GOMP_", "ZLIB_")
_CURES = {
    "GLIBC_": "build on the oldest system that you support, or against a sysroot of it",
    MACOS: "build it with that MACOSX_DEPLOYMENT_TARGET",
    MSVC: "ship the Visual C++ runtime beside the program, or build with an older toolset",
    WINDOWS: "delay-load those functions, or look them up with GetProcAddress, and do without them",
}
_OTHER_CURE = "build against an older release of {}, link it statically, or ship it"


def _unchecked(shipped: Shipped, settings: Settings) -> Iterator[str]:
    outside = [demand for demand in shipped.demands if not demand.shipped]
    for limit in settings.max_versions:
        family = version_key(limit)[0]
        if not any(demand.family.upper() == family for demand in outside):
            yield f"no file needs a version like {limit} of the machine, so that limit holds"
        yield from list_caveats(demand for demand in outside if demand.family == family)
        odd = (d.version for d in outside if d.version.startswith(family) and not d.numbers)
        if unnumbered := dict.fromkeys(odd):
            yield f"{listing(unnumbered)} has no number, and is taken to be within {limit}"


@check(Shipped, RULE.name, unchecked=_unchecked)
def _judge(shipped: Shipped, settings: Settings) -> Iterator[Fault]:
    families = {*_WELL_KNOWN, *(demand.family.upper() for demand in shipped.demands)}
    for limit in settings.max_versions:
        family = version_key(limit)[0]
        if family not in families:  # a misspelling must not pass every build
            known = ", ".join(sorted(each + "N" for each in families if each.endswith("_")))
            raise SymsimError(f"no file needs a version like {limit}; the families are {known}")
        if over := [d for d in shipped.demands if d.exceeds(limit) and not d.shipped]:
            need, evidence, symbols = describe_demands(over)
            yield Fault(
                rule=RULE.name,
                message=f"{need}, and the limit is {limit}",
                files=roles(importer=(demand.binary.path for demand in over)),
                names=tuple(dict.fromkeys(demand.library for demand in over)),
                kind=",".join(sorted({demand.version for demand in over})),
                symbols=symbols,
                evidence=evidence,
                hints=(Hint.guess(_CURES.get(family, _OTHER_CURE.format(over[0].library))),),
            )
