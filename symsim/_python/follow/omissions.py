"""Words the places that were not followed, and where a load could lie, as assumptions."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator

from symsim._model.paths import below
from symsim._model.phrases import listing
from symsim._model.steps import SourceLine
from symsim._python.follow.importer import Importer
from symsim._python.follow.values import PyModule


def state_omissions(importer: Importer) -> Iterator[str]:
    """Yield the assumptions, with the likeliest loads first."""
    loads = importer.loads
    folders = sorted(importer.finder.path, key=len, reverse=True)
    show = functools.partial(_shorten, folders)
    if places := _all_of(map(show, loads.unread)):
        yield (
            f"the code at {places}, which cannot be followed, loads no library; "
            "name any that it does with --open or --open-global"
        )
    skipped = (
        place
        for place, modules in loads.skipped.items()
        if place not in loads.unread
        if not modules or any(_is_left_out(importer, name) for name in modules)
    )
    if places := _all_of(map(show, skipped)):
        yield f"the code at {places}, which is not followed, imports nothing that fails to load"


def _is_left_out(importer: Importer, name: str) -> bool:
    """Tell whether a module was never imported after all, nor found to be a mere attribute."""
    parent, _, last = name.rpartition(".")
    holder = importer.modules.get(parent)
    is_attribute = isinstance(holder, PyModule) and last in holder.names
    return name not in importer.modules and not is_attribute


def _shorten(folders: list[str], place: SourceLine) -> str:
    inner = next(filter(None, (below(place.path, folder) for folder in folders)), place.path)
    return str(SourceLine(inner, place.line))


def _all_of(places: Iterable[str]) -> str:
    every = list(places)
    return listing(every, len(every))
