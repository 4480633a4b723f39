"""References that nothing in the link answers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._link.session import Session, UndefinedReference
from symsim._link.table import Unit
from symsim._model.findings import CAUSE, GUESS, Finding
from symsim._model.phrases import listing
from symsim._rules.link.fault import (
    LinkFault,
    name_of,
    paths_of,
    pulled_line,
    show_name,
    some_names,
)

_SHOWN = 4


def judge_references(session: Session) -> Iterator[LinkFault]:
    """Report undefined references by cause, unless a missing or refused input may define them."""
    if session.missing or session.refusals:
        return
    groups: dict[tuple[str, Unit | None], list[UndefinedReference]] = {}
    for reference in session.undefined:
        is_shared = isinstance(reference.user, Unit) and reference.user.library is not None
        side = reference.user if isinstance(reference.user, Unit) and is_shared else None
        groups.setdefault((reference.cause, reference.definer or side), []).append(reference)
    for undefined in groups.values():
        yield _report(undefined)


def _report(undefined: Sequence[UndefinedReference]) -> LinkFault:
    first, users = undefined[0], dict.fromkeys(reference.user for reference in undefined)
    by_name = {reference.name: reference for reference in reversed(undefined)}
    names = list(dict.fromkeys(reference.name for reference in undefined))
    who = listing(dict.fromkeys(map(name_of, users)), 3)
    message = f"undefined reference to {some_names(names)}, needed by {who}"
    evidence = [f"{name_of(by_name[n].user)} needs {show_name(n)}" for n in names[:_SHOWN]]
    evidence = evidence if len(names) > 1 else []
    if len(names) > _SHOWN:
        evidence.append(f"and {len(names) - _SHOWN:,} more")
    if isinstance(first.user, Unit):
        evidence += pulled_line(first.user)
    finding = Finding(
        rule="unresolved-symbol",
        severity="error",
        message=message,
        paths=paths_of([*users, first.definer]),
        symbols=tuple(dict.fromkeys(map(_without_version, names))),
        evidence=tuple(evidence),
        hints=_known_cause(first),
    )
    return LinkFault(finding=finding, cause=first.cause, undefined=tuple(undefined))


def _without_version(name: str) -> str:
    plain, _, version = name.partition("@")
    return plain if plain and "?" not in plain and version[:1].isalpha() else name


def _known_cause(reference: UndefinedReference) -> tuple[str, ...]:
    definer = reference.definer
    if definer is None:
        return ()
    if reference.cause == "private":
        return (
            f"{CAUSE}{definer.name} defines it, but it is hidden or made local, so it is not "
            f"exported to {name_of(reference.user)}",
            f'{GUESS}give it visibility("default"), and list it in any version script',
        )
    assert definer.wanted_by is not None
    return (
        f"{CAUSE}{definer.path} defines it, but that is only a dependency of "
        f'{name_of(definer.wanted_by)} ("DSO missing from command line")',
    )
