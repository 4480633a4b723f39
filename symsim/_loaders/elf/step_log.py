"""Records what a loader does during one step, and freezes it into a link map afterwards.

A module's place in the order, and whether its open succeeded, are known only when the step ends.
Until then the loader works with ``Mapped`` objects.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from typing import Any

import attrs

from symsim._fs.files import FileSystem
from symsim._model.elf import ElfBinary
from symsim._model.elf_symbols import STB_WEAK, References
from symsim._model.errors import FileError
from symsim._model.linkmap import (
    Attempt,
    BindingGroup,
    Dependency,
    DependencyKind,
    LinkMap,
    MissingVersion,
    Module,
    Refusal,
)
from symsim._model.symbols import Symbol

MAX_ATTEMPTS = 1_000_000  # in one step: the libraries times the folders

# What the real loaders survive the failure of.
OPTIONAL_KINDS = ("preload", "auxiliary")


@attrs.define(kw_only=True, eq=False)
class Mapped:
    """A file in the process.

    ``offered`` holds every name that it might supply to a lookup. ``inherits_from`` is the object
    whose RPATH it inherits.
    """

    path: str
    binary: ElfBinary
    origin: str
    offered: frozenset[str]
    parent: Mapped | None = None
    inherits_from: Mapped | None = None
    assumed: bool = False
    module: Module = attrs.field(init=False)  # set once, when its step ends


@attrs.frozen(kw_only=True)
class Found:
    """The end of a search: an acceptable file, or else the loader's words for the failure.

    If the file ``crashes`` the loader, there are no words, and nothing can catch the failure.
    """

    attempts: tuple[Attempt, ...]
    binary: ElfBinary | None = None
    error: str | None = None
    crashes: bool = False


@attrs.frozen(kw_only=True, eq=False)
class Lookup:
    """References that got the same answer. ``find_row`` gives a name's row in the provider."""

    importer: Mapped
    references: References
    names: Set[str]
    provider: Mapped | None
    lazy: bool
    find_row: Callable[[ElfBinary, References, str], int | None]
    error_format: str

    def strong_names(self) -> list[str]:
        infos, rows = self.importer.binary.symbols.infos, self.references.rows
        return [name for name in self.names if infos[rows[name]] >> 4 != STB_WEAK]


@attrs.frozen(kw_only=True, eq=False)
class ElfGroup(BindingGroup):
    """A finished ``Lookup``. The loader needs the ``asker`` again if a call is still waiting."""

    asker: Mapped
    references: References
    find_row: Callable[[ElfBinary, References, str], int | None]
    error_format: str

    def symbol(self, name: str) -> Symbol:
        return self.asker.binary.symbols.symbol(self.references.rows[name])

    def definition(self, name: str) -> Symbol | None:
        binary = self.provider and self.provider.binary
        if not isinstance(binary, ElfBinary):
            return None
        row = self.find_row(binary, self.references, name)
        return None if row is None else binary.symbols.symbol(row)

    def error(self, name: str) -> str:
        version = self.references.version
        return self.error_format.format(
            importer=self.importer.path,
            name=name,
            version=f", version {version.name}" if version else "",
            file=version and version.library,
        )


