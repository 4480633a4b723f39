"""``find_symbol``: who defines this name?"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import attrs

from symsim._api.machine import prepare_system
from symsim._api.streams import is_stream, read_stream, stream_name
from symsim._formats.symbol_list import format_of_log, name_in_complaint, parse_symbol_list
from symsim._fs.files import FileSystem
from symsim._fs.overlay import mount_wheel
from symsim._fs.system import StrPath, System, as_iterable, files_of, subject_path
from symsim._link.cover import choose_cover
from symsim._link.definitions import (
    Definition,
    DefinitionSearch,
    Query,
    asked_for,
    is_linkable,
    is_searchable,
    search_file,
    target_of,
)
from symsim._link.input_cache import InputCache, Target
from symsim._model.display import Displayable
from symsim._model.errors import FileError, SymsimError
from symsim._model.library_names import is_wheel
from symsim._model.paths import base_name, normalize, relative_path
from symsim._model.phrases import listing

_STATUSES = ("exported", "hidden", "local")


class Definitions(Displayable, list[Definition]):
    """What ``find_symbol`` returns: a list of ``Definition`` that knows what was not found."""

    def __init__(self, search: DefinitionSearch, /, *, is_list: bool) -> None:
        super().__init__(search.definitions)
        self._search, self._is_list = search, is_list

    def to_dict(self) -> dict[str, Any]:
        """Return plain data: ``definitions``, the ``missing`` names, and ``assumptions``."""
        return self._search.to_dict()


def find_symbol(
    name: str | Iterable[str] | IO[Any], /, *places: StrPath, system: System | None = None
) -> Definitions:
    """Return the definitions of a symbol, the exported ones first.

    Args:
        name: A raw name, a C++ name as an error message prints it (its parameters are optional),
            or a pattern with ``*``. Given a list of names instead, only the definitions in a small
            set of files that supplies them to a link are returned, all of one format and machine.
            An open file may hold such a list, or a linker's errors.
        places: Objects, archives, libraries, programs, wheels, or folders to search throughout.
            A bad file in a folder is passed over. By default, the working directory.
        system: The machine; by default ``System.host()``.
    """
    system = prepare_system(system, places)
    if isinstance(name, str):
        return Definitions(_search_places([name], places, system), is_list=False)
    name, link_format = as_iterable(name, "a name, a list of names or an open file"), ""
    if is_stream(name):
        text = read_stream(name)
        if not (names := parse_symbol_list(text)):
            raise FileError(stream_name(name), "holds no symbol names")
        name, link_format = names, format_of_log(text)
    search = _search_places(list(name), places, system)
    return Definitions(_narrow_to_suppliers(search, link_format), is_list=True)


def _search_places(
    names: Sequence[str], places: Sequence[StrPath], system: System
) -> DefinitionSearch:
    """Search for some names, and note what could not be read."""
    texts = list(dict.fromkeys((name_in_complaint(name) or name).strip() for name in names))
    if not texts or not all(texts):
        raise SymsimError("no symbol name was given")
    searcher, files = _Searcher(Query.as_typed(texts)), files_of(system)
    found = [
        d for place in places or ["."] for d in searcher.place(files, subject_path(system, place))
    ]
    found.sort(key=lambda definition: _STATUSES.index(definition.status))
    if searcher.opaque:
        opaque = listing(map(base_name, searcher.opaque), 3)
        searcher.notes.append(f"LTO code is opaque, and is not searched: {opaque}")
    return DefinitionSearch(
        names=tuple(texts),
        definitions=tuple(found),
        searched=searcher.count,
        assumptions=tuple(searcher.notes),
    )


def _narrow_to_suppliers(search: DefinitionSearch, link_format: str) -> DefinitionSearch:
    """Keep a small set of files that supplies the names to one link. Libraries are preferred."""
    linkable = list(filter(is_linkable, search.definitions))
    target = _choose_target(linkable, Target(link_format))
    usable = [d for d in linkable if target_of(d).suits(target)]
    notes = list(search.assumptions)
    if others := sorted({str(t) for t in map(target_of, linkable) if not t.suits(target)}):
        notes.insert(
            0, f"the link is taken to be {target}; files for {listing(others)} are left out"
        )
    offers: dict[str, set[str]] = {}
    for definition in sorted(usable, key=lambda d: d.path.endswith((".o", ".obj", ".dll", ".exe"))):
        offers.setdefault(definition.path, set()).add(asked_for(definition))
    kept, supplied = [], set()
    for path in choose_cover(offers):
        kept += [d for d in usable if d.path == path and asked_for(d) not in supplied]
        supplied |= offers[path]
    return attrs.evolve(search, definitions=tuple(kept), assumptions=tuple(notes))


def _choose_target(definitions: Sequence[Definition], known: Target) -> Target:
    """Return the target that has most of the names. Among equals, ELF and 64 bits win."""

    def merit(target: Target) -> tuple[int, bool, bool]:
        names = {asked_for(d) for d in definitions if target_of(d).suits(target)}
        return len(names), target.format == "elf", "64" in target.machine

    targets = dict.fromkeys(map(target_of, definitions))
    return max((t for t in targets if all(t) and t.suits(known)), key=merit, default=known)


class _Searcher:
    def __init__(self, query: Query) -> None:
        self._query = query
        self._seen: set[object] = set()
        self.count = 0
        self.notes: list[str] = []
        self.opaque: list[str] = []

    def place(self, files: FileSystem, path: str) -> Iterator[Definition]:
        if not files.is_folder(path):
            if not is_wheel(path) and not is_searchable(InputCache(files), path):
                raise FileError(path, "is not an object, an archive, a library or a wheel")
            yield from self._file(files, path)
            return
        unreadable: list[str] = []
        # A library is reported under its own name, not that of a link to it.
        for file in sorted(files.walk(path, unreadable), key=files.is_link):
            try:
                yield from list(self._file(files, file))
            except FileError as error:
                self.notes.append(f"not searched: {error}")
        self.notes += [f"not searched: {folder}: permission denied" for folder in unreadable]

    def _file(self, files: FileSystem, path: str) -> Iterator[Definition]:
        cache, identity = InputCache(files), files.real_path(path)
        if identity in self._seen:
            return
        self._seen.add(identity)
        if is_wheel(path):
            yield from self._wheel(files, path)
        elif is_searchable(cache, path):
            self.count += 1
            yield from search_file(cache, path, self._query, self.opaque)

    def _wheel(self, files: FileSystem, path: str) -> Iterator[Definition]:
        with mount_wheel(files, path) as mounted:
            for definition in self.place(mounted, normalize(path)):
                inner = relative_path(definition.path, path)
                member = inner + (f"({definition.member})" if definition.member else "")
                yield attrs.evolve(definition, path=path, member=member)
