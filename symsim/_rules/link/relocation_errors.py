"""Objects that were compiled for another kind of output, or another kind of variable."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._link.session import RelocationError, Session
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.link.fault import paths_of, pulled_line, show_name, some_names
from symsim._rules.rule import check


@check(Session, "mismatched-objects")
def judge_relocations(session: Session, _settings: Settings) -> Iterator[Fault]:
    """Report each kind of bad relocation once for each pair of sides."""
    groups: dict[object, list[RelocationError]] = {}
    for error in session.relocation_errors:
        groups.setdefault((error.cause, error.definer), []).append(error)
    for group in groups.values():
        yield _thread_local(group) if group[0].definer else _fixed_address(session, group)


def _thread_local(group: Sequence[RelocationError]) -> Fault:
    first, names = group[0], tuple(dict.fromkeys(error.name for error in group))
    assert first.definer is not None
    sides = first.definer.name, listing(dict.fromkeys(error.referrer.name for error in group), 3)
    local, plain = sides if first.cause == "tls-definition" else sides[::-1]
    return Fault(
        rule="mismatched-objects",
        message=f"mismatch for {some_names(names)}: thread-local (TLS) in {local}, not in {plain}",
        kind="thread-local",
        files=roles(importer=paths_of(e.referrer for e in group), provider=first.definer.path),
        symbols=names,
        evidence=tuple(pulled_line(first.referrer)),
        hints=(Hint.guess("declare it thread_local (or __thread) on both sides, or on neither"),),
    )


def _fixed_address(session: Session, group: Sequence[RelocationError]) -> Fault:
    first, referrers = group[0], dict.fromkeys(error.referrer for error in group)
    is_library = session.job.kind == "library"
    output = "a shared library" if is_library else "a position-independent program (PIE)"
    who = listing(dict.fromkeys(referrer.name for referrer in referrers), 3)
    files = listing(map(base_name, paths_of(referrers)), 3)
    return Fault(
        rule="mismatched-objects",
        message=f"{who} cannot go into {output}: the code is not position-independent",
        kind="fixed-address",
        files=roles(subject=paths_of(referrers)),
        symbols=tuple(dict.fromkeys(m.name for m in group if not m.name.startswith("."))),
        evidence=tuple(pulled_line(first.referrer)),
        hints=(
            Hint.cause(
                f"{first.referrer.name} has a relocation that needs the address of "
                f"{show_name(first.name)} at link time, and only the loader will know it"
            ),
            Hint.guess(
                f"recompile the code of {files} with -fPIC"
                + ("" if is_library else ", or link with -no-pie")
            ),
        ),
    )
