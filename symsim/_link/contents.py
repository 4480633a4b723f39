"""Compares two definitions of a name by their bytes and by what they refer to."""

from __future__ import annotations

from symsim._formats.bounded import Region
from symsim._formats.objects.reader import read_relocations
from symsim._link.input_cache import InputCache
from symsim._link.table import Defined, Unit
from symsim._model.objects import Entry, ObjectFile, Section

MAX_COMPARED = 1 << 20


def are_alike(cache: InputCache, first: Defined, second: Defined) -> bool:
    """Tell whether two definitions compile to the same thing. It may raise ``FileError``."""
    if (first.entry.kind, first.entry.size) != (second.entry.kind, second.entry.size):
        return False
    return _fingerprint(cache, first) == _fingerprint(cache, second)


def are_copies(cache: InputCache, first: Unit, second: Unit) -> bool:
    """Tell whether two objects are one, or were compiled from one source in the same way."""
    if first.facts.dll or first.facts.definitions() != second.facts.definitions():
        return False
    return _loaded_bytes(cache, first) == _loaded_bytes(cache, second)


def _loaded_bytes(cache: InputCache, unit: Unit) -> list[bytes]:
    with cache.open(unit.path, unit.member) as region:
        return [_read(region, s, 0, s.size) for s in unit.facts.sections if s.loaded]


def _fingerprint(cache: InputCache, definer: Defined) -> tuple[object, ...]:
    unit, entry = definer
    if entry.section <= 0:
        return (entry.value,)
    facts, section = unit.facts, unit.facts.sections[entry.section]
    with cache.open(unit.path, unit.member) as region:
        numbers = (
            number
            for offset, number in read_relocations(region, facts, section)
            if 0 <= offset - entry.value < entry.size
        )
        targets = [_target(region, facts, facts.entries[n]) for n in dict.fromkeys(numbers)]
        return (_read(region, section, entry.value, entry.size), *targets)


def _target(region: Region, facts: ObjectFile, entry: Entry) -> object:
    """A global is known by its name, and a constant such as a string by its section's bytes."""
    if entry.binding != "local" or entry.section <= 0:
        return entry.name
    section = facts.sections[entry.section]
    return None if section.code else hash(_read(region, section, 0, section.size))


def _read(region: Region, section: Section, start: int, size: int) -> bytes:
    size = max(min(size, section.size - start, MAX_COMPARED), 0)
    if section.offset is None or not size:
        return bytes(size)
    return region.read(section.offset + start, size, "sections")
