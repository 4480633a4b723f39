"""A definition that wins in silence over a different one in an archive.

The linker never opens the losing member, so it says nothing. To override a library's function
from an object is a common practice, so that is only a note unless the library calls it too.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence

from symsim._link.contents import are_alike
from symsim._link.line.msvc_options import library_key
from symsim._link.rules.windows_search import is_toolset_library
from symsim._link.session import Session, Source
from symsim._link.table import Defined, Unit
from symsim._model.errors import FileError
from symsim._model.hints import Hint
from symsim._model.paths import folder_of
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.link.fault import LinkFault, is_system_folder, name_of, some_names
from symsim._rules.rule import check

# Libraries offer these as defaults, for a program to replace.
_REPLACEABLE = ("main", "_main", "wmain", "WinMain", "DllMain", "yywrap", "yyerror", "xerbla_")


@check(Session, "duplicate-definition")
def judge_hiding(session: Session, _settings: Settings) -> Iterator[LinkFault]:
    """Report, for each winner's file and each archive, the definitions that differ."""
    if session.missing or session.refusals:
        return
    table, files = session.table, session.cache.files
    real_path = functools.cache(files.real_path)
    linked = {(real_path(u.path), u.member.offset) for u in table.units if u.member}
    for path, source in session.archives.items():
        if _is_runtime(source):
            continue
        groups: dict[str, list[tuple[Defined, Unit]]] = {}
        with contextlib.suppress(FileError):  # the linker would not have read that member
            for winner, loser in _hidden_in(session, source, real_path(path), linked):
                groups.setdefault(winner.unit.path, []).append((winner, loser))
        for pairs in groups.values():
            yield _report(session, pairs)


def _is_runtime(source: Source) -> bool:
    is_windows = source.path.lower().endswith(".lib")
    return source.input.word.implicit or (
        is_windows and is_toolset_library(library_key(source.path))
    )


def _hidden_in(
    session: Session, source: Source, real_path: str, linked: set[tuple[str, int]]
) -> Iterator[tuple[Defined, Unit]]:
    table, cache = session.table, session.cache
    index = cache.index(source.path)
    for name, offset in zip(index.names, index.offsets, strict=True):
        winner = table.defined.get(name)
        if winner is None or (real_path, offset) in linked or name in _REPLACEABLE:
            continue
        is_used = name in table.regular_referrers or name in table.shared_referrers
        if not is_used or winner.unit.input.word.implicit:
            continue
        if winner.entry.section <= 0 or winner.unit.facts.group_of(winner.entry) is not None:
            continue
        member, facts = cache.object(source.path, offset)
        entry = cache.definitions(facts).get(name)
        loser = Unit(path=source.path, input=source.input, member=member, facts=facts)
        if (
            not entry
            or not facts.is_unique(entry)
            or facts.is_import
            or winner.unit.facts.is_import
        ):
            continue
        if not are_alike(cache, winner, Defined(loser, entry)):
            yield winner, loser


def _report(session: Session, pairs: Sequence[tuple[Defined, Unit]]) -> LinkFault:
    table, (winner, loser) = session.table, pairs[0]
    names = list(dict.fromkeys(definer.entry.name for definer, _ in pairs))
    wanted = set(names)
    siblings = (unit for unit in table.units if unit.path == loser.path)
    misled = next((u for u in siblings if any(n in wanted for n, _ in table.references(u))), None)
    is_weak = winner.entry.binding == "weak"
    is_chosen = winner.unit.member is None and not is_weak and misled is None
    is_routine = is_system_folder(session, folder_of(loser.path)) and (
        winner.unit.member is None or is_system_folder(session, folder_of(winner.unit.path))
    )
    if is_weak:
        why = "a weak definition is enough, so no archive is searched for a strong one"
    else:
        why = f"the linker takes the first definition that it meets, and never opens {loser.name}"
    evidence = [
        f"{name_of(referrer)} uses it"
        for referrer in [table.referrer(names[0])]
        if referrer and not misled
    ]
    if misled:
        evidence.append(f"{misled.name} gets that one too, in place of its own library's")

    return LinkFault(
        rule="duplicate-definition",
        effect="harmless" if is_chosen or is_routine else "risky",
        message=f"{winner.unit.name} silently hides a different definition of {some_names(names)} "
        f"in {loser.name}",
        kind="hidden",
        files=roles(winner=winner.unit.path, loser=loser.path),
        symbols=tuple(names),
        evidence=tuple(evidence),
        hints=(
            Hint.cause(why),
            Hint.guess(
                f"link only one of {winner.unit.name} and {loser.name}, "
                "or rename the symbol, or make it static"
            ),
        ),
    )
