"""Loads a module and all below it, and binds their imports: the work of one step."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping

import attrs

from symsim._loaders.simulation import BARE_PROGRAM
from symsim._loaders.windows import common_controls
from symsim._loaders.windows.assemblies import Context, Redirection, activate
from symsim._loaders.windows.binding import (
    MAX_FORWARDS,
    Hop,
    Hops,
    describe_route,
    group_imports,
    is_endless,
    split_forwarder,
)
from symsim._loaders.windows.names import origin_of, with_extension
from symsim._loaders.windows.order import SEARCH_FLAGS, Place, SearchSettings, list_places
from symsim._loaders.windows.search import ERROR_BAD_EXE_FORMAT, DllSearch, Found, Query
from symsim._model.linkmap import (
    BindingGroup,
    Dependency,
    DependencyKind,
    LinkMap,
    Module,
    Refusal,
)
from symsim._model.paths import folder_of
from symsim._model.pe import DllImports, ExportDirectory, PeBinary, ordinal_of
from symsim._model.phrases import listing
from symsim._model.symbols import table_of

ERROR_SXS_CANT_GEN_ACTCTX = 14001
_ERROR_TEXTS = {
    87: "The parameter is incorrect.",
    126: "The specified module could not be found.",
    193: "%1 is not a valid Win32 application.",
}


@attrs.frozen(kw_only=True)
class Route:
    """How a module came, which decides how its own imports are sought.

    ``is_late`` marks what only the first call of a delay import would bring.
    """

    places: tuple[Place, ...]
    redirections: Mapping[str, Redirection] = attrs.field(factory=dict)
    is_late: bool = False


@attrs.frozen(kw_only=True)
class Waiting:
    """A delay import whose DLL has not been found, and what has been recorded for it."""

    imports: DllImports
    request: Dependency
    group: BindingGroup


@attrs.frozen(kw_only=True)
class Tables:
    """What a process holds between steps.

    A DLL that waits for a delay import's first call is in ``late`` and not in ``loaded``, so that
    no other load comes to depend on that call having been made.
    """

    loaded: dict[str, Module] = attrs.field(factory=dict)
    late: dict[str, Module] = attrs.field(factory=dict)
    by_file: dict[str, Module] = attrs.field(factory=dict)
    waiting: list[Waiting] = attrs.field(factory=list)

    def copy(self) -> Tables:
        return Tables(
            loaded=dict(self.loaded),
            late=dict(self.late),
            by_file=dict(self.by_file),
            waiting=list(self.waiting),
        )


def placeholder(path: str, like: PeBinary, *, is_program: bool = False) -> PeBinary:
    """Return the facts of a module that has no file."""
    return PeBinary(
        path=path,
        format="pe",
        machine=like.machine,
        bits=like.bits,
        kind="program" if is_program else "library",
        soname=None,
        needed=(),
        exports=table_of(()),
        imports=table_of(()),
    )


@attrs.define(kw_only=True, eq=False)
class Walk:
    """One step's loading. ``tables`` is its own copy; ``succeeds`` goes into the new modules."""

    search: DllSearch
    settings: SearchSettings
    tables: Tables
    step: int
    first_index: int
    succeeds: bool = True
    program_redirections: Mapping[str, Redirection] = attrs.field(factory=dict)
    failed: bool = False
    queries: dict[Dependency, Query] = attrs.field(factory=dict)
    assumptions: list[str] = attrs.field(factory=list)
    _modules: list[Module] = attrs.field(factory=list)
    _groups: list[BindingGroup] = attrs.field(factory=list)
    _refusals: list[Refusal] = attrs.field(factory=list)
    _withdrawn: list[BindingGroup | Dependency] = attrs.field(factory=list)
    _dependencies: list[Dependency] = attrs.field(factory=list)
    _fresh: list[tuple[Module, Route]] = attrs.field(factory=list)
    _delayed: list[tuple[Module, DllImports]] = attrs.field(factory=list)
    _forwards: dict[tuple[int, str, bool], Module | None] = attrs.field(factory=dict)

    def route(self, flags: int = 0, home: str | None = None, *, is_late: bool = False) -> Route:
        """Return the route of a new call of LoadLibraryEx."""
        places = list_places(self.search.target, self.search.disk, self.settings, flags, home)
        return Route(places=places, redirections=self.program_redirections, is_late=is_late)

    def add_program(self, *, assumed: bool) -> None:
        self._register(self.search.program, None, self.route(), assumed=assumed)

    def request(
        self, requester: Module, name: str, kind: DependencyKind, route: Route
    ) -> Module | None:
        """Search for a DLL and record the answer. Its own imports wait for ``finish``."""
        query, found = self._find(requester, name, route)
        provider = self.record(requester, name, kind, found, route)
        self.queries[self._dependencies[-1]] = query
        return provider

    def record(
        self, requester: Module, name: str, kind: DependencyKind, found: Found, route: Route
    ) -> Module | None:
        """Record the end of a search."""
        provider = found.loaded
        if binary := found.binary or (
            found.assumed and placeholder(found.assumed, self.search.program)
        ):
            provider = self._register(binary, requester, route, assumed=found.binary is None)
        rule = found.attempts[-1].rule if found.attempts else "loaded"
        self._dependencies.append(
            Dependency(
                requester=requester,
                name=name,
                kind=kind,
                provider=provider,
                rule=rule if provider else None,
                attempts=found.attempts,
                error=_ERROR_TEXTS.get(found.error_code or 0),
                error_code=found.error_code,
                step=self.step,
            )
        )
        self.failed |= provider is None and not route.is_late
        return provider

    def forget_imports(self) -> None:
        """Leave the modules found so far unbound, as LoadLibraryEx does with a data file."""
        self._fresh.clear()

    def finish(self) -> None:
        """Load what the new modules need, then what their delay imports would bring."""
        self._descend()
        if not self.failed:
            self._retry_waiting()
        for module, imports in self._delayed:  # it grows meanwhile
            self._load_late(module, imports)
        self._delayed.clear()

    def link_map(self) -> LinkMap:
        return LinkMap(
            modules=tuple(self._modules),
            dependencies=tuple(self._dependencies),
            groups=tuple(self._groups),
            withdrawn=frozenset(self._withdrawn),
            refusals=tuple(self._refusals),
            failed_steps=frozenset([self.step] if self.failed else []),
            assumptions=tuple(self.assumptions),
        )

    def _find(self, requester: Module, name: str, route: Route) -> tuple[Query, Found]:
        query = Query(
            name=name, importer=requester.path, places=route.places, redirections=route.redirections
        )
        loaded = self.tables.late | self.tables.loaded if route.is_late else self.tables.loaded
        return query, self.search.find(query, loaded)

    def _register(
        self, binary: PeBinary, parent: Module | None, route: Route, *, assumed: bool
    ) -> Module:
        real_path = binary.path if assumed else self.search.disk.files.real_path(binary.path)
        key = real_path.lower() if assumed else real_path
        module = self.tables.by_file.get(key)
        if module is None:
            module = self.tables.by_file[key] = Module(
                index=self.first_index + len(self._modules),
                path=binary.path,
                real_path=real_path,
                binary=binary,
                parent=parent,
                step=self.step,
                loaded=self.succeeds,
                assumed=assumed,
                files=self.search.disk.files,
            )
            self._modules.append(module)
            if not assumed:
                self._fresh.append((module, route))
        names = self.tables.late if route.is_late else self.tables.loaded
        names.setdefault(module.name.lower(), module)
        return module

    def _descend(self) -> None:
        """Go depth first, on a stack of our own, as a chain of DLLs may be of any length."""
        stack: list[Iterator[None]] = []
        while self._fresh or stack:
            stack += [self._resolve(*entry) for entry in reversed(self._fresh)]
            self._fresh.clear()
            if next(stack[-1], StopIteration) is StopIteration:
                stack.pop()

    def _resolve(self, module: Module, route: Route) -> Iterator[None]:
        """Bind a module's imports, pausing after each DLL so that what it needs can load."""
        binary = module.binary
        assert isinstance(binary, PeBinary)
        route = self._activate(module, binary, route)
        own_route = route
        if flags := binary.dependent_load_flags & SEARCH_FLAGS:
            own_route = attrs.evolve(route, places=self.route(flags, folder_of(module.path)).places)
        if not binary.is_managed:
            for imports in binary.requests:
                if not imports.delayed:
                    waiting = len(self._fresh)
                    target = self.request(module, imports.library, "needed", own_route)
                    # DependentLoadFlags govern one module's imports, and not the imports of those.
                    self._fresh[waiting:] = [(new, route) for new, _ in self._fresh[waiting:]]
                    yield
                    self._bind(module, imports, target, route)
                elif not self._is_microsofts(module):
                    self._delayed.append((module, imports))

    def _is_microsofts(self, module: Module) -> bool:
        """Microsoft's DLLs delay-load optional components, and check for them before a call."""
        is_runtime = origin_of(module.name) in ("redistributable", "debug-runtime")
        return is_runtime or self.search.target.owns(module.path)

    def _activate(self, module: Module, binary: PeBinary, route: Route) -> Route:
        context = activate(self.search.target, self.search.disk, binary)
        self.assumptions += context.assumptions
        for fault in context.faults:
            error = "The application has failed to start because its side-by-side configuration "
            self._refuse(
                Refusal(
                    module=module,
                    step=self.step,
                    cause="assembly",
                    reason=f"its manifest needs {fault}",
                    error=error + "is incorrect.",
                    error_code=ERROR_SXS_CANT_GEN_ACTCTX,
                ),
                route,
            )
        for refusal in self._on_common_controls(module, binary, context):
            self._refuse(refusal, route)
        if module.index == 0:
            self.program_redirections = context.files
        return attrs.evolve(route, redirections={**route.redirections, **context.files})

    def _on_common_controls(
        self, module: Module, binary: PeBinary, context: Context
    ) -> Iterator[Refusal]:
        refusal = functools.partial(Refusal, module=module, step=self.step, cause="common-controls")
        if named := common_controls.wrong_architecture(binary, context.assemblies):
            yield refusal(
                reason=f"it is for {binary.machine}, and its manifest names the Common Controls "
                f'for {named}; write processorArchitecture="*"',
                error="The application was unable to start correctly (0xc000007b).",
                error_code=ERROR_BAD_EXE_FORMAT,
            )
        # With a Windows at hand, these imports are bound against its files like any others.
        wanted = common_controls.imports_of_version_6(binary) if self.search.target.is_clean else {}
        governing, above = list(context.assemblies), module.parent
        while wanted and above and isinstance(above.binary, PeBinary):
            governing += activate(self.search.target, self.search.disk, above.binary).assemblies
            above = above.parent
        if not wanted or common_controls.names_version_6(governing):
            return
        functions = listing(wanted.values())
        if self.search.program.path == BARE_PROGRAM:
            line = f"the manifest of {module.name}'s host names version 6 of the Common Controls"
            self.assumptions.append(f"{line}, for {functions}")
            return
        by_ordinal = ordinal_of(next(iter(wanted))) is not None
        yield refusal(
            reason=f"it imports {functions} from comctl32.dll, and no manifest names "
            "Microsoft.Windows.Common-Controls 6.0.0.0, the first version to have it",
            error=f"The {'ordinal' if by_ordinal else 'entry point'} could not be located.",
            error_code=182 if by_ordinal else 127,
            symbols=tuple(wanted),
        )

    def _refuse(self, refusal: Refusal, route: Route) -> None:
        self._refusals.append(refusal)
        self.failed |= not route.is_late

    def _load_late(self, module: Module, imports: DllImports) -> None:
        """The delay-load helper calls plain LoadLibrary, however its module was opened."""
        route = self.route(is_late=True)
        target = self.request(module, imports.library, "delay", route)
        request = self._dependencies[-1]
        self._bind(module, imports, target, route)
        if target is None:
            waiting = Waiting(imports=imports, request=request, group=self._groups[-1])
            self.tables.waiting.append(waiting)
        self._descend()

    def _retry_waiting(self) -> None:
        """A program may well prepare a delay import, by loading its DLL or naming its folder."""
        route = self.route(is_late=True)
        for waiting in list(self.tables.waiting):
            module = waiting.request.requester
            if self._find(module, waiting.imports.library, route)[1].error_code is None:
                self.tables.waiting.remove(waiting)
                self._withdrawn += [waiting.request, waiting.group]
                self._delayed.append((module, waiting.imports))

    def _bind(
        self, importer: Module, imports: DllImports, target: Module | None, route: Route
    ) -> None:
        """Bind what a module takes from one DLL. Only the unusual names are looked up singly."""
        routes: dict[str, Hops] = {}
        if target is not None and not target.assumed:
            plain = _exports(target).plain_names
            unusual = ((name, hint) for name, hint in imports.hints.items() if name not in plain)
            routes = {name: self._follow(target, name, hint, route) for name, hint in unusual}
        groups = group_imports(importer, imports, target, routes)
        self._groups += groups
        self.failed |= not route.is_late and any(group.provider is None for group in groups)
        if endless := [name for name, hops in routes.items() if is_endless(hops)]:
            self._refuse(_endless(importer, endless, routes[endless[0]], self.step), route)

    def _follow(self, module: Module, name: str, hint: int, route: Route) -> Hops:
        """Look up an export, and follow its forwarders. Only now are their DLLs loaded."""
        hops = [Hop(module=module, name=name, export=_exports(module).find(name, hint))]
        while (export := hops[-1].export) and export.forwarder and not is_endless(hops):
            library, name = split_forwarder(export.forwarder)
            further = self._forward(hops[-1].module, with_extension(library), route)
            if further is None:
                break
            hops.append(Hop(module=further, name=name, export=_exports(further).find(name)))
        return tuple(hops)

    def _forward(self, module: Module, library: str, route: Route) -> Module | None:
        key = (module.index, library.lower(), route.is_late)
        if key not in self._forwards:
            self._forwards[key] = self.request(module, library, "forward", route)
        return self._forwards[key]


def _exports(module: Module) -> ExportDirectory:
    assert isinstance(module.binary, PeBinary)
    return module.binary.directory


def _endless(importer: Module, names: list[str], hops: Hops, step: int) -> Refusal:
    how = "in a cycle" if hops[-1] in hops[:-1] else f"over {MAX_FORWARDS} times"
    return Refusal(
        module=hops[0].module,
        step=step,
        cause="forwarder-cycle",
        reason=f"an export that {importer.name} needs is forwarded {how}: {describe_route(hops)}",
        error="",
        symbols=tuple(names),
    )
