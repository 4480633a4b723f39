"""References that nothing in the link answers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._link.session import Session, UndefinedReference
from symsim._link.table import Unit
from symsim._model.hints import Hint
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.link.advice.references import advise_on_undefined
from symsim._rules.link.fault import (
    LinkFault,
    name_of,
    paths_of,
    pulled_line,
    show_name,
    some_names,
    without_version,
)
from symsim._rules.rule import check

_SHOWN = 4


@check(Session, "unresolved-symbol", advise=advise_on_undefined)
def judge_references(session: Session, _settings: Settings) -> Iterator[LinkFault]:
    """Report undefined references by cause, unless a missing or refused input may define them."""
    if session.missing or session.refusals:
        return
    groups: dict[tuple[str, Unit | None], list[UndefinedReference]] = {}
    for reference in session.undefined:
        is_shared = isinstance(reference.referrer, Unit) and reference.referrer.library is not None
        side = reference.referrer if isinstance(reference.referrer, Unit) and is_shared else None
        groups.setdefault((reference.cause, reference.definer or side), []).append(reference)
    for undefined in groups.values():
        yield _report(undefined)


def _report(undefined: Sequence[UndefinedReference]) -> LinkFault:
    first, referrers = undefined[0], dict.fromkeys(reference.referrer for reference in undefined)
    by_name = {reference.name: reference for reference in reversed(undefined)}
    names = list(dict.fromkeys(reference.name for reference in undefined))
    who = listing(dict.fromkeys(map(name_of, referrers)), 3)
    message = f"undefined reference to {some_names(names)}, needed by {who}"
    evidence = [f"{name_of(by_name[n].referrer)} needs {show_name(n)}" for n in names[:_SHOWN]]
    evidence = evidence if len(names) > 1 else []
    if len(names) > _SHOWN:
        evidence.append(f"and {len(names) - _SHOWN:,} more")
    if isinstance(first.referrer, Unit):
        evidence += pulled_line(first.referrer)

    return LinkFault(
        rule="unresolved-symbol",
        message=message,
        files=roles(importer=paths_of(referrers), provider=paths_of([first.definer])),
        symbols=tuple(dict.fromkeys(map(without_version, names))),
        evidence=tuple(evidence),
        hints=_known_cause(first),
        kind=first.cause,
        undefined=tuple(undefined),
    )


def _known_cause(reference: UndefinedReference) -> tuple[Hint, ...]:
    definer = reference.definer
    if definer is None:
        return ()
    if reference.cause == "private":
        return (
            Hint.cause(
                f"{definer.name} defines it, but it is hidden or made local, so it is not "
                f"exported to {name_of(reference.referrer)}"
            ),
            Hint.guess('give it visibility("default"), and list it in any version script'),
        )
    assert definer.wanted_by is not None
    return (
        Hint.cause(
            f"{definer.path} defines it, but that is only a dependency of "
            f'{name_of(definer.wanted_by)} ("DSO missing from command line")'
        ),
    )
