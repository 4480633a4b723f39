"""link.exe and lld-link. The order of libraries decides who wins, never whether a link succeeds.

lld-link works through a queue: a name goes to the first library that offered it, and the member
is read after the inputs that are already waiting. link.exe reads all objects first, and seeks a
member's references in its own library, then in the later ones, then from the start ("LINK input
files" in Microsoft's documentation; that rule has not been tried against the real linker).
"""

from __future__ import annotations

import bisect
from collections import deque

from symsim._formats.response_file import split_windows
from symsim._link.job import Job, Root
from symsim._link.line.msvc_options import library_key, read_directives
from symsim._link.rules import windows_names
from symsim._link.rules.lazy_symbols import LazySymbol, extract, list_lazy_symbols, open_eager
from symsim._link.rules.windows_search import WindowsFinder
from symsim._link.session import Disagreement, Session, Source
from symsim._link.table import Unit


def link_as_msvc(session: Session) -> None:
    """Resolve the inputs as link.exe or lld-link does."""
    _Linker(session).run()


class _Linker:
    def __init__(self, session: Session) -> None:
        self._session, self._table, self._job = session, session.table, session.job
        self._is_lld = session.job.linker == "lld-link"
        self._finder = WindowsFinder(session)
        self._queue: deque[Source | Unit] = deque()
        self._lazy_symbols: dict[str, list[LazySymbol]] = {}
        self._places: dict[str, int] = {}
        self._asked: set[str] = set()
        self._agreed: dict[str, tuple[str, Unit | None]] = {}
        self._alternates: dict[str, str] = {}
        self._loose: list[Root] = []

    def run(self) -> None:
        job = self._job
        sources = list(filter(None, map(self._finder.find, job.inputs)))
        if not self._is_lld:
            sources.sort(key=lambda source: source.kind == "archive" and not self._is_whole(source))
        self._queue += sources
        self._obey(job, None)
        self._drain()
        self._loose += windows_names.entry_roots(self._session, self._lazy_symbols)
        if job.def_file:
            self._loose += windows_names.def_file_roots(self._session, job.def_file)
        while self._settle_names():
            self._drain()

    def _drain(self) -> None:
        while self._queue:
            item = self._queue.popleft()
            if isinstance(item, Unit):
                self._add(item)
            elif item.kind == "archive" and not self._is_whole(item):
                self._add_lazy(item)
            else:
                for unit in open_eager(self._session, item):
                    self._add(unit)

    def _is_whole(self, source: Source) -> bool:
        return not self._job.whole_archives.isdisjoint(("*", library_key(source.path)))

    def _add_lazy(self, source: Source) -> None:
        self._places[source.path] = len(self._places)
        for name, lazy in list_lazy_symbols(self._session, source):
            self._lazy_symbols.setdefault(name, []).append(lazy)
            if self._table.is_undefined(name):
                self._pull(name, None)

    def _pull(self, name: str, referrer: Unit | None) -> None:
        """Queue the member for a name. A weak external with a fallback pulls nothing."""
        lazy_symbols = self._lazy_symbols.get(name)
        if not lazy_symbols or name in self._asked or name in self._table.fallbacks:
            return
        self._asked.add(name)
        start = 0
        if not self._is_lld and referrer is not None and referrer.path in self._places:
            places = [self._places[lazy.source.path] for lazy in lazy_symbols]
            start = bisect.bisect_left(places, self._places[referrer.path]) % len(lazy_symbols)
        unit = extract(self._session, lazy_symbols[start], name)
        if unit is not None:
            self._queue.append(unit)
            if not self._is_lld:  # it defines its other names before any further search
                self._asked.update(entry.name for entry in unit.facts.definitions())

    def _add(self, unit: Unit) -> None:
        for name in self._table.add(unit):
            if self._table.is_undefined(name):
                self._pull(name, unit)
        if unit.facts.directives:
            self._obey(read_directives(split_windows(unit.facts.directives), unit.path), unit)

    def _obey(self, orders: Job, unit: Unit | None) -> None:
        """Apply the options of the command, or the directives of an object."""
        self._finder.barred |= orders.barred_libraries
        self._alternates.update(orders.alternates)
        for item in orders.default_libraries:
            self._queue += filter(None, [self._finder.find_default(item)])
        for root in orders.roots:
            self._want(root if unit is None else _from_object(root, unit))
        for text in orders.exports:
            self._loose += windows_names.export_roots(self._session, text, unit)
        for text in orders.agreements:
            key, _, value = text.partition("=")
            earlier, owner = self._agreed.setdefault(key, (value, unit))
            if earlier != value:
                self._session.disagreements.append(
                    Disagreement(key, (earlier, value), (owner, unit))
                )

    def _want(self, root: Root) -> None:
        if self._session.want(root):
            self._pull(root.name, None)

    def _settle_names(self) -> bool:
        """Ask for entry points, exports and alternate names. Tell whether there is more to read."""
        table, loose, self._loose = self._table, self._loose, []
        for root in windows_names.match_loosely(self._session, loose, self._lazy_symbols):
            self._want(root)
        if self._queue:
            return True
        names = [n for n in self._alternates if table.is_undefined(n) and n not in table.fallbacks]
        for name in names:
            other = table.fallbacks[name] = self._alternates[name]
            self._want(Root(other, f"/ALTERNATENAME:{name}={other}"))
        return bool(names)


def _from_object(root: Root, unit: Unit) -> Root:
    return Root(root.name, f"{root.reason} in {unit.name}", required=True)
