"""The part of a loader's state that is the same for glibc and musl."""

from __future__ import annotations

import abc
import copy
import stat
from collections.abc import Sequence
from typing import Self

from symsim._fs.system import System, files_of
from symsim._loaders.elf.step_log import ElfGroup, Found, Mapped, StepLog
from symsim._loaders.elf.table import Table
from symsim._loaders.simulation import BARE_PROGRAM, Loader
from symsim._model.elf import ElfBinary
from symsim._model.errors import SymsimError
from symsim._model.linkmap import LinkMap, Module
from symsim._model.paths import folder_of, is_windows_path, join
from symsim._model.steps import Open, Step


class ElfLoader(Loader):
    """A step works on a copy, so that the state which an earlier process holds never changes.

    ``interpreter`` is the loader's own file. It is in memory from the start, but takes its place
    in the load order only when something needs it.
    """

    def __init__(self, system: System, program: ElfBinary, interpreter: Found | None) -> None:
        self.system = system
        self.files = files_of(system)
        bare = program.path == BARE_PROGRAM
        origin = system.cwd if bare else folder_of(self.files.real_path(program.path))
        self.program = Mapped(
            path=program.path,
            binary=program,
            origin=origin,
            offered=self._offered_by(program),
            assumed=bare,
        )
        self.secure = self._is_set_id() if system.secure is None else system.secure
        self._interpreter_search = interpreter
        self.interpreter: Mapped | None = None
        if interpreter and interpreter.binary:
            self.interpreter = self.map_file(interpreter.binary, self.program)
        self.objects = [self.program]
        self.present = Table({self.program: None})
        self.at_start: frozenset[Mapped] = frozenset()
        self.global_scope: list[Mapped] = []
        self.by_name = Table[str, Mapped]()
        self.by_identity = Table[tuple[int, int], Mapped]()
        self.needs = Table[Mapped, tuple[Mapped, ...]]()
        self.trees = Table[Mapped, tuple[Sequence[Mapped], ...]]()
        self.waiting: list[ElfGroup] = []  # lazy references that nothing has provided so far
        self._by_index: list[Mapped] = []
        self._failed_states: dict[int, ElfLoader] = {}

    @abc.abstractmethod
    def _start(self, step_log: StepLog) -> None:
        """Load and bind the program and all that it needs."""

    @abc.abstractmethod
    def _open(self, call: Open, step_log: StepLog) -> None:
        """Carry out a dlopen."""

    @abc.abstractmethod
    def _offered_by(self, binary: ElfBinary) -> frozenset[str]:
        """Return every name that a file might supply to a lookup."""

    @abc.abstractmethod
    def _scope_of(self, mapped: Mapped) -> Sequence[Mapped]:
        """Return the objects that an object's references are looked up in."""

    def start(self) -> LinkMap:
        """Start the program. This is the only call that changes the state."""
        step_log = StepLog(self.files, 0, LinkMap())
        name = self.program.binary.interpreter
        if name is not None and self._interpreter_search is not None:
            step_log.request(
                self.program, name, "interpreter", self.interpreter, self._interpreter_search
            )
        if self.secure and self.system.secure is None and self._secure_mode_matters():
            step_log.assumptions.append(
                f"{self.program.path} is set-id or has capabilities: an ordinary user starts it, "
                "so the loader is in secure mode"
            )
        self._start(step_log)
        self.at_start = frozenset(self.objects)
        return self._close(step_log, self.objects)

    def apply(self, step: Step, number: int, so_far: LinkMap) -> tuple[Loader, LinkMap]:
        if not isinstance(step, Open) or step.flags:
            raise SymsimError(
                f"{self.program.path}: DLL folders and LoadLibrary flags are for Windows programs"
            )
        after = self._fork()
        step_log = StepLog(self.files, number, so_far)
        after._open(step, step_log)
        new = after.objects[len(self.objects) :]
        link_map = after._close(step_log, new)
        if not step_log.failed:
            return after, link_map
        unloaded = self._fork()  # a failed dlopen takes back what it did
        unloaded._by_index += new
        unloaded._failed_states[number] = after
        return unloaded, link_map

    def _close(self, step_log: StepLog, new: Sequence[Mapped]) -> LinkMap:
        self._by_index += new
        link_map = step_log.close(new)
        self.waiting = [group for group in self.waiting if group not in link_map.withdrawn]
        self.waiting += [
            g for g in link_map.groups if g.lazy and not g.provider and isinstance(g, ElfGroup)
        ]
        return link_map

    def scope(self, importer: Module) -> Sequence[Module]:
        state = self._failed_states.get(importer.step, self)
        return [mapped.module for mapped in state._scope_of(self.mapped(importer))]

    def mapped(self, module: Module) -> Mapped:
        return self._by_index[module.index]

    def admit(self, mapped: Mapped) -> None:
        """Give an object its place in the load order, unless it has one."""
        if mapped not in self.present:
            self.present[mapped] = None
            self.objects.append(mapped)

    def caller_of(self, call: Open) -> Mapped:
        callers = (m for m in self.objects if m.path == call.caller) if call.caller else iter(())
        return next(callers, self.program)

    def map_file(self, binary: ElfBinary, parent: Mapped, *, inherit: bool = True) -> Mapped:
        """Make an object. A library's $ORIGIN is its folder as found, links unresolved."""
        return Mapped(
            path=binary.path,
            binary=binary,
            origin=folder_of(binary.path),
            offered=self._offered_by(binary),
            parent=parent,
            inherits_from=parent if inherit else None,
        )

    def identity(self, path: str) -> tuple[int, int]:
        return self.files.stamp(path)[:2]

    def _fork(self) -> Self:
        fork = copy.copy(self)
        for name, value in vars(self).items():
            if type(value) in (list, dict, set, Table):
                setattr(fork, name, value.copy())
        if self.interpreter is not None and self.interpreter not in self.present:
            fork._replace_interpreter(self.interpreter)
        return fork

    def _replace_interpreter(self, old: Mapped) -> None:
        """Give this state an interpreter object of its own, as none has been given a place yet."""
        new = self.interpreter = self.map_file(old.binary, self.program)
        self.by_name = Table({k: new if v is old else v for k, v in self.by_name.items()})
        self.by_identity = Table({k: new if v is old else v for k, v in self.by_identity.items()})

    def _is_set_id(self) -> bool:
        if self.program.assumed:
            return False
        mode = self.files.stat(self.program.path).st_mode
        set_gid = stat.S_ISGID | stat.S_IXGRP
        is_set_id = bool(mode & stat.S_ISUID) or mode & set_gid == set_gid
        return is_set_id or self.files.has_capabilities(self.program.path)

    def _secure_mode_matters(self) -> bool:
        binary = self.program.binary
        texts = (binary.rpath or "", binary.runpath or "", *binary.needed)
        variables = ("LD_LIBRARY_PATH", "LD_PRELOAD")
        return any("$" in text for text in texts) or any(map(self.system.env.get, variables))


def is_path(name: str, cwd: str) -> bool:
    """Tell whether a library is named by its path, and so is not searched for."""
    return "/" in name or (is_windows_path(cwd) and is_windows_path(name))


def absolute(path: str, cwd: str) -> str:
    """Return a path as the kernel would take it. ``..`` stays: it follows the links before it."""
    while path.startswith("./"):
        path = path[2:].lstrip("/")
    return join(cwd, path)
