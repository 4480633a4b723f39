"""mold: it reads all inputs first, and gives each name to the best definition anywhere.

An object's definition beats those of archives and shared libraries, a strong one beats a weak one,
and then the earlier file wins (get_rank). Members that are reached from the objects are linked.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence

from symsim._link.job import Input
from symsim._link.rules.lazy_symbols import (
    LazySymbol,
    extract,
    is_lazy,
    list_lazy_symbols,
    open_eager,
    settle_shared,
)
from symsim._link.session import Session, Source
from symsim._link.table import Unit
from symsim._model.objects import COMMON

_STRONG, _WEAK, _COMMON = range(3)


def link_as_mold(session: Session, sources: Iterable[Source]) -> None:
    """Resolve the inputs as mold does."""
    linker = _Linker(session)
    for source in sources:
        linker.read(source)
    linker.mark_live()
    settle_shared(session, list(linker.libraries.values()), linker.live)


class _Linker:
    def __init__(self, session: Session) -> None:
        self._session, self._table = session, session.table
        self._lazy_symbols: dict[str, list[LazySymbol]] = {}
        self._places: dict[Input, int] = {}
        self._named: dict[str, Input] = {}
        self._objects: list[Unit] = []
        self.libraries: dict[str, Unit] = {}
        self.live: set[Unit | None] = set()

    def read(self, source: Source) -> None:
        item = source.input
        if item.is_library and self._named.setdefault(item.name, item) is not item:
            return  # each -l counts only the first time
        self._places[item] = len(self._places)
        if not is_lazy(source):
            for unit in open_eager(self._session, source):
                if unit.library is None:
                    self._objects.append(unit)
                else:
                    self.libraries.setdefault(unit.soname, unit)
        else:
            for name, lazy in list_lazy_symbols(self._session, source):
                self._lazy_symbols.setdefault(name, []).append(lazy)

    def mark_live(self) -> None:
        table = self._table
        names = deque(table.wanted)
        for unit in self._objects:
            names += table.add(unit)
        settled = {name for name in table.defined if not table.is_common(name)} | table.provided
        for unit in self.libraries.values():
            names += () if unit.input.as_needed else self._wake(unit)
        while names:
            name = names.popleft()
            if name in settled:
                continue
            chosen = self._choose(name)
            # One shared library's reference does not make another needed.
            if (
                not (chosen and chosen.library)
                or name in table.regular_referrers
                or table.is_common(name)
            ):
                settled.add(name)
                names += self._wake(chosen)
        for unit in filter(self.live.__contains__, self.libraries.values()):
            table.add_definitions(unit)

    def _wake(self, unit: Unit | None) -> Sequence[str]:
        """Make a unit live, and return all that it refers to: a better definition may be lazy."""
        if unit is None or unit in self.live:
            return ()
        self.live.add(unit)
        if unit.library is None:
            self._table.add_definitions(unit)
        commons = [entry.name for entry in unit.facts.entries if entry.section == COMMON]
        names = [name for name, weak in self._table.references(unit) if not weak]
        for name in names:
            self._table.want(name, unit)
        # Even a weak reference pulls a member in, if a shared library makes it.
        return [*unit.library.references] if unit.library else [*commons, *names]

    def _choose(self, name: str) -> Unit | None:
        choices: list[tuple[int, int, LazySymbol | Unit]] = [
            (self._strength(lazy, name), self._places[lazy.source.input], lazy)
            for lazy in self._lazy_symbols.get(name, ())
        ]
        choices += [
            (
                _WEAK if unit.library.kind_of(name) == "weak" else _STRONG,
                self._places[unit.input],
                unit,
            )
            for unit in self.libraries.values()
            if unit.library and name in unit.library.definitions and name not in self._table.hidden
        ]
        if not choices:
            return None
        strength, _, best = min(choices, key=lambda choice: choice[:2])
        if strength == _COMMON and self._table.is_common(name):
            return None
        return best if isinstance(best, Unit) else extract(self._session, best, name)

    def _strength(self, lazy: LazySymbol, name: str) -> int:
        with self._session.reading(lazy.source.path):
            facts = self._session.cache.object(lazy.source.path, lazy.offset)[1]
            entry = self._session.cache.definitions(facts).get(name)
            if entry and entry.section == COMMON:
                return _COMMON
            return _WEAK if entry and entry.binding == "weak" else _STRONG
        return _COMMON
