"""glibc's start-up (dl_main) and dlopen (dl_open_worker): map, check versions, then relocate.

The real loader stops at its first failure. This one records it and carries on, so that one report
holds every fault.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from symsim._fs.system import System
from symsim._loaders.elf.base import ElfLoader
from symsim._loaders.elf.scope import Scope
from symsim._loaders.elf.step_log import Found, Mapped, StepLog
from symsim._loaders.elf.table import Table
from symsim._loaders.glibc import refusals, static_tls
from symsim._loaders.glibc.binding import Binder, UniqueEntry
from symsim._loaders.glibc.hwcaps import find_capabilities
from symsim._loaders.glibc.matching import offers_of
from symsim._loaders.glibc.ordering import relocation_order
from symsim._loaders.glibc.profile import read_profile
from symsim._loaders.glibc.search import GlibcSearch
from symsim._loaders.glibc.tokens import Tokens, has_token
from symsim._loaders.glibc.versions import check_version_tables, check_versions
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.linkmap import Attempt, Dependency, DependencyKind
from symsim._model.steps import Open

_IGNORED_WHEN_SECURE = ("LD_LIBRARY_PATH", "LD_DYNAMIC_WEAK", "GLIBC_TUNABLES")


class GlibcLoader(ElfLoader):
    """ld.so, with one namespace."""

    c_library = "glibc"

    def __init__(self, system: System, program: ElfBinary, interpreter: Found | None) -> None:
        super().__init__(system, program, interpreter)
        own = self.interpreter.binary if self.interpreter else None
        ignored = _IGNORED_WHEN_SECURE if self.secure else ()
        self.env = {
            k: v for k, v in system.env.items() if k[:3] in ("LD_", "GLI") and k not in ignored
        }
        settings = (item.partition("=") for item in self.env.get("GLIBC_TUNABLES", "").split(":"))
        self.tunables = {name: value for name, _, value in settings}
        self.profile = read_profile(self.files, own, program, system.glibc_version)
        self.cpu = find_capabilities(system, program, self.profile, self.tunables)
        self.tokens = Tokens(
            lib=self.profile.lib_token,
            platform=self.cpu.platform,
            secure=self.secure,
            trusted_folders=self.profile.default_folders,
        )
        self.search = GlibcSearch(
            system, self.program, self.profile, self.cpu, self.tokens, self.env
        )
        self.requested = Table[str, None]()  # of ``by_name``, all but unasked SONAMEs
        self.requests = Table[Mapped, list[tuple[DependencyKind, Mapped]]]()
        self.opened = Table[Mapped, None]()
        self.deep: set[Mapped] = set()
        self.unique: dict[str, UniqueEntry] = {}
        self.tls = static_tls.lay_out([self.program], self.profile, {})
        self.stack_is_executable = self.tunables.get("glibc.rtld.execstack") == "2"

    def search_order(self, dependency: Dependency) -> Sequence[Attempt]:
        requester = self.mapped(dependency.requester)
        name = self.tokens.expand(dependency.name, requester)
        return self.search.survey(name, requester) if name else ()

    def _start(self, step_log: StepLog) -> None:
        program = self.program
        if program.binary.soname:
            self.by_name[program.binary.soname] = program
        if self.interpreter:
            self._register(self.interpreter, self.interpreter.binary.soname or "")
        preloads = (self._request(program, name, "preload", step_log) for name in self._preloads())
        roots = list(dict.fromkeys([program, *filter(None, preloads)]))
        self.global_scope = self._load_tree(roots, step_log)
        self.objects = list(dict.fromkeys([program, *self.global_scope]))
        self.tls = static_tls.lay_out(self.objects, self.profile, self.tunables)
        self.stack_is_executable |= any(
            refusals.wants_executable_stack(mapped.binary) for mapped in self.objects
        )
        if self.profile.version >= (2, 41) and self.tunables.get("glibc.rtld.execstack") == "0":
            refusals.refuse_executable_stacks(self.objects, step_log)
        self._link(self.objects, self.objects, step_log, lazy=True)
        if program.binary.interpreter or program.assumed:
            step_log.assumptions += self.profile.assumptions
            step_log.assumptions += filter(None, [self.search.cache_assumption])
        if self.env.get("LD_AUDIT"):
            step_log.assumptions.append("the auditors in LD_AUDIT change no search and no binding")

    def _open(self, call: Open, step_log: StepLog) -> None:
        caller, known = self.caller_of(call), len(self.objects)
        if call.noload and self._find_loaded(call.name, caller) is None:
            return
        root = self._request(caller, call.name, "open", step_log) if call.name else self.program
        if root is None:
            return
        tree = self._load_tree([root], step_log)
        fresh = set(self.objects[known:])
        new = self.objects[known:] = [mapped for mapped in tree if mapped in fresh]
        for mapped in tree:
            if mapped not in self.at_start and root not in self.opened:
                self.trees[mapped] = (*self.trees.get(mapped, ()), tree)
        self.opened[root] = None
        if call.deepbind:
            self.deep.update(new)
        for mapped in new:
            refusals.check_opened(mapped, step_log)
        if self.profile.version >= (2, 41) and not self.stack_is_executable:
            refusals.refuse_executable_stacks(new, step_log)
        self._link([root, *(m for m in tree if m is not root)], new, step_log, lazy=call.lazy)
        if step_log.failed:
            return
        if call.scope == "global":
            self.global_scope = list(dict.fromkeys([*self.global_scope, *tree]))
        self._retry_waiting_calls(tree, step_log)

    def _offered_by(self, binary: ElfBinary) -> frozenset[str]:
        return offers_of(binary)[1].names

    def _scope_of(self, mapped: Mapped) -> Sequence[Mapped]:
        shared = self._shared_scope(mapped)
        return list(dict.fromkeys([mapped, *shared])) if self._is_own_first(mapped) else shared

    def _shared_scope(self, mapped: Mapped) -> Sequence[Mapped]:
        """Return the global scope, then each opened tree that holds the object."""
        lists = [self.global_scope, *self.trees.get(mapped, ())]
        if mapped in self.deep:
            lists[:2] = lists[1], lists[0]
        return lists[0] if len(lists) == 1 else list(dict.fromkeys(itertools.chain(*lists)))

    def _is_own_first(self, mapped: Mapped) -> bool:
        return mapped.binary.symbolic and mapped not in self.deep

    def _preloads(self) -> Iterator[str]:
        if not (self.program.binary.interpreter or self.program.assumed):
            return
        names = re.findall(r"[^ :]+", self.env.get("LD_PRELOAD", ""))
        yield from (name for name in names if not (self.secure and "/" in name))
        try:
            text = self.files.read_bytes(self.profile.preload_path).decode(
                "utf-8", "surrogateescape"
            )
        except FileError:
            return
        yield from re.findall(r"[^: \t\n]+", re.sub(r"#.*", "", text))

    def _load_tree(self, roots: Sequence[Mapped], step_log: StepLog) -> list[Mapped]:
        """Map all that the roots need, breadth first, and list it (_dl_map_object_deps)."""
        order = list(roots)
        listed, done = set(order), set()
        position = 0
        while position < len(order):
            current = order[position]
            if current in done:
                position += 1
                continue
            done.add(current)
            for kind, target in self._requests_of(current, step_log):
                if kind == "needed":
                    if target not in listed:
                        order.append(target)
                elif target not in order[: order.index(current) + 1]:  # it goes before its filter
                    if target in listed:
                        order.remove(target)
                    order.insert(order.index(current), target)
                listed.add(target)
        return order

    def _requests_of(
        self, mapped: Mapped, step_log: StepLog
    ) -> list[tuple[DependencyKind, Mapped]]:
        if mapped not in self.requests:
            answers: list[tuple[DependencyKind, Mapped]] = []
            for kind, name in mapped.binary.requests:
                if target := self._request(mapped, name, kind, step_log):
                    answers.append((kind, target))
            self.requests[mapped] = answers
            self.needs[mapped] = tuple(target for _, target in answers)
        return self.requests[mapped]

    def _request(
        self, requester: Mapped, name: str, kind: DependencyKind, step_log: StepLog
    ) -> Mapped | None:
        """Answer one request: with an object that has the name, or else by a search."""
        wanted = self._expand(name, requester, kind)
        found = None
        if wanted is None:
            error = f"{name}: DST not allowed in SUID/SGID programs"
            provider, found = None, Found(attempts=(), error=error)
        elif (provider := self.by_name.get(wanted)) is None:
            set_id_only = self.secure and kind == "preload" and "/" not in name
            found = self.search.find(wanted, requester, set_id_only=set_id_only)
            if found.binary is not None:
                provider = self.by_identity.get(self.identity(found.binary.path))
                provider = provider or self.map_file(
                    found.binary, requester, inherit=kind != "open"
                )
            if self.cpu.assumption and self.search.depends_on_cpu(found.attempts):
                step_log.assumptions.append(self.cpu.assumption)
        if provider is not None and wanted is not None:
            self._register(provider, wanted)
            self.admit(provider)
        step_log.request(requester, name, kind, provider, found)
        return provider

    def _expand(self, name: str, requester: Mapped, kind: DependencyKind) -> str | None:
        if kind in ("open", "preload"):
            return self.tokens.expand(name, requester) if "/" in name else name
        return None if self.secure and has_token(name) else self.tokens.expand(name, requester)

    def _register(self, mapped: Mapped, requested: str) -> None:
        """Note the names that an object now answers to. Its bare file name is not one of them."""
        self.requested[requested] = self.requested[mapped.path] = None
        if mapped is self.program:
            return
        if mapped.path not in self.by_name:
            self.by_identity.setdefault(self.identity(mapped.path), mapped)
        for name in filter(None, (requested, mapped.path, mapped.binary.soname)):
            self.by_name.setdefault(name, mapped)

    def _called(self, name: str) -> Mapped | None:
        return self.by_name.get(name) if name in self.requested else None

    def _find_loaded(self, name: str, caller: Mapped) -> Mapped | None:
        wanted = self._expand(name, caller, "open") or name
        if wanted in self.by_name:
            return self.by_name[wanted]
        binary = self.search.find(wanted, caller).binary
        return self.by_identity.get(self.identity(binary.path)) if binary else None

    def _link(
        self, tree: Sequence[Mapped], new: Sequence[Mapped], step_log: StepLog, *, lazy: bool
    ) -> None:
        """Check and relocate the new objects of a tree. An object is relocated only once."""
        if not new:
            return
        for mapped in new:
            check_versions(mapped, self._called, step_log)
            refusals.check_object(mapped, self.profile, self.cpu, step_log)
        lazy = lazy and not self.env.get("LD_BIND_NOW")
        scope, fresh = Scope.for_importers(self._shared_scope(new[0]), new), set(new)
        for mapped in self._relocation_order(tree):
            if mapped not in fresh or mapped is self.interpreter:  # ld.so has relocated itself
                continue
            lookups = self._binder(mapped, scope).bind_all(lazy=lazy and not mapped.binary.bind_now)
            step_log.bind(lookups)
            check_version_tables(lookups, self._called, self.profile, step_log)
            if mapped is self.program and self.profile.checks_indirect_access:
                refusals.check_protected_symbols(lookups, step_log)
            if step_log.step:
                self.tls = static_tls.reserve(self.tls, mapped, lookups, fresh, step_log)

    def _relocation_order(self, tree: Sequence[Mapped]) -> list[Mapped]:
        older_sort = self.tunables.get("glibc.rtld.dynamic_sort") == "1"
        return relocation_order(
            tree,
            self.needs,
            depth_first=self.profile.sorts_depth_first and not older_sort,
            libc_first=self.profile.version >= (2, 39),
        )

    def _retry_waiting_calls(self, tree: Sequence[Mapped], step_log: StepLog) -> None:
        """Let a call that has not been made yet see the scopes that a tree has joined."""
        for old in self.waiting:
            if all(mapped.offered.isdisjoint(old.names) for mapped in tree):
                continue
            importer = old.asker
            binder = self._binder(importer, Scope(self._shared_scope(importer), [old.names]))
            lookups = binder.bind(old.references, old.names, lazy=True)
            if any(lookup.provider for lookup in lookups):
                step_log.bind(lookups, replacing=old)

    def _binder(self, importer: Mapped, scope: Scope) -> Binder:
        return Binder(
            importer=importer,
            scope=scope,
            own_first=self._is_own_first(importer),
            profile=self.profile,
            program=self.program,
            called=self._called,
            unique=self.unique,
            dynamic_weak="LD_DYNAMIC_WEAK" in self.env,
        )
