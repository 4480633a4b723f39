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
from symsim._rules.files.demands import (
    MACOS,
    MAIN_FAMILIES,
    MSVC,
    WINDOWS,
    Shipped,
    describe_demands,
    list_caveats,
)
from symsim._rules.rule import Rule, check

RULE = Rule(
    name="version-limit",
    summary="a file needs a newer version of a system library than --max-version allows",
    explanation="""\
A file is bound to the newest version of each symbol that the machine which linked it had. On a
machine with an older library it does not load: "version `GLIBC_2.34' not found".

--max-version names the newest version that the targets may need, one for each family: GLIBC_2.28,
GLIBCXX_3.4.25, CXXABI_1.3.11, GCC_7.0.0. MSVC_14.29 limits the toolset of the files that use the
machine's Visual C++ runtime, and WINDOWS_10.0.17763 the functions that are imported from Windows at
load time. MACOS_11.0 limits the deployment target.

A library that is shipped with the targets is not the machine's, so its versions do not
count. `symsim needs` shows what the targets need today.

To fix it, build on the oldest system that you support, or against a sysroot of it.
""",
)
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
