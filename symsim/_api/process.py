"""The public face of a simulation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import attrs

from symsim._api.config import checked_scope
from symsim._api.explorer import Explorer
from symsim._api.queries import ModuleRef, find_module
from symsim._api.targets import Targets
from symsim._fs.system import StrPath, System, as_path, with_host_dlls
from symsim._loaders.recipes import find_host
from symsim._loaders.simulation import Simulation
from symsim._loaders.start import simulate
from symsim._model import steps
from symsim._model.findings import Report
from symsim._model.linkmap import Dependency, Module
from symsim._model.phrases import count
from symsim._model.settings import Settings
from symsim._plan.request import Request
from symsim._plan.scenario import Scenario, of_process
from symsim._plan.targets import plan_bundles
from symsim._render.tree import describe_subject

if TYPE_CHECKING:
    from symsim._model.snapshot import Snapshot
    from symsim._render.diagram.values import Diagram


class Process(Explorer):
    """A simulated process, from ``load`` or ``load_python``.

    It never changes: ``open`` and its like return a new one, so "what if" costs one call.
    """

    def __init__(
        self,
        scenario: Scenario,
        simulation: Simulation | None = None,
        /,
        *,
        shipped: Sequence[str] = (),
    ) -> None:
        self._scenario, self._shipped = scenario, shipped
        self._simulation = simulation or scenario.process

    @property
    def system(self) -> System:
        """The machine that it is simulated on."""
        return self._simulation.system

    @property
    def loads(self) -> bool:
        """False if the start or an open fails. A call that fails later is left to ``check``."""
        return not self._simulation.link_map.failed_steps

    @property
    def modules(self) -> tuple[Module, ...]:
        """The files in load order, the program first. See ``Module.loaded`` for failed opens."""
        return self._simulation.link_map.modules

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        """Each request for a library: who asked, for what, who won, and what was tried."""
        return self._simulation.link_map.dependencies

    def open(
        self,
        name: StrPath,
        /,
        *,
        scope: steps.Scope = "local",
        lazy: bool = False,
        deepbind: bool = False,
        noload: bool = False,
        caller: ModuleRef | None = None,
        flags: int = 0,
    ) -> Self:
        """Return the process after a call of dlopen or LoadLibraryEx.

        If the call fails, ``check`` says why, and its modules stay out of later scopes.

        Args:
            name: A path, or a name to search for.
            scope: ``local`` or ``global``, for RTLD_LOCAL or RTLD_GLOBAL.
            lazy: RTLD_LAZY in place of RTLD_NOW.
            deepbind: RTLD_DEEPBIND.
            noload: RTLD_NOLOAD.
            caller: The module that makes the call, if not the program; its paths are searched.
            flags: The flags of LoadLibraryEx, such as ``0x1100``.
        """
        return self._after(
            steps.Open(
                name=as_path(name),
                scope=checked_scope(scope),
                lazy=lazy,
                deepbind=deepbind,
                noload=noload,
                caller=None if caller is None else find_module(self._simulation, caller).path,
                flags=flags,
            )
        )

    def add_dll_directory(self, folder: StrPath, /) -> Self:
        """Return the Windows process after AddDllDirectory."""
        return self._after(steps.AddDllDirectory(folder=as_path(folder)))

    def set_dll_directory(self, folder: StrPath | None, /) -> Self:
        """Return the Windows process after SetDllDirectory."""
        path = None if folder is None else as_path(folder)
        return self._after(steps.SetDllDirectory(folder=path))

    def set_default_dll_directories(self, flags: int, /) -> Self:
        """Return the Windows process after SetDefaultDllDirectories."""
        return self._after(steps.SetDefaultDllDirectories(flags=flags))

    def save_report(self, path: StrPath, /) -> None:
        """Write the HTML report: one file with the findings, the graph and a search."""
        self._report().save(path, format="html")

    def save_snapshot(self, path: StrPath, /) -> None:
        """Write the libraries, bindings and findings as JSON, for ``diff`` on another machine."""
        from symsim._api.saving import save_file
        from symsim._formats.snapshot import encode_snapshot

        save_file(path, encode_snapshot(self._snapshot()))

    def _snapshot(self) -> Snapshot:
        from symsim._api.snapshot import take_snapshot

        return take_snapshot(self._simulation, self._survey(self._report()), self._report())

    def _simulations(self) -> Sequence[Simulation]:
        return [self._simulation]

    def _title(self) -> str:
        imports = self._scenario.imports
        return (imports and imports.title) or describe_subject(self._simulation)

    def _survey(self, report: Report) -> Diagram:
        from symsim._render.diagram.survey import survey

        return survey(self._simulation, report, self._title())

    def _targets(self, settings: Settings) -> Targets:
        scenario = self._scenario
        if scenario.simulation is None:  # a check of its folder does without it
            scenario = of_process(self._simulation)
        scenario = _with_settings(scenario, settings)
        real_path = self._simulation.files.real_path
        request = Request(system=self.system)
        plan = attrs.evolve(
            plan_bundles(request, self._shipped),
            scenarios=[scenario],
            real_paths={path: real_path(path) for path in self._shipped},
        )
        return Targets(plan, self._title(), request, self._shipped)

    def _after(self, step: steps.Step) -> Self:
        simulation = self._simulation.apply(step)
        is_judged = self._scenario.simulation is self._simulation
        scenario = self._scenario.after(simulation) if is_judged else of_process(simulation)
        return type(self)(scenario, shipped=self._shipped)

    def __repr__(self) -> str:
        failed = sum(not module.loaded for module in self.modules)
        modules = count(len(self.modules), "module") + (f", {failed} failed" if failed else "")
        return f"<Process {self._title()!r}: {modules}>"


def _with_settings(scenario: Scenario, settings: Settings) -> Scenario:
    """Return a process as ``check`` would have made it under the stored host and its DLLs."""
    simulation = scenario.process
    recipe = simulation.recipe
    if settings.host and simulation.program.assumed and not scenario.imports:
        recipe = attrs.evolve(recipe, program=find_host(recipe.system, settings.host) or "")
    if simulation.is_windows and not set(settings.host_dlls) <= set(recipe.system.host_dlls):
        recipe = attrs.evolve(recipe, system=with_host_dlls(recipe.system, settings.host_dlls))
    return scenario if recipe is simulation.recipe else scenario.after(simulate(recipe))
