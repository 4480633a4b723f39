"""Words the places that were not followed, and where a load could lie, as assumptions."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator

from symsim._model.paths import below
from symsim._model.phrases import count, listing
from symsim._model.steps import SourceLine
from symsim._python.follow.importer import Importer
from symsim._python.follow.values import PyModule

_PLACES_A_LINE = 6


def state_omissions(importer: Importer) -> Iterator[str]:
    """Yield the assumptions, with the likeliest loads first."""
    loads = importer.loads
    folders = sorted(importer.finder.path, key=len, reverse=True)
    show = functools.partial(_shorten, folders)
    for places in _in_lines(map(show, loads.unread)):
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
    for places in _in_lines(map(show, skipped)):
        yield f"the code at {places}, which is not followed, imports nothing that fails to load"
    for package, statements in loads.unsurveyed.items():
        snippet, line = statements[0]
        first = show(SourceLine(snippet.path, snippet.line(line)))
        rest = f" and {count(len(statements) - 1, 'later place')}" if statements[1:] else ""
        yield (
            f"{package} is too large to examine every call: the code at {first}{rest} "
            "leads to no load"
        )


def _is_left_out(importer: Importer, name: str) -> bool:
    """Tell whether a module was never imported after all, nor found to be a mere attribute."""
    parent, _, last = name.rpartition(".")
    holder = importer.modules.get(parent)
    is_attribute = isinstance(holder, PyModule) and last in holder.names
    return name not in importer.modules and not is_attribute


def _shorten(folders: list[str], place: SourceLine) -> str:
    inner = next(filter(None, (below(place.path, folder) for folder in folders)), place.path)
    return str(SourceLine(inner, place.line))


def _in_lines(places: Iterable[str]) -> Iterator[str]:
    every = list(places)
    for start in range(0, len(every), _PLACES_A_LINE):
        yield listing(every[start : start + _PLACES_A_LINE], _PLACES_A_LINE)
