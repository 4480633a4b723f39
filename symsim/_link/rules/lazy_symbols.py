"""Lazy symbols: the definitions in archives and ``--start-lib`` objects, until one is needed."""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import NamedTuple

import attrs

from symsim._link.input_cache import spellings_of
from symsim._link.session import Session, Source
from symsim._link.table import Unit


class LazySymbol(NamedTuple):
    """An archive member by its offset, or a whole object file."""

    source: Source
    offset: int | None


def is_lazy(source: Source) -> bool:
    """Tell whether an input is linked only as far as it is wanted."""
    is_optional = source.kind == "archive" or (source.kind == "object" and source.input.lazy)
    return is_optional and not source.input.whole


def list_lazy_symbols(session: Session, source: Source) -> Iterator[tuple[str, LazySymbol]]:
    """Yield the names that a lazy input defines, in its own order."""
    if source.kind != "archive":
        unit = session.open_file(source)
        if unit:
            for entry in unit.facts.definitions():
                yield spellings_of(entry.name)[0], LazySymbol(source, None)
    elif index := session.open_index(source):
        for name, offset in zip(index.names, index.offsets, strict=True):
            yield spellings_of(name)[0] if "@@" in name else name, LazySymbol(source, offset)


def extract(session: Session, lazy: LazySymbol, name: str) -> Unit | None:
    """Return the unit of a lazy symbol; None if it was taken before, or is refused."""
    if lazy.offset is not None:
        return session.take_member(lazy.source, lazy.offset, name)
    unit = session.open_file(lazy.source) if session.take_once(lazy.source, None) else None
    return unit and attrs.evolve(unit, symbol=name, wanted_by=session.table.referrer(name))


def open_eager(session: Session, source: Source) -> list[Unit]:
    """Return the units of an input that is linked whether or not it is wanted."""
    if source.kind == "archive":
        return session.take_all(source) if session.open_index(source) else []
    unit = session.open_file(source)
    if unit and source.kind == "object":
        session.is_repeat(source)
    return [unit] if unit else []


def used_by_objects(session: Session) -> set[Unit | None]:
    """Return the units that answer a strong reference of an object."""
    table = session.table
    return set(map(table.provider, filter(table.is_used_by_object, table.regular_referrers)))


def settle_shared(session: Session, units: list[Unit], used: Set[Unit | None]) -> None:
    """Sort the shared libraries into the needed and the dropped."""
    for unit in units:
        is_needed = unit in used or not unit.input.as_needed
        (session.needed if is_needed else session.dropped).append(unit)
