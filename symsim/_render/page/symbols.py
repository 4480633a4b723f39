"""The index behind the report's symbol search.

It has a line for each name, with four fields between tabs: the raw name; the demangled name, if
there was room for it; the files that define it; and its references, each as ``importer>provider``.
Files are numbered as in the page's data. The index is compressed, and the page unpacks it at the
first search.
"""

from __future__ import annotations

import base64
import gzip
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

import attrs

from symsim._demangle import demangle_all
from symsim._formats.binaries import read_like
from symsim._loaders.simulation import Simulation
from symsim._model.phrases import shorten_types
from symsim._render.diagram.survey import chart
from symsim._render.diagram.union import key_of
from symsim._render.terminal import printable

MAX_INDEX_SIZE = 3_200_000
MAX_SYMBOLS = 300_000
MAX_DEMANGLED = 100_000
_MAX_SHOWN_LENGTH = 400


@attrs.frozen(kw_only=True)
class SymbolIndex:
    """The packed index, and how many of the names it holds."""

    packed: str
    held: int
    total: int


def index_symbols(
    simulations: Sequence[Simulation],
    numbers: Mapping[str, int],
    urgent: Iterable[str],
    losers: Set[str],
) -> SymbolIndex:
    """Index every name that fits. The ``urgent`` come first, and unused exports last.

    ``losers`` are the keys of copies that were passed over. They add no name, but show who has one.
    """
    exports: dict[int, Set[str]] = {}
    references: dict[str, set[str]] = {}  # by importer and provider
    shared: set[str] = set()
    for simulation in simulations:
        modules = simulation.link_map.modules
        own = {module: numbers.get(printable(simulation.source(module))) for module in modules}
        exports |= {n: module.binary.exports.names for module, n in own.items() if n is not None}
        for group in simulation.link_map.groups:
            importer, provider = own[group.importer], own[group.provider] if group.provider else ""
            if importer is None or provider is None:
                continue
            weak = (
                {n for n in group.names if group.symbol(n).binding == "weak"}
                if provider == ""
                else set()
            )
            references.setdefault(f"{importer}>{provider}", set()).update(group.names - weak)
            references.setdefault(f"{importer}>w", set()).update(weak)
            shared.update(group.names if importer != provider else ())
    uses = _by_name(references)
    for key, names in _exports_of(losers, simulations):
        exports[numbers[key]] = uses.keys() & names
    definers = _by_name(exports)
    known = [name for name in urgent if name in uses or name in definers]
    ranked = list(dict.fromkeys([*known, *sorted(shared), *sorted(uses), *sorted(definers)]))
    lines = [
        "\t".join((name, shown, ",".join(definers.get(raw, ())), ",".join(uses.get(raw, ()))))
        for raw, name, shown in _spellings(ranked[:MAX_SYMBOLS])
    ]
    while len(packed := _pack(lines)) > MAX_INDEX_SIZE:
        del lines[len(lines) * MAX_INDEX_SIZE // len(packed) * 9 // 10 :]
    return SymbolIndex(packed=packed, held=len(lines), total=len(ranked))


def _exports_of(
    losers: Set[str], simulations: Sequence[Simulation]
) -> Iterator[tuple[str, Set[str]]]:
    for simulation in simulations if losers else ():
        for node in chart(simulation)[0]:
            if node.status == "lost" and (key := key_of(simulation, node)) in losers:
                binary = read_like(simulation.files, node.path, simulation.program.binary)
                yield key, binary.exports.names if binary else frozenset()


def _by_name(sets: Mapping[Any, Set[str]]) -> dict[str, list[str]]:
    inverse: dict[str, list[str]] = {}
    for key, names in sets.items():
        text = str(key)
        for name in names:
            inverse.setdefault(name, []).append(text)
    return inverse


def _spellings(names: Sequence[str]) -> Iterable[tuple[str, str, str]]:
    demangled = demangle_all(names[:MAX_DEMANGLED])
    for position, raw in enumerate(names):
        text = demangled[position] if position < len(demangled) else raw
        shown = "" if text == raw else printable(shorten_types(text)[:_MAX_SHOWN_LENGTH])
        yield raw, printable(raw), shown


def _pack(lines: Sequence[str]) -> str:
    data = gzip.compress("\n".join(sorted(lines)).encode(), compresslevel=6, mtime=0)
    return base64.b64encode(data).decode()