class StepLog:
    """The events of one step."""

    def __init__(self, files: FileSystem, step: int, so_far: LinkMap) -> None:
        self.step = step
        self.failed = False
        self._crashers: set[str] = set()
        self.lookups: list[Lookup] = []
        self.assumptions: list[str] = []
        self.unanswered: set[str] = set()
        self._attempt_count = 0
        self._files = files
        self._so_far = so_far
        self._withdrawn: set[ElfGroup] = set()
        self._requests: list[tuple[Mapped, Mapped | None, dict[str, Any]]] = []
        self._refusals: list[tuple[Mapped, dict[str, Any]]] = []
        self._gaps: list[tuple[Mapped, Mapped | None, dict[str, Any]]] = []

    def request(
        self,
        requester: Mapped,
        name: str,
        kind: DependencyKind,
        provider: Mapped | None,
        found: Found | None = None,
    ) -> None:
        """Record a request. Without ``found`` there was no search: the provider was loaded."""
        attempts = found.attempts if found else ()
        self._attempt_count += len(attempts)
        if self._attempt_count > MAX_ATTEMPTS:
            limit = f"the limit of {MAX_ATTEMPTS:,} places"
            raise FileError(requester.path, f"the search for its libraries is over {limit}")
        facts = {
            "name": name,
            "kind": kind,
            "rule": (attempts[-1].rule if attempts else "loaded") if provider else None,
            "attempts": attempts,
            "error": found.error if found else None,
        }
        self._requests.append((requester, provider, facts))
        if provider is None:
            self.unanswered.add(name)
            self.failed |= kind not in OPTIONAL_KINDS
        if found and found.crashes:
            self._crashers.add(attempts[-1].path)
            self.failed = True

    def refuse(
        self, mapped: Mapped, cause: str, reason: str, error: str, symbols: Sequence[str] = ()
    ) -> None:
        facts = {"cause": cause, "reason": reason, "error": error, "symbols": tuple(symbols)}
        self._refusals.append((mapped, facts))
        self.failed = True

    def lack_version(
        self,
        importer: Mapped,
        library: str,
        provider: Mapped | None,
        version: str,
        error: str,
        *,
        fatal: bool,
        lazy: bool = False,
    ) -> None:
        """Record a missing version. A ``lazy`` one is fatal only at the first call."""
        facts = {"library": library, "version": version, "error": error, "fatal": fatal}
        self._gaps.append((importer, provider, facts))
        self.failed |= fatal and not lazy

    def bind(self, lookups: Sequence[Lookup], *, replacing: ElfGroup | None = None) -> None:
        """Record bindings. One that is strong, immediate and unresolved fails the step."""
        self.lookups += lookups
        if replacing is not None:
            self._withdrawn.add(replacing)
        for lookup in lookups:
            if lookup.provider is None and not lookup.lazy and lookup.strong_names():
                self.failed = True

    def close(self, new: Sequence[Mapped]) -> LinkMap:
        """Freeze the step. ``new`` holds the objects that it mapped, in load order."""
        self._make_modules(new)
        step = self.step

        def module(mapped: Mapped | None) -> Module | None:
            return getattr(mapped, "module", None)

        return LinkMap(
            modules=tuple(mapped.module for mapped in new),
            dependencies=tuple(
                Dependency(
                    requester=requester.module, provider=module(provider), step=step, **facts
                )
                for requester, provider, facts in self._requests
                if provider is None or module(provider)
            ),
            groups=tuple(
                ElfGroup(
                    importer=lookup.importer.module,
                    provider=lookup.provider.module if lookup.provider else None,
                    names=lookup.names,
                    kind=lookup.references.kind,
                    lazy=lookup.lazy,
                    asker=lookup.importer,
                    references=lookup.references,
                    find_row=lookup.find_row,
                    error_format=lookup.error_format,
                )
                for lookup in self.lookups
            ),
            withdrawn=frozenset(self._withdrawn),
            refusals=tuple(Refusal(module=m.module, step=step, **f) for m, f in self._refusals),
            missing_versions=tuple(
                MissingVersion(importer=importer.module, provider=module(provider), **facts)
                for importer, provider, facts in self._gaps
            ),
            failed_steps=frozenset([step] if self.failed else []),
            crashers=frozenset(self._crashers),
            assumptions=(*self.assumptions, *_cut_short(new)),
        )

    def _make_modules(self, new: Sequence[Mapped]) -> None:
        indexes = {mapped: index for index, mapped in enumerate(new, len(self._so_far.modules))}
        for last in new:
            waiting = [last]  # a filter's target stands before its parent
            while (parent := waiting[-1].parent) and not hasattr(parent, "module"):
                waiting.append(parent)
            for mapped in reversed(waiting):
                if not hasattr(mapped, "module"):
                    mapped.module = self._make_module(mapped, indexes[mapped])

    def _make_module(self, mapped: Mapped, index: int) -> Module:
        return Module(
            index=index,
            path=mapped.path,
            real_path=mapped.path if mapped.assumed else self._files.real_path(mapped.path),
            binary=mapped.binary,
            parent=mapped.parent.module if mapped.parent else None,
            step=self.step,
            loaded=not (self.failed and self.step),
            assumed=mapped.assumed,
            files=self._files,
        )


def _cut_short(new: Sequence[Mapped]) -> list[str]:
    return [
        f"{mapped.path} is truncated, but only after the parts that the loader maps"
        for mapped in new
        if mapped.binary.cut_short
    ]
