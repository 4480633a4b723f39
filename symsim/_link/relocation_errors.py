"""References that are answered, but were compiled for another kind of symbol or of output.

Only what the linkers were seen to refuse counts as not position-independent, and only on x86-64
(the relocation types are those of its psABI).
"""

from __future__ import annotations

from collections.abc import Iterator

from symsim._link.exports import is_private
from symsim._link.liveness import kept_sections
from symsim._link.session import RelocationError, Session
from symsim._link.table import Unit
from symsim._model.objects import ABSOLUTE, UNDEFINED, Entry, Section

R_X86_64_PC32, R_X86_64_32, R_X86_64_32S = 2, 10, 11
_ABSOLUTE_TYPES = frozenset((R_X86_64_32, R_X86_64_32S))


def find_relocation_errors(session: Session) -> None:
    """Fill in ``relocation_errors``."""
    job = session.job
    if job.format != "elf" or job.kind == "object":
        return
    if job.linker != "mold":
        found = _thread_local_errors(session)
        session.relocation_errors += (
            m for m in found if job.linker != "lld" or m.cause == "tls-use"
        )
    # lld 14 lets a variable's 32-bit address into a PIE.
    is_movable = job.kind == "library" or (job.is_pie and job.linker != "lld")
    if is_movable and session.machine == "x86_64" and job.checks_overflow:
        session.relocation_errors += _fixed_addresses(session)


def _thread_local_errors(session: Session) -> Iterator[RelocationError]:
    """The types of the two symbols are compared, whether or not the name is used."""
    table = session.table
    for unit in table.units:
        for entry in unit.facts.references():
            name = table.rename(entry.name)
            definer = table.provider(name)
            if definer is None or definer.facts.opaque:
                continue
            is_thread_local = _kind_of(session, definer, name) == "tls"
            if is_thread_local != (entry.kind == "tls"):
                yield RelocationError(
                    "tls-definition" if is_thread_local else "tls-use", name, unit, definer
                )


def _kind_of(session: Session, definer: Unit, name: str) -> str:
    if definer.library is None:
        return session.table.defined[name].entry.kind
    return definer.library.binary.symbols.symbol(definer.library.definitions[name]).kind


def _fixed_addresses(session: Session) -> list[RelocationError]:
    found = [
        (unit, number, name)
        for unit in session.table.units
        if not (unit.library or unit.input.word.implicit)
        for number, name in _fixed_in(session, unit)
    ]
    kept = kept_sections(session) if found and session.job.collect_garbage else None
    return [
        RelocationError("fixed-address", name, unit)
        for unit, number, name in found
        if kept is None or (unit, number) in kept
    ]


def _fixed_in(session: Session, unit: Unit) -> Iterator[tuple[int, str]]:
    """Yield the number of each section that cannot be moved, with the name that it refers to."""
    types = _ABSOLUTE_TYPES | ({R_X86_64_PC32} if session.job.kind == "library" else set())
    facts = unit.facts
    with session.reading(unit.path):
        for number, kind, symbol in session.cache.uses(unit.path, unit.member, facts, types):
            section, entry = facts.sections[number], facts.entries[symbol]
            if kind == R_X86_64_PC32:
                is_fixed = _may_lie_elsewhere(session, section, entry)
            else:
                is_fixed = _moves(session, entry)
            if is_fixed and not session.table.is_discarded(unit, number):
                yield number, entry.name or facts.sections[max(entry.section, 0)].name


def _moves(session: Session, entry: Entry) -> bool:
    """Tell whether a symbol's address depends on where something is loaded."""
    table, name = session.table, session.table.rename(entry.name)
    if entry.binding != "local" and name in table.defined:
        entry = table.defined[name].entry
    elif entry.binding != "local":
        is_open = session.job.kind == "library" or name in table.shared
        return is_open and _is_imported(session, entry)
    return entry.section not in (UNDEFINED, ABSOLUTE)


def _is_imported(session: Session, entry: Entry) -> bool:
    """A name that nothing defines may be the linker's own, if it is a reserved one."""
    table, name = session.table, session.table.rename(entry.name)
    if entry.binding == "weak" or name in table.hidden or name in table.provided:
        return False
    return name in table.shared or not (name.startswith("_") or name in ("end", "etext", "edata"))


def _may_lie_elsewhere(session: Session, section: Section, entry: Entry) -> bool:
    """Tell whether code takes the distance to a variable that another module may supply."""
    table, name = session.table, session.table.rename(entry.name)
    if not section.code or entry.binding == "local" or entry.visibility != "default":
        return False
    definer = table.provider(name)
    if definer and _kind_of(session, definer, name) != "data":
        return False
    if name not in table.defined:
        return _is_imported(session, entry)
    definition = table.defined[name].entry
    is_bound = session.job.binds_inside or definition.visibility != "default"
    return definition.section != ABSOLUTE and not (is_bound or is_private(session, name))
