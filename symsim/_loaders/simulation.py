"""A simulated process, and what every loader must be able to do with one."""

from __future__ import annotations

import abc
import functools
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar, cast

import attrs

from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of
from symsim._model.binary import SEARCH_VARIABLES
from symsim._model.linkmap import Attempt, BindingGroup, Dependency, LinkMap, Module
from symsim._model.steps import Open, Step

# The path of the program that opens a library if no host is named. It needs only the C library.
BARE_PROGRAM = "(a minimal host program)"
_T = TypeVar("_T")


@attrs.frozen(kw_only=True)
class Recipe:
    """All that decides a process. To ask "what if", change a recipe and simulate it.

    ``program`` is the simulated, absolute path of the program. If it names a library, the process
    starts as a bare program that suits that library, and it is for a step to open it.
    """

    system: System
    program: str
    steps: tuple[Step, ...] = ()


class Loader(abc.ABC):
    """A loader with its private state at one moment. It never changes; ``apply`` makes the next."""

    c_library = ""  # on Linux, the one that it is part of: glibc or musl

    @abc.abstractmethod
    def apply(self, step: Step, number: int, so_far: LinkMap) -> tuple[Loader, LinkMap]:
        """Carry out step ``number`` (from 1). Return the next state, and only what is new."""

    @abc.abstractmethod
    def search_order(self, dependency: Dependency) -> Sequence[Attempt]:
        """Return every place that a search for this request could reach, in order.

        It is as if nothing had been loaded yet and nothing ended the search. A file that the
        loader would accept has the outcome ``passed-over``, the winner's too.
        """

    @abc.abstractmethod
    def scope(self, importer: Module) -> Sequence[Module]:
        """Return the modules that could supply the importer's references, in order."""


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Simulation:
    """A recipe and its outcome, with the indexes that checks share. It may have a ``title``."""

    recipe: Recipe
    link_map: LinkMap
    loader: Loader
    title: str = ""
    _derived: dict[Hashable, object] = attrs.field(init=False, factory=dict)

    def apply(self, step: Step) -> Simulation:
        """Return the process after one more step."""
        steps = (*self.recipe.steps, step)
        loader, new = self.loader.apply(step, len(steps), self.link_map)
        recipe = attrs.evolve(self.recipe, steps=steps)
        return Simulation(recipe=recipe, link_map=self.link_map + new, loader=loader)

    def remember(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        """Return what a later stage derives from this process, computing it only once."""
        if key not in self._derived:
            self._derived[key] = compute()
        return cast(_T, self._derived[key])

    @property
    def system(self) -> System:
        return self.recipe.system

    @property
    def files(self) -> FileSystem:
        return files_of(self.recipe.system)

    @property
    def program(self) -> Module:
        return self.link_map.modules[0]

    @property
    def is_windows(self) -> bool:
        return self.program.binary.format == "pe"

    @property
    def is_macos(self) -> bool:
        return self.program.binary.format == "macho"

    @property
    def search_variable(self) -> str:
        """The variable that lists folders to search for libraries."""
        return SEARCH_VARIABLES[self.program.binary.format]

    def source(self, module: Module) -> str:
        """Return what names a module's file in any process: its real path, or ARCHIVE/MEMBER."""
        return self._sources[module.index]

    def opening(self, step: int) -> Open | None:
        """Return the ``Open`` with this number; None for start-up and for other steps."""
        found = self.recipe.steps[step - 1] if step else None
        return found if isinstance(found, Open) else None

    def unbound_names(self, importers: Iterable[Module] | None = None) -> set[str]:
        """Return the strong references that nothing answers, even if a missing library might."""
        modules = self.link_map.modules if importers is None else importers
        groups = (g for module in modules for g in self.groups_of(module) if g.provider is None)
        return {name for g in groups for name in g.names if g.symbol(name).binding != "weak"}

    def groups_of(self, importer: Module) -> Sequence[BindingGroup]:
        return self._groups_by_importer.get(importer.index, ())

    def requests_of(self, requester: Module) -> Sequence[Dependency]:
        return self._requests_by_requester.get(requester.index, ())

    def arrival(self, module: Module) -> Dependency | None:
        """Return the request that first brought a module; None for the program."""
        return self._arrivals.get(module.index)

    def chain(self, module: Module) -> list[Module]:
        """Return the modules through which one came, from the program down to itself."""
        chain = [module]
        while chain[-1].parent is not None:
            chain.append(chain[-1].parent)
        return chain[::-1]

    def passed_over(self, dependency: Dependency) -> list[Attempt]:
        """Return the other files that could have answered a request, each once."""
        seen = {dependency.provider.real_path} if dependency.provider else set()
        copies = []
        for attempt in self.loader.search_order(dependency):
            if attempt.outcome == "passed-over":
                real_path = self.real_path(attempt.path)
                if real_path not in seen:
                    seen.add(real_path)
                    copies.append(attempt)
        return copies

    def real_path(self, path: str) -> str:
        """Resolve a path's links, once for each path."""
        if path not in self._real_paths:
            self._real_paths[sys.intern(path)] = sys.intern(self.files.real_path(path))
        return self._real_paths[path]

    @functools.cached_property
    def _real_paths(self) -> dict[str, str]:
        return {module.path: module.real_path for module in self.link_map.modules}

    @functools.cached_property
    def _sources(self) -> Sequence[str]:
        return [self.files.source(module.real_path) for module in self.link_map.modules]

    @functools.cached_property
    def _groups_by_importer(self) -> Mapping[int, Sequence[BindingGroup]]:
        groups: dict[int, list[BindingGroup]] = {}
        for group in self.link_map.groups:
            groups.setdefault(group.importer.index, []).append(group)
        return groups

    @functools.cached_property
    def _requests_by_requester(self) -> Mapping[int, Sequence[Dependency]]:
        requests: dict[int, list[Dependency]] = {}
        for dependency in self.link_map.dependencies:
            requests.setdefault(dependency.requester.index, []).append(dependency)
        return requests

    @functools.cached_property
    def _arrivals(self) -> Mapping[int, Dependency]:
        requests = reversed(self.link_map.dependencies)
        return {d.provider.index: d for d in requests if d.provider and d.provider.index}
