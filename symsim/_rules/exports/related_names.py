"""Tells which references look like a library's own, although it does not export them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from symsim._demangle.structure import parse_name, without_template
from symsim._formats.binaries import read_static_symbols
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.library_names import library_stem
from symsim._model.linkmap import base_name
from symsim._model.symbols import Symbol
from symsim._rules.advice.nearest import Place, find_near_misses

# The first word of core_open, coreOpen, CoreOpen or XOpen.
_PREFIX = re.compile(
    r"_*([A-Za-z][A-Za-z0-9]*?(?=_)|[A-Z]?[a-z0-9]+(?=[A-Z])|[A-Z]+(?=[A-Z][a-z]))"
)
_OF_ANYBODY = frozenset(("", "std", "get", "set", "is", "do", "on", "init", "create", "make"))


def related_names(files: FileSystem, library: Binary, wanted: Sequence[Symbol]) -> set[str]:
    """Return the names that the library hides, nearly has, or has the namespace or prefix of."""
    name = base_name(library.path)
    families = {_family(raw) for raw in library.exports.names}
    families.add((library_stem(name) or "").removeprefix("lib").lower())
    families -= _OF_ANYBODY
    hidden = read_static_symbols(files, library.path).names
    near = find_near_misses(wanted, [Place(name=name, symbols=library.exports)])
    return {
        symbol.name
        for symbol in wanted
        if symbol.name in hidden or symbol.name in near or _family(symbol.name) in families
    }


def _family(raw: str) -> str:
    """Return the outermost namespace or class of a name, or else its prefix."""
    name = parse_name(raw)
    if name and (name.scope or name.special):
        return without_template((*name.scope, name.name)[0]).lower()
    prefix = _PREFIX.match(name.name if name else raw)
    return prefix[1].lower() if prefix else ""
