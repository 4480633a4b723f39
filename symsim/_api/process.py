"""The public face of a simulation."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self

from symsim._api.config import checked_scope, make_settings
from symsim._api.explorer import Explorer
from symsim._api.queries import ModuleRef, find_module
from symsim._diagnose.driver import diagnose
from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._fs.system import StrPath, System
from symsim._loaders.simulation import Simulation
from symsim._model import steps
from symsim._model.display import Displayable
from symsim._model.findings import About, Report, conclude
from symsim._model.linkmap import Dependency, Module
from symsim._model.phrases import count
from symsim._render.tree import describe_subject

if TYPE_CHECKING:
    from symsim._render.diagram.values import Diagram


class Process(Explorer, Displayable):
    """A simulated process, from ``load`` or ``load_python``.

    It never changes: ``open`` and its like return a new one, so "what if" costs one call.
    """

    def __init__(self, simulation: Simulation, /) -> None:
        self._simulation = simulation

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
                name=os.fspath(name),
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
        return self._after(steps.AddDllDirectory(folder=os.fspath(folder)))

    def set_dll_directory(self, folder: StrPath | None, /) -> Self:
        """Return the Windows process after SetDllDirectory."""
        path = None if folder is None else os.fspath(folder)
        return self._after(steps.SetDllDirectory(folder=path))

    def set_default_dll_directories(self, flags: int, /) -> Self:
        """Return the Windows process after SetDefaultDllDirectories."""
        return self._after(steps.SetDefaultDllDirectories(flags=flags))

    def check(
        self,
        *,
        select: Iterable[str] = (),
        ignore: Iterable[str] = (),
        notes: bool = False,
        config: StrPath | None = None,
        try_releases: bool = False,
    ) -> Report:
        """Judge the process. The options are those of ``symsim.check``."""
        settings = make_settings(
            select=select, ignore=ignore, notes=notes, config=config, try_releases=try_releases
        )
        about = About(
            title=self._title(), filters=settings.filters, processes=lambda: [self._simulation]
        )
        return conclude(diagnose([self._subject()], settings), about)

    def save_report(self, path: StrPath, /) -> None:
        """Write the HTML report: one file with the findings, the graph and a search."""
        self._report().save(path, format="html")

    def save_snapshot(self, path: StrPath, /) -> None:
        """Write the libraries, bindings and findings as JSON, for ``diff`` on another machine."""
        from symsim._api.saving import save_file
        from symsim._api.snapshot import take_snapshot
        from symsim._formats.snapshot import encode_snapshot

        save_file(path, encode_snapshot(take_snapshot(self)))

    def _simulations(self) -> Sequence[Simulation]:
        return [self._simulation]

    def _title(self) -> str:
        return describe_subject(self._simulation)

    def _survey(self, report: Report) -> Diagram:
        from symsim._render.diagram.survey import survey

        return survey(self._simulation, report, self._title())

    def _subject(self) -> Subject:
        return ProcessSubject(self._simulation)

    def _after(self, step: steps.Step) -> Self:
        later = copy.copy(self)
        later._simulation, later._plain_report = self._simulation.apply(step), None
        return later

    def __repr__(self) -> str:
        failed = sum(not module.loaded for module in self.modules)
        modules = count(len(self.modules), "module") + (f", {failed} failed" if failed else "")
        return f"<Process {self._title()!r}: {modules}>"
