"""GNU ld: one pass over the inputs, which never turns back outside a group.

An archive gives only the members that define something wanted at that moment
(elf_link_add_archive_symbols). Under ``--as-needed``, a shared library is judged at that moment
too (elf_link_add_object_symbols). So the order of the command line matters.

gold takes archives in the same way. It judges shared libraries at the end, as lld does, and never
reads their dependencies.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence

import attrs

from symsim._formats.elf.image import Image
from symsim._formats.objects.coff import IMPORT_PREFIX
from symsim._link.input_cache import Index, spellings_of
from symsim._link.rules.dependencies import load_dependencies
from symsim._link.rules.lazy_symbols import (
    extract,
    is_lazy,
    list_lazy_symbols,
    settle_shared,
    used_by_objects,
)
from symsim._link.search import Node
from symsim._link.session import Session, Source
from symsim._link.table import Unit


def link_as_bfd(session: Session, nodes: Sequence[Node]) -> None:
    """Resolve the inputs as GNU ld does."""
    linker = _Linker(session)
    for node in nodes:
        linker.load(node)
    session.dropped += linker.waiting.values()
    if session.job.linker == "gold":
        libraries, session.needed = session.needed, []
        settle_shared(session, libraries, used_by_objects(session))
    elif session.job.format == "elf":
        load_dependencies(session)


class _Linker:
    def __init__(self, session: Session) -> None:
        self._session, self._table = session, session.table
        self._done: set[Source] = set()
        self._sonames: set[str] = set()
        self._dependencies: set[str] = set()
        self._auto_imports = session.job.is_mingw and not session.job.no_auto_import
        self._replaces_commons = session.job.linker == "bfd" and not session.job.is_mingw
        self.waiting: dict[Source, Unit] = {}

    def load(self, node: Node) -> None:
        if isinstance(node, list):
            self._load_group(node)
        elif node in self._done:
            return
        elif node.kind == "archive":
            self._load_archive(node)
        elif is_lazy(node):
            self._load_lazy_object(node)
        else:
            self._load_file(node)

    def _load_group(self, nodes: Sequence[Node]) -> None:
        """Go round until a round takes nothing (open_input_bfds)."""
        before = -1
        while before != len(self._table.units):
            before = len(self._table.units)
            for node in nodes:
                self.load(node)

    def _load_lazy_object(self, source: Source) -> None:
        for name, lazy in list_lazy_symbols(self._session, source):
            if self._table.is_undefined(name) and (unit := extract(self._session, lazy, name)):
                self._table.add(unit)
                self._done.add(source)

    def _load_file(self, source: Source) -> None:
        session = self._session
        unit = self.waiting.pop(source, None) or session.open_file(source)
        self._done.add(source)
        if unit is None:
            return
        if unit.library is None:
            if source.kind == "object":
                session.is_repeat(source)  # noted, and linked again all the same
            self._table.add(unit)
        elif unit.soname not in self._sonames:
            self._load_shared(source, unit)

    def _load_shared(self, source: Source, unit: Unit) -> None:
        assert unit.library is not None
        name = self._first_use(unit)
        if name is None and source.input.as_needed and self._session.job.linker != "gold":
            self._done.discard(source)
            self.waiting[source] = unit
            return
        if name is not None:
            unit = attrs.evolve(unit, symbol=name, wanted_by=self._table.referrer(name))
        assert unit.library is not None
        self._sonames.add(unit.soname)
        self._dependencies.update(unit.library.binary.needed)
        self._session.needed.append(unit)
        self._table.add(unit)

    def _first_use(self, unit: Unit) -> str | None:
        """Another library's reference counts, unless that library asks for this one itself."""
        assert unit.library is not None
        table, serves_libraries = self._table, unit.soname not in self._dependencies
        for name in filter(unit.library.definitions.__contains__, table.wanted):
            if table.is_common(name):
                is_used = name not in table.shared and self._overrides_common(unit, name)
            elif table.is_defined(name) or name in table.hidden:
                is_used = False
            else:
                is_used = isinstance(table.regular_referrers.get(name), Unit) or (
                    serves_libraries and name in table.shared_referrers
                )
            if is_used:
                return name
        return None

    def _overrides_common(self, unit: Unit, name: str) -> bool:
        """A shared library's variable replaces a common symbol, if it has an initial value."""
        assert unit.library is not None
        if unit.library.kind_of(name) != "data":
            return False
        address = unit.library.binary.symbols.values[unit.library.definitions[name]]
        with self._session.reading(unit.path), self._session.cache.open(unit.path) as region:
            return Image(region.stream, unit.path).room_at(address) > 0
        return False

    def _load_archive(self, source: Source) -> None:
        index = self._session.open_index(source)
        if index is None or source.input.whole:
            self._done.add(source)
        if index is not None and source.input.whole:
            for unit in self._session.take_all(source):
                self._table.add(unit)
        elif index is not None:
            self._scan(source, index)

    def _scan(self, source: Source, index: Index) -> None:
        """Pass over the index until a pass takes nothing, but visit only the names in demand."""
        wanted = self._table.wanted
        is_small = len(index.positions) < len(wanted) and not self._auto_imports
        names = filter(wanted.__contains__, index.positions) if is_small else wanted
        queue = sorted((0, position) for position in self._positions(index, names))
        while queue:
            turn, position = heapq.heappop(queue)
            name = self._demand(source, index, position)
            unit = name and self._session.take_member(source, index.offsets[position], name)
            if unit:
                for later in self._positions(index, self._table.add(unit)):
                    heapq.heappush(queue, (turn + (later <= position), later))

    def _positions(self, index: Index, names: Iterable[str]) -> Iterable[int]:
        for name in names:
            yield from index.positions.get(name, ())
            if self._auto_imports:
                yield from index.positions.get(IMPORT_PREFIX + name, ())

    def _demand(self, source: Source, index: Index, position: int) -> str | None:
        """Return the wanted name that an entry of the index answers."""
        table, listed = self._table, index.names[position]
        for name in spellings_of(listed):
            if table.is_undefined(name):
                return name
        if table.is_common(listed) and self._replaces_commons:
            owner = table.shared.get(listed)
            if owner and self._overrides_common(owner, listed):
                return None
            is_real = self._session.replaces_common(source, index.offsets[position], listed)
            return listed if is_real else None
        plain = listed.removeprefix(IMPORT_PREFIX)
        is_imported = self._auto_imports and not table.is_defined(listed)
        return plain if is_imported and table.is_undefined(plain) else None
