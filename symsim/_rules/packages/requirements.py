"""Explanations from what the packages declare."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from packaging.specifiers import SpecifierSet

from symsim._model.hints import Hint, HintKind
from symsim._model.library_names import library_stem
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._packages.distributions import canonical_name
from symsim._packages.owners import Owner
from symsim._packages.requirements import Unmet, applicable, is_below, spell
from symsim._rules.packages.case import Case, Explanation
from symsim._rules.packages.installation import Installation

_SHOWN = 2


def explain_unmet(case: Case) -> Iterator[Explanation]:
    """One side of the fault requires another release of the other."""
    linked = case.linked if case.fault.rule == "unresolved-symbol" and not case.providers else ()
    names = {canonical_name(owner.name) for owner in (*case.sides, *linked)}
    unmet = [
        each
        for owner in case.sides
        for each in case.installation.unmet(owner)
        if each.installed
        if canonical_name(each.installed.name) in names or _had_library(case, each.installed)
    ]
    if unmet:
        first = unmet[0]
        assert first.installed is not None
        is_too_new = any(sign in first.specifier for sign in ("<", "==", "~="))
        which = "a newer" if first.is_too_old else "an older" if is_too_new else "another"
        name, version = first.installed.name, first.installed.version
        # They stay out of the command: their own requirements could undo it.
        absent = [u for u in _own_unmet(case) if not u.installed and u.declarer == first.declarer]
        cures = (*meet(case.installation, unmet), *_quote_absent("note", absent))
        yield Explanation(
            headline=f"{first.declarer} was built for {which} {name} than {version}",
            hints=(*quote_unmet("cause", unmet), *cures),
            too_old=first.installed if first.is_too_old else first.declarer if is_too_new else None,
        )


def _had_library(case: Case, owner: Owner) -> bool:
    """Tell a conda package with another release of the library, for which a stranger stood in."""
    wanted = {library_stem(base_name(path)) for path in case.paths("provider", "winner")} - {None}
    listed = owner.record.listed if owner.record and wanted else ()
    return any(library_stem(base_name(name)) in wanted for name in listed)


def explain_absent_supplier(case: Case) -> Iterator[Explanation]:
    """The importer requires a package that is not installed, and that is the likely supplier."""
    stems = [(library_stem(name) or name).lower().removeprefix("lib") for name in case.missing]
    absent = [each for each in _own_unmet(case) if each.installed is None]
    likely = [
        each
        for each in absent
        if each.declarer.kind != "python"  # they install a dependency unless they are forced not to
        or each.is_of_companion
        or any(len(stem) > 2 and stem in each.name.lower() for stem in stems)
    ]
    if likely:
        yield explain_absent(case.installation, likely)


def explain_other_unmet(case: Case) -> Iterator[Explanation]:
    """The importer has unmet requirements, though nothing ties them to the fault."""
    unmet = _own_unmet(case)
    absent = [each for each in unmet if each.installed is None and case.missing]
    native = [each for each in unmet if each.installed and _has_native_code(each.installed)]
    if (absent or native) and not case.providers:
        hints = (*quote_unmet("note", native), *_quote_absent("note", absent))
        yield Explanation(hints=(*hints, *meet(case.installation, native + absent)))


def explain_absent(installation: Installation, absent: Sequence[Unmet]) -> Explanation:
    """Word some requirements of one package that are not installed at all."""
    names = listing(each.name for each in absent)
    return Explanation(
        headline=f"{absent[0].declarer} is installed without {names}",
        hints=(*_quote_absent("cause", absent), *meet(installation, absent)),
        is_final=True,
    )


def meet(installation: Installation, unmet: Sequence[Unmet]) -> tuple[Hint, ...]:
    """Return the command that meets some requirements. A variant such as NAME-cpu stays one."""
    declarer = unmet[0].declarer
    specs: dict[str, str] = {}
    for each in (each for each in unmet if each.declarer.kind == declarer.kind):
        earlier = specs.get(_name(each), "") if declarer.kind == "python" else ""
        bounds = dict.fromkeys(filter(None, f"{earlier},{each.specifier}".split(",")))
        specs[_name(each)] = "" if declarer.kind == "dpkg" else ",".join(bounds)
    words = (re.sub(r" (?=[<>=!~])", "", name + specifier) for name, specifier in specs.items())
    return installation.cure(installation.commands.install(declarer, *words))


def _name(unmet: Unmet) -> str:
    installed = unmet.installed
    return installed.distribution.key if installed and installed.distribution else unmet.name


def describe_holders(installation: Installation, name: str) -> tuple[Hint, ...]:
    """Name the packages that would object to a newer release of a Python package."""
    held = [
        text
        for text, specifier in _requirements_on(installation, name)
        if any(each.operator[0] in "<=~" for each in specifier)
    ]
    return (Hint.note(f"but {listing(held, 3)}", topic="requirement"),) if held else ()


def find_objectors(installation: Installation, name: str, version: str) -> list[str]:
    """Word the requirements of the installed packages for which a release is too old."""
    return [
        text for text, bounds in _requirements_on(installation, name) if is_below(version, bounds)
    ]


def _requirements_on(installation: Installation, name: str) -> Iterator[tuple[str, SpecifierSet]]:
    for each in installation.distributions:
        for required in applicable(each.requirements, installation.markers):
            if canonical_name(required.name) == canonical_name(name):
                text = f"{each} requires {required.name}{spell(required.specifier)}"
                yield text, required.specifier


def _own_unmet(case: Case) -> list[Unmet]:
    """Return the importer's. Among wheels that are not installed, absence says nothing."""
    unmet = case.installation.unmet(case.importer) if case.importer else []
    return [each for each in unmet if each.installed or case.installation.is_real]


def _has_native_code(owner: Owner) -> bool:
    return owner.distribution is None or owner.distribution.has_native_code


def quote_unmet(kind: HintKind, unmet: Sequence[Unmet]) -> Iterator[Hint]:
    """Word the first few requirements that an installed release does not meet."""
    for each in unmet[:_SHOWN]:
        text = f"{each.declarer} requires {each.text}, but {each.installed} is installed"
        yield Hint(kind, text, topic="requirement")


def _quote_absent(kind: HintKind, absent: Sequence[Unmet]) -> Iterator[Hint]:
    if absent:
        text = f"{absent[0].declarer} requires {listing(u.text for u in absent)}: not installed"
        yield Hint(kind, text, topic="requirement")
