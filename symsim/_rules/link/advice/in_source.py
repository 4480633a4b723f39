"""Advice on undefined references that no library explains, from the source and the names."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs

from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from symsim._link.session import Session
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._rules.advice import sources
from symsim._rules.advice.neighbourhood import homes
from symsim._rules.link.advice.providers import MAIN_NAMES

_MAX_SOUGHT = 4
_MAX_COMPARED = 200


class Uncompiled(NamedTuple):
    """Some names that the project's source defines, and the link does not."""

    names: Sequence[str]
    cause: str
    guess: str


def find_uncompiled(session: Session, symbols: Mapping[str, str]) -> Iterator[Uncompiled]:
    """Seek some references in source files. ``symbols`` has the plain name of each."""
    files = _source_files(session)
    inputs = (*session.job.sources, *(unit.name for unit in session.table.units))
    linked = set(map(_stem, inputs))
    paths = list(sources.sources_in(files, itertools.islice(homes(files, session.paths.cwd), 1)))
    by_files: dict[tuple[str, ...], list[str]] = {}
    for number, (name, symbol) in enumerate(itertools.islice(symbols.items(), _MAX_COMPARED)):
        if number == _MAX_SOUGHT:  # the rest are sought only in the files that had the first
            paths = [session.paths.locate(path) for each in by_files for path in each]
        if name not in MAIN_NAMES and (found := sources.find_function(files, symbol, paths)):
            by_files.setdefault(tuple(map(session.paths.shorten, found)), []).append(name)
    for definers, names in by_files.items():
        built = next((each for each in definers if _stem(each) in linked), None)
        if built is None:
            where = " or ".join(definers)
            cause = f"{where} defines it, and is not part of this link"
            yield Uncompiled(names, cause, f"add {where}, or its object, to the command")
        elif not session.command.is_guessed:  # with no object at hand, it may be another overload
            cause = f"{built} has it, and its object does not: an #if is off, or it is stale"
            yield Uncompiled(names, cause, f"compile {built} again, with that code in")


def explain_undefined(session: Session, symbols: Sequence[str], referrer: str) -> list[Hint]:
    """Return what the headers, or the kind of the names, tell of why nothing defines them."""
    if not MAIN_NAMES.isdisjoint(symbols):
        return [
            Hint.cause("no file of the link defines main, where a program starts"),
            Hint.guess("add the file that defines main, or use -c or -shared"),
        ]
    files = _source_files(session)
    folders = (*homes(files, session.paths.cwd), sources.SYSTEM_HEADERS)
    if hints := sources.explain_by_source(files, symbols[0], referrer, folders):
        return hints
    # Among ordinary names, such a one is more likely of a library that is left out.
    forms = [sources.explain_by_form(symbol) for symbol in symbols[:_MAX_SOUGHT]]
    if all(forms):
        return forms[0]
    vtable = next((name for name in symbols if name.startswith(("_ZTV", "vtable for"))), None)
    return [attrs.evolve(sources.explain_by_form(vtable)[0], kind="note")] if vtable else []


def _stem(path: str) -> str:
    return base_name(path).partition(".")[0]


def _source_files(session: Session) -> FileSystem:
    """The objects of a command that compiles lie over their sources."""
    files = session.cache.files
    return files.base if session.command.is_compiled and isinstance(files, Overlay) else files
