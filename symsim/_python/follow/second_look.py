"""Sees to it that no budget decides the verdict.

The follower leaves statements of a large package unexamined. Once a module is imported, this works
backwards from each load site, and follows those of them that can reach one. If there are too many
ways to a site to tell, and what it could load is broken or absent, the check is incomplete.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from symsim._model.paths import base_name
from symsim._model.steps import Open, SourceLine
from symsim._packages.owners import find_distribution
from symsim._python.finder import tag_of
from symsim._python.follow.callers import Callers, Unit
from symsim._python.follow.importer import Importer
from symsim._python.follow.load_sites import LoadSite, LoadSites
from symsim._python.follow.values import PyModule
from symsim._python.lost_files import damaged_files
from symsim._python.packages import native_files

# With more units on the ways to a site, it is part of what the whole package does. The lower limit
# is for the bare call of a loader, as the names that are passed to it are sites of their own.
_MAX_UNITS, _MAX_UNITS_OF_A_CALL = 60, 15


def take_second_look(importer: Importer) -> None:
    """Follow the unexamined statements that can reach a load, or note what that leaves open."""
    sources = [m for m in importer.modules.values() if isinstance(m, PyModule) and m.source]
    sources = list(dict.fromkeys(sources))
    callers, sites = Callers(sources), LoadSites(importer.finder, importer.modules)
    for top in dict.fromkeys(module.top for module in sources if module.unexamined):
        for site in sites.in_package(module for module in sources if module.top == top):
            if site.extensions and not any(_find_broken(importer, site)):
                continue
            limit = _MAX_UNITS if site.library or site.extensions else _MAX_UNITS_OF_A_CALL
            units = callers.reaching(site.module, site.words, limit)
            is_settled = _follow_ways(importer, units) and len(units) < limit
            if not is_settled:
                for name in _find_broken(importer, site):
                    importer.loads.leave_open(name, _place_of(site))
    for module in sources:
        module.unexamined.clear()
    _try_what_hooks_may_load(importer)
    _try_what_unread_loads_may_load(importer, sources)


def _try_what_hooks_may_load(importer: Importer) -> None:
    """An import hook is not followed. It may load any native file of its package."""
    while importer.hooked:
        top, place = importer.hooked.popitem()
        for path in _libraries_of(importer, top):
            if importer.loads.native.would_fail(importer.extension_open(top, path)):
                importer.loads.leave_open(path, place)


def _try_what_unread_loads_may_load(importer: Importer, sources: Sequence[PyModule]) -> None:
    """A load whose path cannot be read may be of any library that the imported packages ship."""
    loads, files = importer.loads, importer.files
    tops = {module.file: module.top for module in sources}
    places = {tops[place.path]: place for place in loads.unread if place.path in tops}
    for top, place in places.items():
        if top not in importer.tried_packages:
            importer.tried_packages.add(top)
            own = [p for p in _libraries_of(importer, top) if not tag_of(p)]
            largest = max(own, key=lambda path: files.stamp(path)[2], default=None)
            if largest and loads.native.would_fail(importer.extension_open(top, largest)):
                loads.leave_open(largest, place)
    if places:  # even a handler that does without a lost file may then need it
        imported = (spec.file for spec in importer.found.values() if spec.file in tops)
        owners = dict.fromkeys(find_distribution(files, path or "") for path in imported)
        for path in (path for each in filter(None, owners) for path in damaged_files(files, each)):
            loads.leave_open(path, next(iter(places.values())))


def _libraries_of(importer: Importer, top: str) -> Iterable[str]:
    """Return the native files of a package. Its RECORD spares a walk over all its files."""
    package = importer.found.get(top)
    folders = (package and package.folders) or ()
    if package and package.file and (owner := find_distribution(importer.files, package.file)):
        listed = owner.members(rf"^{top}/.*\.(?:so|dylib|dll|pyd)(?:\.[\d.]+)?$")
        return filter(importer.files.is_file, listed)
    return (path for folder in folders for path in native_files(importer.files, folder))


def _follow_ways(importer: Importer, units: list[Unit]) -> bool:
    """Follow the unexamined statements among some units. Tell whether each came to its end."""
    functions = frozenset(name for unit in units if not unit.runs_in for name in unit.names)
    is_settled = True
    for unit in units:
        statement = unit.module.unexamined.pop(unit.runs_in, None)
        if statement and not importer.follow_late(statement, functions):
            is_settled = False
    return is_settled


def _find_broken(importer: Importer, site: LoadSite) -> Iterator[str]:
    """Yield what a site names and could not load."""
    native = importer.loads.native
    for path in site.extensions:
        if native.would_fail(importer.extension_open(site.module.name, path)):
            yield path
    if site.library:
        paths = _libraries_of(importer, site.module.top)
        own = next((p for p in paths if base_name(p) == base_name(site.library)), site.library)
        if native.would_fail(Open(name=own)):
            yield own


def _place_of(site: LoadSite) -> SourceLine:
    assert site.module.source is not None
    path, text = site.module.source.path, site.module.source.text
    return SourceLine(path, text.count("\n", 0, text.find(site.words)) + 1)
