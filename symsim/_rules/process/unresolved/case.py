"""An unresolved symbol's fault, and what the sources of its advice share."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TypeVar

import attrs

from symsim._link.cover import choose_cover
from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice, guessing
from symsim._model.hints import Hint
from symsim._model.linkmap import Module
from symsim._model.paths import base_name
from symsim._model.phrases import show_symbol
from symsim._model.roles import File
from symsim._model.symbols import Symbol, SymbolTable, answers
from symsim._python.wheels.supply import is_platform_library
from symsim._rules.advice.near_miss import share
from symsim._rules.rule import ProcessFault

_MAX_PROVIDERS = 3
_T = TypeVar("_T")


@attrs.frozen(kw_only=True)
class UnresolvedCase:
    simulation: Simulation
    fault: ProcessFault

    @property
    def importer(self) -> Module:
        return self.fault.module

    def cause(self, topic: str, text: str, names: Sequence[str], files: Iterable[File]) -> Hint:
        return Hint.cause(text + share(len(names), len(self.fault.symbols)), files, topic=topic)


Explained = Iterator[tuple[Sequence[str], Advice]]


def choose_providers(
    sources: Iterable[_T], exports_of: Callable[[_T], SymbolTable | None], wanted: list[Symbol]
) -> Iterator[tuple[_T, list[str]]]:
    """Yield the few sources that define most of the symbols, each with its share."""
    offers: dict[_T, set[str]] = {}
    for source in sources:
        if exports := exports_of(source):
            offers[source] = {symbol.name for symbol in wanted if answers(exports, symbol)}
            if len(offers[source]) == len(wanted):
                break
    left = [symbol.name for symbol in wanted]
    for source in choose_cover(offers)[:_MAX_PROVIDERS]:
        yield source, list(dict.fromkeys(name for name in left if name in offers[source]))
        left = [name for name in left if name not in offers[source]]


def without_a_lead(case: UnresolvedCase) -> Advice:
    if case.simulation.program.assumed and not case.fault.target:
        guess = "if a host program supplies it, name that program with --host"
    elif not case.fault.target and all(map(is_platform_library, case.importer.binary.needed)):
        guess = (
            f"build {case.importer.name} again, as it is linked with no library that could have "
            "it: a library or a source file was left out, a C99 inline function has no "
            "definition, or it is for another release of its host"
        )
    else:
        guess = f"install the release of the library that {case.importer.name} was built against"
    text = "no definition like it was found in the process or near it"
    return Advice(hints=(Hint.note(text, topic="no-lead"),)) + guessing(guess)


def some_of(symbols: Collection[str]) -> str:
    return show_symbol(next(iter(symbols))) if len(symbols) == 1 else "them"


def link_with(importer: Module, path: str) -> Hint:
    named = re.fullmatch(r"lib([^.]+(?:\.\d+)*)\.(?:so[.\d]*|dylib)", base_name(path))
    option = f"-l{named[1]}" if named else path
    return Hint.guess(f"for a lasting cure, link {importer.name} with {option}", topic="relink")
