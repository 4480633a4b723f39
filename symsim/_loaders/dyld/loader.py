"""dyld's start-up and dlopen."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.system import System, files_of
from symsim._loaders.dyld.binding import Binder, MachOGroup, Needs, facts_of
from symsim._loaders.dyld.search import DyldSearch, Probe, attempts_of, describe_failure
from symsim._loaders.simulation import BARE_PROGRAM, Loader
from symsim._model.binary import Binary
from symsim._model.errors import SymsimError
from symsim._model.linkmap import Attempt, Dependency, DependencyKind, LinkMap, Module
from symsim._model.macho import FLAT_LOOKUP, LIBSYSTEM, Dylib, MachOBinary, machine_of
from symsim._model.paths import base_name, join
from symsim._model.steps import Open, Step
from symsim._model.symbols import table_of

_ASSUMED = "macOS's own libraries are there, and have every symbol that is asked of them"


def start(system: System, binary: Binary) -> tuple[Loader, LinkMap]:
    """Start a program, or for a library a bare program that could open it."""
    files = files_of(system)
    binary = read_binary(files, binary.path, machine_of(system.platform or "arm64"))
    assert isinstance(binary, MachOBinary)
    is_bare = binary.kind == "library"
    if is_bare:
        bare = _placeholder(BARE_PROGRAM, binary.machine)
        binary = attrs.evolve(bare, kind="program", dylibs=(Dylib(LIBSYSTEM),), sdk=binary.sdk)
    real_path = binary.path if is_bare else files.real_path(binary.path)
    program = Module(index=0, path=real_path, real_path=real_path, binary=binary, files=files)
    program = attrs.evolve(program, assumed=is_bare)
    walk = _Walk(DyldLoader(search=DyldSearch(system, binary.machine)), 0, 0, succeeds=True)
    walk.add(program)
    for name in filter(None, system.env.get("DYLD_INSERT_LIBRARIES", "").split(":")):
        walk.request(name, "inserted", [program])
    for module in list(walk.new):
        walk.load_dependents(module, [program])
    loader, link_map = walk.bind(may_wait=True)
    return loader, attrs.evolve(link_map, assumptions=(_ASSUMED,))


def _placeholder(path: str, machine: str) -> MachOBinary:
    return MachOBinary(
        path=path,
        format="macho",
        machine=machine,
        bits=64,
        kind="library",
        soname=None,
        needed=(),
        exports=table_of(()),
        imports=table_of(()),
    )


@attrs.frozen(kw_only=True)
class DyldLoader(Loader):
    """``images`` are the modules in memory. ``waiting`` has the unbound lazy, flat calls."""

    search: DyldSearch
    images: tuple[Module, ...] = ()
    hidden: frozenset[Module] = frozenset()
    needs: Needs = attrs.field(factory=dict)
    waiting: tuple[MachOGroup, ...] = ()

    def apply(self, step: Step, number: int, so_far: LinkMap) -> tuple[Loader, LinkMap]:
        if not isinstance(step, Open) or step.flags:
            program = self.images[0].path
            raise SymsimError(
                f"{program}: DLL folders and LoadLibrary flags are for Windows programs"
            )
        after, link_map = self._open(step, _Walk(self, number, len(so_far.modules), succeeds=True))
        if not link_map.failed_steps:
            return after, link_map
        # A failed dlopen takes back what it did (APIs::dlopen_from).
        after, link_map = self._open(step, _Walk(self, number, len(so_far.modules), succeeds=False))
        return attrs.evolve(self, needs=after.needs), link_map

    def _open(self, call: Open, walk: _Walk) -> tuple[DyldLoader, LinkMap]:
        caller = next((m for m in self.images if m.path == call.caller), self.images[0])
        chain = list(dict.fromkeys((caller, self.images[0])))
        if not call.name or (call.noload and not walk.is_loaded(call.name)):
            return self, LinkMap()
        if top := walk.request(call.name, "open", chain):
            walk.load_dependents(top, [top, *chain])  # dyld does list its LC_RPATHs twice
            # RTLD_LOCAL hides only the file itself, and only if this call loads it.
            if call.scope == "global":
                walk.hidden.discard(top)
            elif top in walk.new:
                walk.hidden.add(top)
        return walk.bind(may_wait=call.lazy, supplied=call.supplied)

    def search_order(self, dependency: Dependency) -> Sequence[Attempt]:
        chain = [dependency.requester]
        while chain[-1].parent:
            chain.append(chain[-1].parent)
        places = self.search.places(chain, is_open=dependency.kind == "open")
        probes = list(self.search.probes(dependency.name, places))
        fit = {probe.attempt for probe in probes if probe.binary}
        found = attempts_of(probes)
        return [attrs.evolve(a, outcome="passed-over") if a in fit else a for a in found]

    def scope(self, importer: Module) -> Sequence[Module]:
        failed = [m for m in self.needs if not m.loaded and m.step == importer.step]
        visible = [module for module in self.images if module not in self.hidden]
        return list(dict.fromkeys((*visible, *failed, importer)))


class _Walk:
    """One step's loading. ``succeeds`` goes into the new modules."""

    def __init__(self, before: DyldLoader, step: int, first_index: int, *, succeeds: bool) -> None:
        self._before, self._search, self._files = before, before.search, before.search.files
        self._step, self._first_index, self._succeeds = step, first_index, succeeds
        self.new: list[Module] = []
        self.hidden = set(before.hidden)
        self._needs = dict(before.needs)
        self._requests: list[Dependency] = []
        self._by_name: dict[str, Module] = {}  # by path and by install name (matchesPath)
        for module in before.images:
            self._enter(module)

    def add(self, module: Module) -> Module:
        self.new.append(module)
        self._enter(module)
        return module

    def _enter(self, module: Module) -> None:
        for name in filter(None, (module.real_path, module.binary.soname)):
            self._by_name.setdefault(name, module)

    def is_loaded(self, name: str) -> bool:
        real_path = self._files.real_path(join(self._search.system.cwd, name))
        return any(each in self._by_name for each in (name, f"@rpath/{name}", real_path))

    def load_dependents(self, top: Module, above: Sequence[Module]) -> None:
        """Load all of a file's libraries, then theirs (JustInTimeLoader::loadDependents)."""
        pending = [[top, *above]]
        while pending:
            chain = pending.pop()
            if chain[0] not in self._needs:
                answers = self._needs[chain[0]] = [
                    self.request(dylib.name, "auxiliary" if dylib.is_weak else "needed", chain)
                    for dylib in facts_of(chain[0]).dylibs
                ]
                pending += [[answer, *chain] for answer in answers[::-1] if answer]

    def request(self, name: str, kind: DependencyKind, chain: Sequence[Module]) -> Module | None:
        """Answer one request, and record it."""
        request = Dependency(requester=chain[0], name=name, kind=kind, step=self._step)
        by_rpath = f"@rpath/{name}" if kind == "open" and "/" not in name else name
        if by_rpath.startswith("@rpath/") and by_rpath in self._by_name:
            request = attrs.evolve(request, provider=self._by_name[by_rpath], rule="loaded")
        else:
            request = self._seek(request, chain)
        self._requests.append(request)
        return request.provider

    def _seek(self, request: Dependency, chain: Sequence[Module]) -> Dependency:
        places = self._search.places(chain, is_open=request.kind == "open")
        failed: list[Probe] = []
        for probe in self._search.probes(request.name, places):
            real_path = self._files.real_path(probe.attempt.path) if probe.binary else ""
            if known := self._by_name.get(probe.place.path) or self._by_name.get(real_path):
                return attrs.evolve(request, provider=known, rule="loaded")
            if probe.words is None:
                module = self._load(probe.attempt.path, probe.binary, chain[0])
                attempts = tuple(attempts_of([*failed, probe]))
                return attrs.evolve(
                    request, provider=module, rule=probe.attempt.rule, attempts=attempts
                )
            failed.append(probe)
        if self._search.is_from_host(request.name):
            module = self._by_name.get(request.name) or self._load(request.name, None, chain[0])
            return attrs.evolve(request, provider=module, rule="host")
        what = (
            f"dlopen({request.name})" if places.is_open else f"Library not loaded: {request.name}"
        )
        error = f"{what}: {describe_failure(failed, places)}"
        return attrs.evolve(
            request, attempts=tuple(_with_refusal(attempts_of(failed))), error=error
        )

    def _load(self, path: str, binary: MachOBinary | None, parent: Module) -> Module:
        real_path = self._files.real_path(path) if binary else path
        if binary and base_name(real_path) == base_name(path):
            path = real_path  # dyld knows a file by its real path; a link's own name tells more
        module = Module(
            index=self._first_index + len(self.new),
            path=path,
            real_path=real_path,
            binary=binary or _placeholder(path, self._search.machine),
            parent=parent,
            step=self._step,
            loaded=self._succeeds,
            assumed=binary is None,
            files=self._files,
        )
        return self.add(module)

    def bind(
        self, *, may_wait: bool, supplied: frozenset[str] = frozenset()
    ) -> tuple[DyldLoader, LinkMap]:
        """Bind the new modules, and the calls that waited (rebindMissingFlatLazySymbols)."""
        images = (*self._before.images, *self.new)
        binder = Binder(needs=self._needs, visible=[m for m in images if m not in self.hidden])
        groups = [g for module in self.new for g in binder.bind(module, may_wait=may_wait)]
        is_lost = any(r.provider is None and r.kind != "auxiliary" for r in self._requests)
        has_failed = is_lost or any(_is_fatal(group, supplied) for group in groups)
        old = self._before.waiting if self._succeeds else ()
        again = (binder.bind_names(g.importer, g.imports, g.names, lazy=True) for g in old)
        groups += itertools.chain.from_iterable(again)
        waiting = (g for g in groups if g.lazy and not g.provider)
        loader = attrs.evolve(
            self._before,
            images=images,
            hidden=frozenset(self.hidden),
            needs=self._needs,
            waiting=tuple(g for g in waiting if g.imports.ordinal == FLAT_LOOKUP),
        )
        return loader, LinkMap(
            modules=tuple(self.new),
            dependencies=tuple(self._requests),
            groups=tuple(groups),
            withdrawn=frozenset(old),
            failed_steps=frozenset([self._step] if has_failed else []),
        )


def _is_fatal(group: MachOGroup, supplied: frozenset[str]) -> bool:
    is_unbound = group.provider is None and not group.lazy
    return is_unbound and bool(group.names - group.imports.optional - supplied)


def _with_refusal(attempts: Sequence[Attempt]) -> Iterator[Attempt]:
    """If no file would do, the first unfit one is the one that was meant."""
    meant = next((each for each in attempts if each.outcome == "skipped"), None)
    return (attrs.evolve(a, outcome="refused") if a is meant else a for a in attempts)
