"""A link that succeeds, with a library that the loader will not find, or will find another of.

A program that cannot start is a warning, as it may be meant to run elsewhere. A library is often
opened by a host that has loaded what it needs, so for a library it is only a note.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._link.loading import load_output
from symsim._link.session import Session
from symsim._link.table import Unit
from symsim._loaders.simulation import BARE_PROGRAM
from symsim._model.elf import ElfBinary
from symsim._model.faults import Effect, Fault
from symsim._model.hints import Hint
from symsim._model.linkmap import Dependency
from symsim._model.paths import base_name, folder_of
from symsim._model.roles import roles
from symsim._rules.link.advice.loading import advise_on_loading
from symsim._rules.link.fault import LinkFault, some_names
from symsim._rules.link.unbound import judge_unbound
from symsim._rules.rule import check
from symsim._rules.wording import describe_rule, searched_lines


@check(
    Session,
    "missing-library",
    "shadowed-library",
    "unresolved-symbol",
    advise=advise_on_loading,
    late=True,
)
def judge_loading(session: Session, so_far: Sequence[Fault]) -> Iterator[LinkFault]:
    """Report what would go wrong in finding the libraries, if the output ran where it is."""
    job = session.job
    fails = any(fault.effect == "broken" for fault in so_far)
    if fails or job.format != "elf" or job.kind == "object" or job.sysroot:
        return
    if all(unit.input.word.implicit for unit in session.needed):
        return
    linked = {unit.soname: unit for unit in session.table.units if unit.library}
    effect: Effect = "risky" if job.kind == "program" else "harmless"
    requests = [r for r in load_output(session) or () if r.kind == "needed"]
    for request in requests:
        unit = linked.pop(request.name, None)
        if unit is None or unit.input.word.implicit:
            continue
        if request.provider is None:
            yield _not_found(session, request, unit, effect)
        else:
            yield from _other_copy(session, request, unit, effect)
    yield from judge_unbound(session, requests)


def _not_found(session: Session, request: Dependency, unit: Unit, effect: Effect) -> LinkFault:
    output, folder = base_name(session.job.output), folder_of(unit.path)
    if request.requester.index:
        why = (
            f"{request.requester.name} needs it, and has no search path of its own that leads to "
            f"{folder}"
        )
    elif not session.cache.files.exists(f"{folder}/{base_name(request.name)}"):
        why = f"{unit.path} has the SONAME {request.name}, and no file beside it has that name"
    else:
        why = f"the linker found it in {folder}, but the loader does not search there"

    return LinkFault(
        rule="missing-library",
        effect=effect,
        message=f"the link succeeds, but the loader will not find {request.name} when {output} "
        + ("starts" if session.job.kind == "program" else "is loaded, unless its host has it"),
        files=roles(provider=unit.path, importer=session.output_path),
        names=(request.name,),
        evidence=_searched(request, output),
        hints=(Hint.cause(why),),
        kind="load",
        inputs=(unit.input,),
    )


def _searched(request: Dependency, output: str) -> tuple[str, ...]:
    return tuple(line.replace(BARE_PROGRAM, output) for line in searched_lines(request.attempts))


def _other_copy(
    session: Session, request: Dependency, unit: Unit, effect: Effect
) -> Iterator[LinkFault]:
    provider, output = request.provider, base_name(session.job.output)
    assert provider is not None
    if provider.real_path == session.cache.files.real_path(unit.path) or not request.attempts:
        return
    assert isinstance(provider.binary, ElfBinary)
    table, offered = session.table, session.cache.shared(provider.binary).definitions
    used = [name for name in table.regular_referrers if table.provider(name) is unit]
    if lacking := [name for name in used if name not in offered]:
        rule = describe_rule(request.attempts[-1]).replace(BARE_PROGRAM, output)

        yield LinkFault(
            rule="shadowed-library",
            effect=effect,
            message=f"the link succeeds, but the loader will take another {request.name}, which "
            f"lacks {some_names(lacking)}",
            files=roles(winner=provider, loser=unit.path),
            names=(request.name,),
            symbols=tuple(lacking),
            hints=(Hint.cause(f"the link uses {unit.path}, and {rule} leads to {provider.path}"),),
            kind="load",
            inputs=(unit.input,),
        )
