"""LLD: an archive's symbols stay in the table as lazy ones, for later references to extract.

The first lazy symbol of a name wins, unless a shared library defines it before anything wants
it. A member is read at once, before the next reference is looked at (Symbol::resolve). Groups mean
nothing. It follows LLD 14; from 15 on, a common symbol no longer pulls a member in by default.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from symsim._link.rules.lazy_symbols import (
    LazySymbol,
    extract,
    is_lazy,
    list_lazy_symbols,
    open_eager,
    settle_shared,
    used_by_objects,
)
from symsim._link.session import Session, Source
from symsim._link.table import Unit


def link_as_lld(session: Session, sources: Iterable[Source]) -> None:
    """Resolve the inputs as ld.lld does."""
    linker = _Linker(session)
    for source in sources:
        linker.run(linker.add_lazy(source) if is_lazy(source) else linker.load(source))
    settle_shared(session, list(linker.libraries.values()), used_by_objects(session))


class _Linker:
    def __init__(self, session: Session) -> None:
        self._session, self._table = session, session.table
        self._lazy_symbols: dict[str, LazySymbol] = {}
        self.libraries: dict[str, Unit] = {}

    def run(self, units: Iterator[Unit]) -> None:
        """Add units depth first, on a stack of our own: a chain of members can be very long."""
        stack = [units]
        while stack:
            unit = next(stack[-1], None)
            if unit is None:
                stack.pop()
            else:
                stack.append(self._add(unit))

    def load(self, source: Source) -> Iterator[Unit]:
        for unit in open_eager(self._session, source):
            if unit.library is None or self.libraries.setdefault(unit.soname, unit) is unit:
                yield unit

    def add_lazy(self, source: Source) -> Iterator[Unit]:
        table, session = self._table, self._session
        for name, lazy in list_lazy_symbols(session, source):
            is_wanted = (table.is_undefined(name) and not table.is_optional(name)) or (
                table.is_common(name) and session.replaces_common(source, lazy.offset, name)
            )
            if is_wanted:
                yield from filter(None, [extract(session, lazy, name)])
            else:
                self._lazy_symbols.setdefault(name, lazy)

    def _add(self, unit: Unit) -> Iterator[Unit]:
        """An object's definitions go in before its references; a shared library's, after."""
        if unit.library is None:
            self._table.add_definitions(unit)
        for name, weak in self._table.references(unit):
            if not weak and self._table.want(name, unit) and name in self._lazy_symbols:
                yield from filter(None, [extract(self._session, self._lazy_symbols[name], name)])
        if unit.library is not None:
            self._table.add_definitions(unit)
