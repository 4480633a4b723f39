"""Imports as the link map holds them. Each names one DLL: Windows has no global scope."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs

from symsim._model.linkmap import BindingGroup, Module
from symsim._model.pe import DllImports, ordinal_of
from symsim._model.symbols import Symbol

ERROR_PROC_NOT_FOUND, ERROR_INVALID_ORDINAL = 127, 182
MAX_FORWARDS = 64  # in one chain

_SHOWN_HOPS = 8


@attrs.frozen(kw_only=True)
class Hop:
    """An export on the way from an import to its definition; None if the DLL lacks it."""

    module: Module
    name: str
    export: Symbol | None = attrs.field(eq=False)

    def __str__(self) -> str:
        return f"{self.module.name}!{self.name}"


Hops = tuple[Hop, ...]


@attrs.frozen(kw_only=True, eq=False)
class PeGroup(BindingGroup):
    """``routes`` holds the hops of the names that were forwarded, or looked up one by one."""

    imports: DllImports
    routes: Mapping[str, Hops] = attrs.field(factory=dict)

    def symbol(self, name: str) -> Symbol:
        return self.imports.symbol(name)

    def definition(self, name: str) -> Symbol | None:
        if self.provider is None:
            return None
        if name in self.routes:
            return self.routes[name][-1].export
        return next(iter(self.provider.binary.exports._named(name)), None)

    def error(self, name: str) -> str:
        if self.error_code(name) == ERROR_INVALID_ORDINAL:
            return "The operating system cannot run %1."
        return "The specified procedure could not be found."

    def error_code(self, name: str) -> int:
        last = self.routes[name][-1].name if name in self.routes else name
        return ERROR_PROC_NOT_FOUND if ordinal_of(last) is None else ERROR_INVALID_ORDINAL


def split_forwarder(forwarder: str) -> tuple[str, str]:
    """Return the DLL and the export in ``DLL.name`` or ``DLL.#27``. A DLL's name may have dots."""
    library, _, name = forwarder.rpartition(".")
    return library, name


def is_endless(hops: Sequence[Hop]) -> bool:
    """Tell whether forwarders have come back to an earlier export, or gone on for too long."""
    return len(hops) > MAX_FORWARDS or hops[-1] in hops[:-1]


def describe_route(hops: Sequence[object]) -> str:
    """Return words such as "a.dll!f -> b.dll!g"."""
    shown = " -> ".join(map(str, hops[:_SHOWN_HOPS]))
    return f"{shown} -> ..." if len(hops) > _SHOWN_HOPS else shown


def group_imports(
    importer: Module, imports: DllImports, target: Module | None, routes: Mapping[str, Hops]
) -> list[PeGroup]:
    """Sort one DLL's imports by their answer. Those with no route are the DLL's own."""
    answers = {(target, target): imports.hints.keys() - routes.keys()}
    for name, hops in routes.items():
        answers.setdefault(_answer(hops), set()).add(name)
    return [
        PeGroup(
            importer=importer,
            provider=provider,
            target=blamed,
            names=frozenset(names),
            kind="call" if imports.delayed else "address",
            lazy=imports.delayed,
            imports=imports,
            routes=routes,
        )
        for (provider, blamed), names in answers.items()
        if names
    ]


def _answer(hops: Hops) -> tuple[Module | None, Module | None]:
    """Return the module that provides an import, and the one that was expected to."""
    last = hops[-1]
    if last.export and last.export.forwarder:  # a missing DLL or a cycle, which is reported as such
        return None, None
    if last.export or last.module.assumed:
        return last.module, hops[0].module
    return None, last.module
