"""Runs the judges of a link, and lists what it leaves unchecked."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._link.session import Session
from symsim._model.phrases import count, listing
from symsim._rules.link.clashes import judge_clashes
from symsim._rules.link.exports import judge_exports
from symsim._rules.link.fault import LinkFault, some_names
from symsim._rules.link.hiding import judge_hiding
from symsim._rules.link.inputs import judge_inputs
from symsim._rules.link.loading import judge_loading
from symsim._rules.link.mismatch import judge_agreements
from symsim._rules.link.references import judge_references
from symsim._rules.link.relocation_errors import judge_relocations
from symsim._rules.link.split_state import judge_split_state

_OF_THE_LINK = (
    judge_inputs,
    judge_references,
    judge_clashes,
    judge_agreements,
    judge_relocations,
    judge_exports,
)


def find_link_faults(session: Session) -> list[LinkFault]:
    """Judge a link. What happens after it is judged only if it succeeds."""
    faults = [fault for judge in _OF_THE_LINK for fault in judge(session)]
    if not (session.missing or session.refusals):
        faults += [*judge_hiding(session), *judge_split_state(session)]
    if all(fault.finding.severity != "error" for fault in faults):
        faults += judge_loading(session)
    return faults


def list_assumptions(session: Session) -> Iterator[str]:
    """Yield what could not be checked."""
    yield from session.assumptions
    if sources := session.job.sources:
        yield f"source files are not compiled ({listing(sources, 3)}), so no symbol is checked"
    opaque: dict[str, list[str]] = {}
    for unit in session.table.units:
        if unit.facts.opaque:
            opaque.setdefault(unit.facts.opaque, []).append(unit.name)
    for what, names in opaque.items():
        yield (
            f"{listing(names, 3)} {'hold' if names[1:] else 'holds'} {what}, which is opaque: "
            "what it defines and needs is not checked"
        )
    if absent := list(dict.fromkeys(session.absent_runtime)):
        yield (
            f"{listing(absent)} (Visual C++ and the Windows SDK) are taken to be installed; "
            "set LIB to have them read"
        )
    if unsure := list(dict.fromkeys(reference.name for reference in session.unsure)):
        yield f"what cannot be read is taken to define {some_names(unsure)}"
    for user, name in session.lost:
        yield f"the linker does not find {name}, which {user.name} needs, so it is not checked"
    if session.job.is_mingw and session.job.collect_garbage and session.undefined:
        references = count(len(session.undefined), "reference")
        yield f"--gc-sections is taken to remove none of {references}"
