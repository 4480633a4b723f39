"""Checks a folder of Windows files as one build, with one finding for each cause."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set

import attrs

from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._formats.binaries import read_binary
from symsim._fs.system import files_of
from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.loader import target_of
from symsim._loaders.windows.names import origin_of
from symsim._loaders.windows.target import find_target, native_machine
from symsim._model.advice import Hint
from symsim._model.errors import FileError
from symsim._model.faults import Fault
from symsim._model.findings import Skipped
from symsim._model.linkmap import Dependency
from symsim._model.paths import base_name
from symsim._model.pe import PeBinary
from symsim._model.phrases import count, listing
from symsim._model.steps import AddDllDirectory
from symsim._rules.catalogue import load_faults
from symsim._rules.files.foreign_plug_in import PlugIns
from symsim._rules.files.windows_build import RULES_OF_A_SHIPMENT, Shipment
from symsim._rules.rule import ProcessFault
from symsim._scan.jobs import Job, Request
from symsim._scan.windows_plugins import Build, with_path

_Processes = Sequence[tuple[Simulation, PeBinary | None]]


@attrs.frozen(kw_only=True)
class WindowsFolderJob(Job):
    """It is one job, because what the programs load decides which DLLs are plug-ins.

    The ``packaged`` files lie among Python packages, and imports have dealt with the ``covered``.
    """

    paths: tuple[str, ...]
    request: Request
    packaged: frozenset[str] = frozenset()
    covered: frozenset[str] = frozenset()

    def without(self, covered: Set[str]) -> Job | None:
        real_path = files_of(self.request.system).real_path
        done = frozenset(path for path in self.paths if real_path(path) in covered)
        return attrs.evolve(self, covered=done) if len(done) < len(self.paths) else None

    def subjects(self) -> Sequence[Subject]:
        binaries, errors = self._read()
        foreign = self._for_other_machines(binaries)
        binaries = [binary for binary in binaries if binary not in foreign]
        build = self._build(binaries)
        processes = list(build.processes())
        requests = [d for process, _ in processes for d in process.link_map.dependencies]
        shipment = Shipment(
            target=target_of(processes[0][0]) if processes else None,
            requests=[request for request in requests if not self._is_own_python(request)],
            in_python=build.holds_python or bool(self.packaged),
            folder=self.path,
            paths=self.paths,
        )
        dlls = [dll for _, dll in processes if dll and not build.is_imported(dll)]
        plug_ins = PlugIns(
            folder=self.path,
            dlls=() if self.request.host or self.turn else dlls,
            binaries=binaries,
            in_python=build.holds_python,
        )
        refused = {
            a.path for request in requests for a in request.attempts if a.outcome == "refused"
        }
        whole = Subject(
            ["files"], shipment, plug_ins, *(e for e in errors if e.path not in refused)
        )
        optional = {dll.path: p for p, dll in processes if dll and build.is_optional(dll, p)}
        whole.assuming(_state_optional(list(optional.values())))
        whole.assuming(build.assumptions)
        drivers = (binary.path for binary in binaries if not binary.is_user_mode)
        whole.skipped += [Skipped(path, "it is a driver or firmware") for path in drivers]
        whole.skipped += [Skipped(b.path, f"it is for {b.machine}", True) for b in foreign]
        whole.assuming(_state_layout(processes, dlls, binaries))
        return [*_subjects_of(processes, build), whole]

    def _is_own_python(self, request: Dependency) -> bool:
        """A program among Python packages is meant for the Python that they are installed in."""
        return (
            request.requester.path in self.packaged and origin_of(request.name.lower()) == "python"
        )

    def _for_other_machines(self, binaries: Sequence[PeBinary]) -> list[PeBinary]:
        """Return what packages bundle for other Pythons, such as setuptools' launchers."""
        machines = {b.machine for b in binaries if b.path in self.covered}
        bundled = [b for b in binaries if b.path in self.packaged and not b.is_managed]
        native, offered = native_machine(self.request.system), {b.machine for b in bundled}
        if (
            not machines
            and native in offered
            and not find_target(self.request.system, native).is_clean
        ):
            machines = {
                native
            }  # no module shows the Python's, and this Windows cannot run them all
        return [b for b in bundled if machines and b.machine not in machines]

    def _build(self, binaries: Sequence[PeBinary]) -> Build:
        loadable = [binary for binary in binaries if binary.is_user_mode]
        return Build(
            loadable, self._activated(), self.covered, self.packaged if self.turn else None
        )

    def _activated(self) -> Request:
        """A conda prefix is used with its folders of DLLs on PATH."""
        files = files_of(self.request.system)
        if not files.is_folder(files.join(self.path, "conda-meta")):
            return self.request
        inner = ("", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin")
        return with_path(self.request, [files.join(self.path, folder) for folder in inner])

    def _read(self) -> tuple[list[PeBinary], list[FileError]]:
        binaries, errors = [], []
        for path in self.paths:
            try:
                binary = read_binary(files_of(self.request.system), path)
            except FileError as error:
                errors.append(error)
            else:
                binaries += [binary] if isinstance(binary, PeBinary) else []
        return binaries, errors


def _subjects_of(processes: _Processes, build: Build) -> Iterator[Subject]:
    for process, plug_in in processes:
        kind = _BackEnd if plug_in and build.is_optional(plug_in, process) else ProcessSubject
        yield kind(process, omitted=RULES_OF_A_SHIPMENT)
        if plug_in and (other := build.with_unfit_neighbour(process, plug_in)):
            yield _PossibleOpen(other, omitted=RULES_OF_A_SHIPMENT)


class _BackEnd(ProcessSubject):
    """A plug-in that its host does without if a DLL that it needs is absent."""

    def weigh(self, fault: Fault) -> Fault:
        return attrs.evolve(fault, tolerance="full") if fault.rule == "missing-library" else fault


class _PossibleOpen(ProcessSubject):
    """An open that fails only if the host has the plug-in's own folder searched."""

    def weigh(self, fault: Fault) -> Fault:
        note = Hint.note("it loads with plain LoadLibrary, which does not look beside the plug-in")
        return attrs.evolve(fault, tolerance="partial").with_hints([note])

    def trace(self, faults: Sequence[Fault]) -> Sequence[Fault]:
        last = len(self.simulation.recipe.steps)
        new = (f for f in faults if isinstance(f, ProcessFault) and f.step == last)
        return [f for f in new if f.effect == "broken" and f.rule != "shadowed-library"]


def _state_optional(processes: Sequence[Simulation]) -> Iterator[str]:
    missing = (
        f for process in processes for f in load_faults(process) if f.rule == "missing-library"
    )
    if users := dict.fromkeys(base_name(path) for fault in missing for path in fault.paths):
        yield (
            f"{count(len(users), 'DLL')} that no extension module imports cannot load for want of "
            f"other DLLs; that is taken to be intended (see --notes): {listing(users)}"
        )


def _state_layout(
    processes: _Processes, plug_ins: Sequence[PeBinary], binaries: Sequence[PeBinary]
) -> Iterator[str]:
    if names := [base_name(dll.path) for dll in plug_ins]:
        yield (
            "what nothing here imports is taken to be a plug-in, opened by its full path: "
            + listing(names)
        )
    steps = (step for process, _ in processes for step in process.recipe.steps)
    if added := dict.fromkeys(step.folder for step in steps if isinstance(step, AddDllDirectory)):
        yield f"whoever opens the plug-ins is taken to add {listing(added)} to the DLL search"
    if drivers := [base_name(binary.path) for binary in binaries if not binary.is_user_mode]:
        kinds = count(len(drivers), "driver or firmware file")
        yield f"{kinds} that no process loads went unchecked: {listing(drivers)}"
