"""musl's start-up (__dls3) and dlopen.

An object is reused by the name that it was searched under, or by inode, and never by SONAME.
Everything is bound at once. Filters, needed versions and RTLD_DEEPBIND are ignored.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from symsim._fs.system import System
from symsim._loaders.elf.base import ElfLoader
from symsim._loaders.elf.scope import Scope
from symsim._loaders.elf.step_log import Found, Lookup, Mapped, StepLog
from symsim._loaders.musl.binding import bind, offered_names
from symsim._loaders.musl.search import MuslSearch
from symsim._model.elf import ElfBinary
from symsim._model.linkmap import Attempt, Dependency, DependencyKind
from symsim._model.paths import base_name
from symsim._model.steps import Open

# These names mean the loader itself, whatever files exist.
_RESERVED = re.compile(r"lib(c|pthread|rt|m|dl|util|xnet)\.")
_MARKS_OF_LIBC = frozenset(("__libc_start_main", "stdin"))
_VERSION = re.compile(rb"\0(1)\.(\d)\.(\d{1,2})[\0_-]")
_MAX_LOADER_SIZE = 16 << 20


class MuslLoader(ElfLoader):
    """ld-musl."""

    c_library = "musl"

    def __init__(self, system: System, program: ElfBinary, interpreter: Found | None) -> None:
        super().__init__(system, program, interpreter)
        self.search = MuslSearch(system, self.program, secure=self.secure)
        self.named: set[Mapped] = set()  # an object has at most one name in ``by_name``

    def search_order(self, dependency: Dependency) -> Sequence[Attempt]:
        if _RESERVED.match(dependency.name):
            return ()
        requester = self._asker(self.mapped(dependency.requester), dependency.kind)
        return self.search.survey(dependency.name, requester)

    def _start(self, step_log: StepLog) -> None:
        program = self.program
        if self.interpreter:
            self.by_identity[self.identity(self.interpreter.path)] = self.interpreter
        if not self.secure and (program.binary.interpreter or program.assumed):
            for name in re.findall(r"[^\s:]+", self.system.env.get("LD_PRELOAD", "")):
                self._request(program, name, "preload", step_log)
        self.global_scope = self._load_tree(self.objects, step_log)
        self._link(self.objects, step_log, lazy=False)

    def _open(self, call: Open, step_log: StepLog) -> None:
        known = len(self.objects)
        if call.noload and not self._is_loaded(call.name):
            return
        caller = self.caller_of(call)
        root = self._request(caller, call.name, "open", step_log) if call.name else self.program
        if root is None:
            return
        tree = self._load_tree([root], step_log)
        new = self.objects[known:]
        for mapped in new:
            self.trees[mapped] = (tree,)
        self._link(new, step_log, lazy=call.lazy)
        if step_log.failed:
            return
        if call.scope == "global":
            self.global_scope = list(dict.fromkeys([*self.global_scope, *tree]))
        self._retry_waiting(step_log)

    def _retry_waiting(self, step_log: StepLog) -> None:
        """Bind deferred references against the global scope (redo_lazy_relocs)."""
        scope = Scope(self.global_scope, (old.names for old in self.waiting))
        for old in self.waiting:
            importer, references = old.asker, old.references
            lookups = bind(importer, references, old.names, scope, may_wait=True)
            supplied = sorted(name for x in lookups if x.provider for name in x.names)
            if supplied and references.access == "got" and importer.binary.has_relro:
                reason = "musl binds its deferred references only after they have become read-only"
                step_log.refuse(importer, "late-binding", reason, "Segmentation fault", supplied)
            elif supplied:
                step_log.bind(lookups, replacing=old)

    def _offered_by(self, binary: ElfBinary) -> frozenset[str]:
        return offered_names(binary)[1]

    def _scope_of(self, mapped: Mapped) -> Sequence[Mapped]:
        opened = (m for tree in self.trees.get(mapped, ()) for m in tree)
        return list(dict.fromkeys([*self.global_scope, *opened]))

    def _load_tree(self, roots: Sequence[Mapped], step_log: StepLog) -> list[Mapped]:
        order = list(roots)
        listed = set(order)
        for current in order:
            if current not in self.needs:
                names = [name for kind, name in current.binary.requests if kind == "needed"]
                answers = [self._request(current, name, "needed", step_log) for name in names]
                self.needs[current] = tuple(dict.fromkeys(filter(None, answers)))
            order += [need for need in self.needs[current] if need not in listed]
            listed.update(self.needs[current])
        return order

    def _asker(self, requester: Mapped, kind: DependencyKind) -> Mapped | None:
        """Return whose paths are searched: nobody's for a preload, the program's for dlopen."""
        return {"preload": None, "open": self.program}.get(kind, requester)

    def _request(
        self, requester: Mapped, name: str, kind: DependencyKind, step_log: StepLog
    ) -> Mapped | None:
        found = None
        provider = self.interpreter if _RESERVED.match(name) else self.by_name.get(name)
        if provider is None:
            asker = self._asker(requester, kind)
            found = self.search.find(name, asker, needed=kind == "needed")
            if found.binary is not None:
                provider = self._adopt(found.binary, requester, asker)
                if "/" not in name and provider not in self.named:
                    self.named.add(provider)
                    self.by_name.setdefault(base_name(provider.path), provider)
        if provider is not None:
            self.admit(provider)
        step_log.request(requester, name, kind, provider, found)
        return provider

    def _adopt(self, binary: ElfBinary, requester: Mapped, asker: Mapped | None) -> Mapped:
        if self.interpreter and offered_names(binary)[0] >= _MARKS_OF_LIBC:
            return self.interpreter  # a second C library is never loaded
        identity = self.identity(binary.path)
        if identity not in self.by_identity:
            mapped = self.by_identity[identity] = self.map_file(binary, requester)
            mapped.inherits_from = asker
        return self.by_identity[identity]

    def _is_loaded(self, name: str) -> bool:
        if _RESERVED.match(name) or name in self.by_name:
            return True
        binary = self.search.find(name, self.program).binary
        return binary is not None and self.identity(binary.path) in self.by_identity

    def _link(self, new: Sequence[Mapped], step_log: StepLog, *, lazy: bool) -> None:
        if not new:
            return
        scope = Scope.for_importers(self._scope_of(new[0]), new)
        definers: dict[Mapped, None] = {}
        for mapped in new:
            may_wait = lazy and not mapped.binary.bind_now
            lookups = [
                lookup
                for references in mapped.binary.symbols.references
                for lookup in bind(mapped, references, references.names, scope, may_wait=may_wait)
            ]
            step_log.bind(lookups)
            definers.update(dict.fromkeys(self._static_tls_definers(mapped, lookups)))
            if mapped.binary.has_relr and not self._supports_relr():
                reason = "it has packed relocations (DT_RELR), which need musl 1.2.4"
                step_log.refuse(mapped, "relr", reason, "Segmentation fault")
        if step_log.step:
            for definer in definers:
                if definer not in self.at_start:
                    reason = (
                        "it needs static TLS, which musl gives to no library opened at run time"
                    )
                    error = f"initial-exec TLS resolves to dynamic definition in {definer.path}"
                    step_log.refuse(definer, "static-tls", reason, error)

    def _static_tls_definers(self, mapped: Mapped, lookups: Sequence[Lookup]) -> list[Mapped]:
        own = [mapped] if "static" in mapped.binary.symbols.own_tls_access else []
        return own + [x.provider for x in lookups if x.provider and x.references.access == "static"]

    def _supports_relr(self) -> bool:
        if self.interpreter is None:
            return True
        match = _VERSION.search(self.files.read_head(self.interpreter.path, _MAX_LOADER_SIZE))
        return match is None or tuple(map(int, match.groups())) >= (1, 2, 4)
