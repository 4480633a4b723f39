"""Asks each source of explanations in turn, the surest first, and words the best."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._model.advice import Advice, Suspect
from symsim._model.hints import HEADLINE, PACKAGES, SYSTEM_PACKAGES, Hint
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._packages.owners import Owner
from symsim._packages.rebuilds import rebuild_command
from symsim._rules.catalogue import LOAD_RULES
from symsim._rules.packages import records, releases, requirements, supply
from symsim._rules.packages.case import Case, Explanation

_CURES = (PACKAGES, SYSTEM_PACKAGES)
_SOURCES = (
    records.explain_damaged_provider,
    records.explain_lost_library,
    records.explain_false_link,
    releases.explain_other_c_library,
    releases.explain_mixed_glibc,
    releases.explain_newer_glibc,
    requirements.explain_unmet,
    requirements.explain_absent_supplier,
    releases.explain_shared_name,
    supply.explain_cpu_framework,
    supply.explain_copy_off_the_path,
    records.explain_history,
    releases.explain_age,
    supply.explain_absent_libraries,
    requirements.explain_other_unmet,
    releases.explain_mismatch,
    records.explain_damaged_importer,
    supply.explain_unshipped,
)


def advise_on_packages(case: Case) -> Iterator[Advice]:
    """Yield what the packages have to say of a fault."""
    if case.fault.kind == "cure":  # the load failure that the better copy would cure has it
        return
    if case.fault.rule not in LOAD_RULES or not case.fault.is_alarm:
        yield Advice(hints=_describe_sides(case) if case.environment else ())
        return
    found = [each for source in _SOURCES for each in source(case)] or [Explanation()]
    curing = (e for e in found if not e.is_weak and any(h.topic in _CURES for h in e.hints))
    best = next(curing, found[0])
    best = best if found[0].is_weak else found[0]
    culprit = roles(subject=best.culprit)
    hints = [Hint.cause(best.headline, culprit, topic=HEADLINE)] if best.headline else []
    hints += [*best.hints, *(hint for each in (best, *found) for hint in each.facts)]
    if case.wants_rebuilding and not any(hint.topic in _CURES for hint in hints):
        hints += _rebuild(case)
    suspects = () if best.is_final else tuple(_suspects(case, best))
    yield Advice(hints=tuple(hints), leads=True, suspects=suspects)
    yield Advice(hints=_describe_sides(case, best.unfit))


def _rebuild(case: Case) -> tuple[Hint, ...]:
    """A module that was compiled on this machine can be compiled again, for what it has now."""
    if case.importer is None:
        return case.installation.cure(rebuild_command(case.importer_path))
    distribution = case.importer.distribution
    if distribution and any("-linux_" in tag for tag in distribution.tags):
        return case.installation.cure(case.installation.commands.rebuild(case.importer))
    return ()


def _describe_sides(case: Case, unfit: Owner | None = None) -> tuple[Hint, ...]:
    """Where only the packages tell who was to provide, the note's files say so, for pictures."""
    files = roles(provider=case.sides[unfit]) if unfit and not case.paths("provider") else ()
    parts = [
        f"{listing(dict.fromkeys(map(base_name, paths)), 2)} from {owner}"
        for owner, paths in case.sides.items()
    ]
    return (Hint.note(f"owners: {'; '.join(parts[:4])}", files, topic="owners"),) if parts else ()


def _suspects(case: Case, best: Explanation) -> Iterator[Suspect]:
    python = case.installation.python
    if case.installation.is_real and python and not python.is_stub:
        for owner in case.sides:
            if owner.distribution:
                yield Suspect(
                    name=owner.distribution.key,
                    site=owner.distribution.site,
                    is_provider=owner in case.providers,
                    is_too_old=None if best.too_old is None else owner == best.too_old,
                )
