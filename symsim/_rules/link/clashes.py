"""Two strong definitions in one link, and one object that is linked twice."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence

from symsim._link.contents import are_copies
from symsim._link.job import Input
from symsim._link.session import Session, Source
from symsim._link.table import Clash, Unit
from symsim._model.errors import FileError
from symsim._model.faults import Effect
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.phrases import count
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.link.advice.duplicates import advise_on_duplicate
from symsim._rules.link.fault import LinkFault, place_of, pulled_line, some_names
from symsim._rules.rule import check

RULE_NAME = "duplicate-definition"


@check(Session, RULE_NAME, advise=advise_on_duplicate)
def judge_clashes(session: Session, _settings: Settings) -> Iterator[LinkFault]:
    """Report each pair of files that clash, and each repeated object."""
    pairs: dict[tuple[Input, Input], list[Clash]] = {}
    if not session.job.allow_duplicates:
        for clash in session.table.clashes:
            pairs.setdefault((clash.first.input, clash.second.input), []).append(clash)
    repeated = {second.input: (first, second) for first, second in session.repeats}
    real_path = session.cache.files.real_path
    for clashes in pairs.values():
        (_, first, second), names = clashes[0], [clash.name for clash in clashes]
        repeated.pop(second.input, None)
        if first.member == second.member and real_path(first.path) == real_path(second.path):
            one, other = (Source(unit.input, unit.path, "") for unit in (first, second))
            yield _repeat(session, one, other, names)
        else:
            yield _clash(session, first, second, names)
    for sources in repeated.values():
        yield _repeat(session, *sources, ())


def _repeat(session: Session, first: Source, second: Source, names: Sequence[str]) -> LinkFault:
    places = dict.fromkeys(place_of(source.input) for source in (first, second))
    where = " and ".join(places) if len(places) > 1 else f"twice {next(iter(places))}"
    effect: Effect = "broken" if names else "risky"
    if names:
        result = f"that gives a multiple definition of {some_names(names)}"
    elif session.job.is_msvc:
        result = "the linker ignores the second (link.exe warns with LNK4042)"
    else:
        result = "the link succeeds, but its static variables and constructors are there twice"

    return LinkFault(
        rule=RULE_NAME,
        effect=effect,
        message=f"{base_name(second.path)} is linked twice: it is named {where}",
        files=roles(winner=first.path, loser=second.path, other=second.input.word.source),
        symbols=tuple(names),
        evidence=(result,),
        kind="repeat",
        inputs=(second.input, first.input),
    )


def _clash(session: Session, first: Unit, second: Unit, names: Sequence[str]) -> LinkFault:
    labels = [first.name, second.name]
    if labels[0] == labels[1]:
        labels = [session.paths.shorten(unit.label) for unit in (first, second)]
    message = f"multiple definition of {some_names(names)}: in {labels[0]} and in {labels[1]}"
    is_copy = False
    with contextlib.suppress(FileError):
        is_copy = are_copies(session.cache, first, second)
    hints = _causes(session, first, second, names)
    if is_copy:
        hints = [Hint.cause(f"the same object is linked twice, as {labels[0]} and as {labels[1]}")]

    return LinkFault(
        rule=RULE_NAME,
        message=message,
        files=roles(loser=second.path, winner=first.path),
        symbols=tuple(names),
        evidence=(*pulled_line(first), *pulled_line(second)),
        hints=tuple(hints),
        kind="copy" if is_copy else "clash",
        inputs=(second.input, first.input),
    )


def _shared_part(first: Unit, second: Unit) -> str | None:
    """Return the source's name if members of two archives have the same, less a build's hash."""
    members = (unit.member for unit in (first, second))
    names = [re.split(r"-[0-9a-f]{8}|\.", base_name(each.name))[0] for each in members if each]
    return names[0] if first.path != second.path and names[:1] == names[1:] != [] else None


def _causes(session: Session, first: Unit, second: Unit, names: Sequence[str]) -> list[Hint]:
    part = _shared_part(first, second)
    if part:
        archives = f"{base_name(first.path)} and {base_name(second.path)}"
        return [
            Hint.cause(f"{archives} each carry their own build of {part}"),
            Hint.guess(f"build the two as one static library, or take {part} out into a third"),
        ]
    if second.member and second.symbol and second.symbol not in names:
        return [
            Hint.cause(
                f"a member is linked whole: {second.name} is taken for another symbol, and "
                f"brings {count(len(names), 'second definition')} with it"
            ),
            Hint.guess("link only one of the two, or rename the symbol, or make it static"),
        ]
    entry = session.table.defined[names[0]].entry
    if entry.kind == "data" and not first.member:
        return [
            Hint.cause(
                "probably a header defines the variable, so each file that includes it has a "
                "copy; in C, gcc 10 and clang 11 stopped merging those (-fno-common)"
            ),
            Hint.guess(
                "declare it extern in the header, and define it in one file; or, for old C code, "
                "compile with -fcommon"
            ),
        ]
    return [Hint.guess("keep one definition; if it stands in a header, make it inline or static")]
