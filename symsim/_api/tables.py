"""``table``: the facts of some processes as flat rows, for a DataFrame."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from symsim._api.queries import select_bindings
from symsim._fs.display_names import plain_path
from symsim._loaders.simulation import Simulation
from symsim._model.errors import SymsimError
from symsim._model.linkmap import Module
from symsim._render.terminal import printable

Row = dict[str, Any]
_SAMPLED_ROWS = 100  # polars takes each column's type from so many


class _File(NamedTuple):
    """What all tables say of a file, so that they can be joined."""

    path: str | None = None
    owner: str | None = None


class _Tables:
    def __init__(self, simulations: Sequence[Simulation]) -> None:
        self._simulations = simulations
        self._files: dict[int, _File] = {id(None): _File()}  # by the identity of a module
        self._modules: dict[str, Module] = {}  # one for each file, that stayed loaded if any did
        known: dict[str, _File] = {}
        for simulation in simulations:
            for module in simulation.link_map.modules:
                source = simulation.source(module)
                if source not in known:
                    known[source] = _File(plain_path(simulation.files, module.path), module.owner)
                if module.loaded > self._modules.setdefault(source, module).loaded:
                    self._modules[source] = module
                self._files[id(module)] = known[source]

    def _columns(self, name: str, module: Module | None) -> Row:
        path, owner = self._files[id(module)]
        return {name: path, "owner" if name == "path" else f"{name}_owner": owner}

    def modules(self) -> Iterator[Row]:
        for source, module in self._modules.items():
            yield {
                "name": module.name,
                **self._columns("path", module),
                "real_path": source,
                "soname": module.binary.soname,
                "size": 0 if module.assumed else module._files.stamp(module.path)[2],
                "exports": len(module.binary.exports),
                "imports": len(module.binary.imports),
                "system": module.system,
                "loaded": module.loaded,
                "assumed": module.assumed,
            }

    def dependencies(self) -> Iterator[Row]:
        rows = (
            {
                **self._columns("requester", request.requester),
                "name": request.name,
                "kind": request.kind,
                **self._columns("provider", request.provider),
                "rule": request.rule,
            }
            for simulation in self._simulations
            for request in simulation.link_map.dependencies
        )
        distinct: dict[object, Row] = {}
        for row in rows:
            distinct.setdefault((row["requester"], row["name"], row["kind"], row["provider"]), row)
        return iter(distinct.values())

    def bindings(self) -> Iterator[Row]:
        for binding in select_bindings(self._simulations, None, None, None):
            yield {
                **self._columns("importer", binding.importer),
                "symbol": binding.symbol.name,
                "demangled": binding.symbol.demangled,
                "version": binding.symbol.version,
                **self._columns("provider", binding.provider),
                "weak": binding.symbol.binding == "weak",
                "lazy": binding.lazy,
            }

    def exports(self) -> Iterator[Row]:
        for module in self._modules.values():
            for symbol in module.binary.exports:
                yield {
                    **self._columns("path", module),
                    "symbol": symbol.name,
                    "demangled": symbol.demangled,
                    "version": symbol.version,
                    "kind": symbol.kind,
                    "binding": symbol.binding,
                    "size": symbol.size,
                }


def make_table(simulations: Sequence[Simulation], kind: str) -> list[Row]:
    """Return the rows of one kind. All have the same keys."""
    kinds = ("modules", "dependencies", "bindings", "exports")
    if kind not in kinds:
        raise SymsimError(f"a table is one of {', '.join(kinds)}, not {kind!r}")
    rows = list(getattr(_Tables(simulations), kind)())
    for row in rows:
        for column, value in row.items():
            if isinstance(value, str) and not value.isascii():  # Arrow takes only valid UTF-8
                row[column] = printable(value)
    # polars fails on a column that starts with only None, so its first value is moved up.
    for column in rows[0] if rows else ():
        first = next((at for at, row in enumerate(rows) if row[column] is not None), 0)
        if first >= _SAMPLED_ROWS - len(rows[0]):
            rows.insert(1, rows.pop(first))
    return rows
