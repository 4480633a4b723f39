"""Tells which undefined names the output would really use.

A linker complains at a relocation. So a name does no harm if nothing refers to it, or only a
discarded copy of a COMDAT group, or only a section that ``--gc-sections`` removes.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from symsim._formats.objects.reader import read_relocations
from symsim._link.exports import exported_names
from symsim._link.session import Session
from symsim._link.table import Unit
from symsim._model.objects import UNDEFINED

_Place = tuple[Unit, int]


def used_names(session: Session, suspects: Iterable[Unit]) -> set[tuple[Unit, str]]:
    """Return each undefined name that a kept section refers to, with that section's unit."""
    walker = _Walker(session)
    walker.used.update(_stand_in_uses(session))
    if session.job.collect_garbage and session.job.format == "elf":
        walker.follow(_roots(session))
    else:
        for unit in suspects:
            for number in range(len(unit.facts.sections)):
                walker.visit(unit, number)
    return walker.used


def kept_sections(session: Session) -> set[_Place]:
    """Return the sections that ``--gc-sections`` keeps, each as a unit and a number."""
    return _Walker(session).follow(_roots(session))


def _stand_in_uses(session: Session) -> Iterator[tuple[Unit, str]]:
    """A stand-in for compiled source has no sections, and is known to use all that it names."""
    for unit in session.table.units:
        if not unit.facts.sections:
            yield from ((unit, entry.name) for entry in unit.facts.references())


def _roots(session: Session) -> Iterator[_Place]:
    table = session.table
    for name in (
        *(root.name for root in session.roots),
        *exported_names(session),
        *(name for _, name in _stand_in_uses(session)),
        "_init",
        "_fini",
    ):
        if name in table.defined:
            yield table.defined[name].unit, table.defined[name].entry.section
    for unit in table.units:
        for number, section in enumerate(unit.facts.sections):
            is_bounded = any(
                f"__{end}_{section.name}" in table.regular_referrers for end in ("start", "stop")
            )
            if section.loaded and (section.retained or is_bounded):
                yield unit, number


class _Walker:
    def __init__(self, session: Session) -> None:
        self._session, self._table = session, session.table
        self._relocations: dict[Unit, list[set[int]]] = {}
        self.used: set[tuple[Unit, str]] = set()

    def follow(self, roots: Iterable[_Place]) -> set[_Place]:
        seen = set(roots)
        pending = list(seen)
        while pending:
            reached = set(self.visit(*pending.pop())) - seen
            seen |= reached
            pending += reached
        return seen

    def visit(self, unit: Unit, number: int) -> list[_Place]:
        """Note the names that a section uses, and return the sections that it refers to."""
        table = self._table
        if number <= 0 or table.is_discarded(unit, number):
            return []
        reached = [(unit, other) for other in self._companions(unit, number)]
        for entry in map(unit.facts.entries.__getitem__, self._symbols_of(unit)[number]):
            name = table.rename(entry.name) if entry.section == UNDEFINED else entry.name
            if entry.binding == "local":
                reached.append((unit, entry.section))
            elif name in table.defined:
                reached.append((table.defined[name].unit, table.defined[name].entry.section))
            else:
                self.used.add((unit, name))
        return reached

    def _companions(self, unit: Unit, number: int) -> list[int]:
        """Live code keeps its unwind tables, and through them the personality routine."""
        if not unit.facts.sections[number].code or unit in self._relocations:
            return []
        kept = (".data.rel.local.DW.ref", ".data.DW.ref")
        return [n for n, section in enumerate(unit.facts.sections) if section.name.startswith(kept)]

    def _symbols_of(self, unit: Unit) -> list[set[int]]:
        if unit not in self._relocations:
            facts = unit.facts
            self._relocations[unit] = [set() for _ in facts.sections]
            with (
                self._session.reading(unit.path),
                self._session.cache.open(unit.path, unit.member) as region,
            ):
                self._relocations[unit] = [
                    {number for _, number in read_relocations(region, facts, section)}
                    for section in facts.sections
                ]
        return self._relocations[unit]
