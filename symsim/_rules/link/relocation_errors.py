"""Objects that were compiled for another kind of output, or another kind of variable."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._link.session import RelocationError, Session
from symsim._model.findings import CAUSE, GUESS, Finding
from symsim._model.linkmap import base_name
from symsim._model.phrases import listing
from symsim._rules.link.fault import LinkFault, paths_of, pulled_line, show_name, some_names


def judge_relocations(session: Session) -> Iterator[LinkFault]:
    """Report each kind of bad relocation once for each pair of sides."""
    groups: dict[object, list[RelocationError]] = {}
    for error in session.relocation_errors:
        groups.setdefault((error.cause, error.definer), []).append(error)
    for group in groups.values():
        finding = _thread_local(group) if group[0].definer else _fixed_address(session, group)
        yield LinkFault(finding=finding)


def _thread_local(group: Sequence[RelocationError]) -> Finding:
    first, names = group[0], tuple(dict.fromkeys(error.name for error in group))
    assert first.definer is not None
    sides = first.definer.name, listing(dict.fromkeys(error.user.name for error in group), 3)
    local, plain = sides if first.cause == "tls-definition" else sides[::-1]
    return Finding(
        rule="mismatched-objects",
        severity="error",
        message=f"mismatch for {some_names(names)}: thread-local (TLS) in {local}, not in {plain}",
        paths=paths_of([*(error.user for error in group), first.definer]),
        symbols=names,
        evidence=tuple(pulled_line(first.user)),
        hints=(f"{GUESS}declare it thread_local (or __thread) on both sides, or on neither",),
    )


def _fixed_address(session: Session, group: Sequence[RelocationError]) -> Finding:
    first, users = group[0], dict.fromkeys(error.user for error in group)
    is_library = session.job.kind == "library"
    output = "a shared library" if is_library else "a position-independent program (PIE)"
    who = listing(dict.fromkeys(user.name for user in users), 3)
    files = listing(map(base_name, paths_of(users)), 3)
    return Finding(
        rule="mismatched-objects",
        severity="error",
        message=f"{who} cannot go into {output}: the code is not position-independent",
        paths=paths_of(users),
        symbols=tuple(dict.fromkeys(m.name for m in group if not m.name.startswith("."))),
        evidence=tuple(pulled_line(first.user)),
        hints=(
            f"{CAUSE}{first.user.name} has a relocation that needs the address of "
            f"{show_name(first.name)} at link time, and only the loader will know it",
            f"{GUESS}recompile the code of {files} with -fPIC"
            + ("" if is_library else ", or link with -no-pie"),
        ),
    )
