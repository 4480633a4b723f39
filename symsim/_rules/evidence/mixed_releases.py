"""mismatched-build: a package meets a release of a native package that it was not made for.

Every symbol may be there. Such a package checks the release itself, or gets its functions through a
table of pointers, so only its declared requirement shows the mismatch.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._model.faults import Effect, Fault
from symsim._model.paths import join
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._packages.distributions import Distribution, canonical_name
from symsim._packages.owners import Owner
from symsim._packages.requirements import Unmet
from symsim._rules.packages.installation import Installation
from symsim._rules.packages.requirements import meet, quote_unmet
from symsim._rules.rule import check


@attrs.frozen
class MixedReleases:
    """The unmet requirements on one native package."""

    unmet: Sequence[Unmet]
    installation: Installation


def find_mixed(
    installation: Installation, users: Iterable[Distribution], used: Iterable[Distribution]
) -> Iterator[MixedReleases]:
    """Yield the requirements of some packages that the native ones among others do not meet.

    That is a lower bound; or any bound, on a package's native half, as NAME-core or NAMElib.
    conda replaces a wheel's bounds with its own.
    """
    native = {each.key for each in used if each.has_native_code}
    found: dict[str, list[Unmet]] = {}
    for user in users:
        halves = {key for key in native if key.startswith(user.key)}
        wanted = (native if user.has_native_code else halves) - {user.key}
        if not wanted or user.installer == "conda":
            continue
        for unmet in installation.unmet(Owner.of(user)):
            key = canonical_name(unmet.installed.name) if unmet.installed else ""
            if key in wanted and (unmet.is_too_old or key in halves):
                found.setdefault(key, []).append(unmet)
    return (MixedReleases(unmet, installation) for unmet in found.values())


@check(MixedReleases, "mismatched-build")
def _judge(mixed: MixedReleases, _settings: Settings) -> Iterator[Fault]:
    yield report_mixed(mixed, "broken")


def report_mixed(mixed: MixedReleases, effect: Effect) -> Fault:
    """Return the fault, with the command that meets the requirement."""
    unmet = mixed.unmet[0]
    user, installed = unmet.declarer.distribution, unmet.installed
    assert user is not None
    assert installed is not None
    which = "a newer" if unmet.is_too_old else "another"
    return Fault(
        rule="mismatched-build",
        kind="requirement",
        effect=effect,
        message=f"{unmet.declarer} requires {which} {installed.name} than {installed.version}",
        files=roles(subject=join(user.site, user.info_folder)),
        names=(canonical_name(installed.name),),
        hints=(*quote_unmet("cause", mixed.unmet), *meet(mixed.installation, mixed.unmet)),
    )
