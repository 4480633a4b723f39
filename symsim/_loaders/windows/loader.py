"""The state of a Windows process, and the calls that change it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs

from symsim._fs.disk import Disk
from symsim._fs.system import files_of
from symsim._loaders.simulation import BARE_PROGRAM, Loader, Simulation
from symsim._loaders.windows import order
from symsim._loaders.windows.assemblies import Redirection, manifest_of
from symsim._loaders.windows.assumptions import state_assumptions
from symsim._loaders.windows.search import DllSearch, Found, Query
from symsim._loaders.windows.target import Target
from symsim._loaders.windows.unknown_flags import PlugInOpen, open_with_best_flags
from symsim._loaders.windows.walk import Tables, Walk
from symsim._model.errors import SymsimError
from symsim._model.linkmap import Attempt, Dependency, LinkMap, Module
from symsim._model.paths import base_name, folder_of, is_absolute
from symsim._model.pe import PeBinary
from symsim._model.steps import (
    AddDllDirectory,
    Open,
    SetDefaultDllDirectories,
    SetDllDirectory,
    Step,
)

ERROR_INVALID_PARAMETER = 87


@attrs.frozen(kw_only=True, eq=False)
class WindowsLoader(Loader):
    """ntdll's loader. ``queries`` keeps the search behind each request, failed opens included."""

    target: Target
    program: PeBinary
    settings: order.SearchSettings
    tables: Tables = attrs.field(factory=Tables)
    redirections: Mapping[str, Redirection] = attrs.field(factory=dict)
    queries: Mapping[Dependency, Query] = attrs.field(factory=dict)

    def start(self) -> tuple[Loader, LinkMap]:
        """Load and bind the program and all that it needs."""
        walk = self._walk(0, LinkMap())
        walk.assumptions += self.target.assumptions
        walk.add_program(assumed=self.program.path == BARE_PROGRAM)
        walk.finish()
        return self._after(walk, keep=True)

    def apply(self, step: Step, number: int, so_far: LinkMap) -> tuple[Loader, LinkMap]:
        if not isinstance(step, Open):
            changed = attrs.evolve(self, settings=self._settings_after(step))
            walk = changed._walk(number, so_far)
            walk.finish()
            return changed._after(walk, keep=True)
        if isinstance(step, PlugInOpen):
            return open_with_best_flags(step, lambda call: self._load(call, number, so_far))
        return self._load(step, number, so_far)

    def _load(self, step: Open, number: int, so_far: LinkMap) -> tuple[Loader, LinkMap]:
        walk = self._open(step, self._walk(number, so_far), so_far)
        if walk.failed:  # Modules are frozen, so walk again to make them with ``loaded`` false.
            walk = self._open(step, self._walk(number, so_far, succeeds=False), so_far)
        return self._after(walk, keep=not walk.failed and not step.flags & order.AS_DATA)

    def search_order(self, dependency: Dependency) -> Sequence[Attempt]:
        query = self.queries.get(dependency)
        # The schema answers for an API set, so a file of its name, as conda ships, is no rival.
        return self._search().survey(query) if query and dependency.rule != "api-set" else ()

    def scope(self, importer: Module) -> Sequence[Module]:
        named = (d.provider for d in self.queries if d.requester == importer and d.kind != "open")
        return list(dict.fromkeys(filter(None, named)))

    def _open(self, call: Open, walk: Walk, so_far: LinkMap) -> Walk:
        callers = (m for m in so_far.modules if m.loaded and m.path == call.caller)
        caller = next(callers, so_far.modules[0])
        if reason := _invalid_flags(call):
            attempt = Attempt(path=call.name, rule="path", outcome="refused", reason=reason)
            found = Found(attempts=(attempt,), error_code=ERROR_INVALID_PARAMETER)
            walk.record(caller, call.name, "open", found, walk.route())
            return walk
        if call.noload and base_name(call.name).lower() not in self.tables.loaded:
            return walk
        home = None
        if is_absolute(call.name):
            home = folder_of(self.target.locate(walk.search.disk, call.name))
        walk.request(caller, call.name, "open", walk.route(call.flags, home))
        if call.flags & (order.AS_DATA | order.DONT_RESOLVE_REFERENCES):
            walk.forget_imports()
        else:
            walk.finish()
        return walk

    def _settings_after(
        self, step: SetDllDirectory | AddDllDirectory | SetDefaultDllDirectories
    ) -> order.SearchSettings:
        if isinstance(step, SetDefaultDllDirectories):
            if not step.flags or step.flags & ~order.DEFAULTABLE:
                raise SymsimError(
                    "SetDefaultDllDirectories takes a sum of 0x200, 0x400, 0x800 and 0x1000, "
                    f"not {step.flags:#x}"
                )
            return attrs.evolve(self.settings, default_flags=step.flags)
        disk = Disk(files_of(self.target.system))
        if isinstance(step, SetDllDirectory):
            folder = step.folder and self.target.locate(disk, step.folder)
            return attrs.evolve(self.settings, dll_directory=folder)
        added = (*self.settings.added, self.target.locate(disk, step.folder))
        return attrs.evolve(self.settings, added=added)

    def _search(self) -> DllSearch:
        disk = Disk(files_of(self.target.system))
        return DllSearch(
            target=self.target, disk=disk, program=self.program, local=self._local(disk)
        )

    def _local(self, disk: Disk) -> str | None:
        """Return the folder of "Dynamic-link library redirection". A manifest switches it off."""
        folder = self.settings.program_folder
        if folder is None:
            return None
        marker = disk.join(folder, base_name(self.program.path) + ".local")
        if not disk.files.exists(marker) or manifest_of(disk, self.program):
            return None
        return marker if disk.files.is_folder(marker) else folder

    def _walk(self, number: int, so_far: LinkMap, *, succeeds: bool = True) -> Walk:
        return Walk(
            search=self._search(),
            settings=self.settings,
            tables=self.tables.copy(),
            step=number,
            first_index=len(so_far.modules),
            succeeds=succeeds,
            program_redirections=self.redirections,
        )

    def _after(self, walk: Walk, *, keep: bool) -> tuple[Loader, LinkMap]:
        """Return the next state. A failed LoadLibrary unloads all that it brought."""
        after = attrs.evolve(
            self,
            tables=walk.tables if keep else self.tables,
            redirections=walk.program_redirections,
            queries={**self.queries, **walk.queries},
        )
        link_map = walk.link_map()
        stated = state_assumptions(walk.search, link_map.dependencies, walk.queries)
        return after, attrs.evolve(link_map, assumptions=(*stated, *link_map.assumptions))


def _invalid_flags(call: Open) -> str | None:
    if call.flags & order.ALTERED_SEARCH_PATH and call.flags & order.SEARCH_FLAGS:
        return "LOAD_WITH_ALTERED_SEARCH_PATH cannot be combined with a LOAD_LIBRARY_SEARCH flag"
    if call.flags & order.SEARCH_DLL_LOAD_DIR and not is_absolute(call.name):
        return "LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR needs a full path"
    return None


def target_of(simulation: Simulation) -> Target:
    """Return the Windows that a Windows process is simulated on."""
    assert isinstance(simulation.loader, WindowsLoader)
    return simulation.loader.target
