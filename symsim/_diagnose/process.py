"""A simulated process as a subject."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING

import attrs

from symsim._diagnose.short_paths import find_homes, shorten_paths
from symsim._diagnose.subject import Subject
from symsim._fs.files import FileSystem
from symsim._fs.system import files_of, vary
from symsim._loaders.simulation import Recipe, Simulation
from symsim._loaders.start import simulate
from symsim._model.advice import Advice
from symsim._model.faults import Fault
from symsim._model.linkmap import Module
from symsim._model.settings import Settings
from symsim._rules.rule import ProcessFault, is_survived

if TYPE_CHECKING:
    from symsim._rules.packages.installation import Installation

MAX_TRIALS = 24  # for one process; each costs a simulation


class ProcessSubject(Subject):
    """A change to it is another recipe. The ``omitted`` rules are judged for a whole build."""

    fixes_shown = 2
    folders: tuple[str, ...] = ("process",)

    def __init__(self, simulation: Simulation, *facts: object, omitted: Sequence[str] = ()) -> None:
        super().__init__(self.folders, simulation, *facts)
        self.simulation = simulation
        self._omitted = tuple(omitted)
        self.judged = paths_of_modules(simulation.link_map.modules)

    def judge(self, settings: Settings) -> list[Fault]:
        return super().judge(attrs.evolve(settings, ignore=settings.ignore + self._omitted))

    def weigh(self, fault: Fault) -> Fault:
        is_expected = isinstance(fault, ProcessFault) and is_survived(self.simulation, fault.step)
        return attrs.evolve(fault, tolerance="full") if is_expected else fault

    def advise(self, group: Sequence[Fault]) -> Iterable[Advice]:
        from symsim._rules.packages.advice import advise_on_packages
        from symsim._rules.packages.case import make_case

        advice = list(super().advise(group))
        case = make_case(self.simulation, group, advice)
        return [*advice, *(advise_on_packages(case) if case else ())]

    @property
    def process(self) -> ProcessSubject:
        return self

    def installation(self, site: str) -> Installation:
        """Return the Python packages among which a site folder's are."""
        from symsim._rules.packages.installation import Installation

        simulation = self.simulation
        return Installation.around(simulation.system, site, is_windows=simulation.is_windows)

    def with_files(self, files: FileSystem, fault: Fault) -> object:
        recipe = self.simulation.recipe
        return attrs.evolve(recipe, system=vary(recipe.system, files=files))

    def absent_modules(self) -> set[str]:
        return set()

    def present(self, fault: Fault) -> Fault:
        fault = shorten_paths(self.simulation, fault)
        return attrs.evolve(fault, homes=find_homes(self.simulation.files, fault.paths))

    def assumptions(self, faults: Sequence[Fault]) -> Iterable[str]:
        return self.simulation.link_map.assumptions

    def _identify(self, change: object) -> Hashable:
        # Two systems count as equal even if a file is replaced in one.
        return (change, files_of(change.system)) if isinstance(change, Recipe) else change

    def _simulate(self, change: object) -> Subject | None:
        if not isinstance(change, Recipe) or len(self._trials) >= MAX_TRIALS:
            return None
        return self._after(simulate(change))

    def _after(self, simulation: Simulation) -> ProcessSubject:
        return ProcessSubject(simulation, omitted=self._omitted)


def paths_of_modules(modules: Iterable[Module]) -> dict[str, str]:
    """Return the files of some modules by their real paths. A path with ``..`` is resolved."""
    files = (module for module in modules if not module.assumed)
    return {m.real_path: m.real_path if "/.." in m.path else m.path for m in files}
