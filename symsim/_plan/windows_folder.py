"""Plans a folder of Windows files as one build, with one finding for each cause."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set

import attrs

from symsim._formats.binaries import read_binary
from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.loader import target_of
from symsim._loaders.windows.names import origin_of
from symsim._loaders.windows.target import find_target, native_machine
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._model.linkmap import Dependency
from symsim._model.paths import base_name
from symsim._model.pe import PeBinary
from symsim._model.phrases import count, listing
from symsim._model.steps import AddDllDirectory
from symsim._plan.hosts.windows import Build
from symsim._plan.plan import Plan
from symsim._plan.request import Request
from symsim._plan.scenario import Allowance, Scenario, of_process
from symsim._rules.catalogue import load_faults
from symsim._rules.files.foreign_plug_in import PlugIns
from symsim._rules.files.windows_build import RULES_OF_A_SHIPMENT, Shipment
from symsim._rules.process import missing_library

_Processes = Sequence[tuple[Simulation, PeBinary | None]]


_BACK_END = Allowance("full", rules=[missing_library.RULE.name])
_PLAIN_OPEN = "it loads with plain LoadLibrary, which does not look beside the plug-in"


@attrs.frozen(kw_only=True)
class WindowsFolder:
    """The PE files below ``top``. In a Python environment, the ``packaged`` lie among packages."""

    top: str
    paths: tuple[str, ...]
    packaged: frozenset[str] | None = None

    def plan(self, request: Request) -> Plan:
        """Plan a process for each program and plug-in that no import has dealt with."""
        done = request.covered | request.skipped
        covered = {path for path in self.paths if request.files.real_path(path) in done}
        binaries, errors = self._read(request)
        foreign = self._for_other_machines(request, binaries, covered)
        binaries = [binary for binary in binaries if binary not in foreign]
        loadable = [binary for binary in binaries if binary.is_user_mode]
        build = Build(loadable, request, covered, self.packaged)
        processes = list(build.processes())
        requests = [d for process, _ in processes for d in process.link_map.dependencies]
        has_own_python = any(origin_of(base_name(each.path)) == "python" for each in binaries)
        shipment = Shipment(
            target=target_of(processes[0][0]) if processes else None,
            requests=[each for each in requests if not self._is_own_python(each)],
            in_python=(build.holds_python or bool(self.packaged)) and not has_own_python,
            folder=self.top,
            paths=self.paths,
        )
        dlls = [dll for _, dll in processes if dll and not build.is_imported(dll)]
        # With a host or among Python packages, the folder is only a part of what is installed.
        is_whole = request.host is None and self.packaged is None
        plug_ins = PlugIns(
            folder=self.top,
            dlls=dlls if is_whole else (),
            binaries=binaries,
            in_python=build.holds_python,
        )
        refused = {a.path for each in requests for a in each.attempts if a.outcome == "refused"}
        optional = {dll.path: p for p, dll in processes if dll and build.is_optional(dll, p)}
        drivers = (binary.path for binary in binaries if not binary.is_user_mode)
        skipped = [Skipped(path, "it is a driver or firmware") for path in drivers]
        skipped += [Skipped(b.path, f"it is for {b.machine}", other_platform=True) for b in foreign]
        whole = Scenario(
            ("files",),
            (shipment, plug_ins, *(error for error in errors if error.path not in refused)),
            skipped=skipped,
            guesses=build.assumptions,
            caveats=[
                *_state_optional(list(optional.values())),
                *_state_layout(processes, dlls, binaries),
            ],
        )
        is_prefix = request.files.is_folder(request.files.join(self.top, "conda-meta"))
        shipped = self.top if is_whole and not is_prefix else None
        scenarios = (
            attrs.evolve(each, shipped=shipped, is_packed=request.depth > 0)
            for each in _scenarios_of(processes, build)
        )
        return Plan([*scenarios, whole])

    def _is_own_python(self, request: Dependency) -> bool:
        """A program among Python packages is meant for the Python that they are installed in."""
        is_packaged = request.requester.path in (self.packaged or ())
        return is_packaged and origin_of(request.name.lower()) == "python"

    def _for_other_machines(
        self, request: Request, binaries: Sequence[PeBinary], covered: Set[str]
    ) -> list[PeBinary]:
        """Return what packages bundle for other Pythons, such as setuptools' launchers."""
        machines = {b.machine for b in binaries if b.path in covered}
        unmanaged = [b for b in binaries if not b.is_managed]
        bundled = [b for b in unmanaged if b.path in (self.packaged or ())]
        machines = machines or {b.machine for b in unmanaged if b.path not in (self.packaged or ())}
        native = native_machine(request.system)
        # If no module, and no file outside the packages, shows the Python's machine,
        # it is the one that this Windows can run.
        is_offered = not machines and any(binary.machine == native for binary in bundled)
        if is_offered and not find_target(request.system, native).is_clean:
            machines = {native}
        return [b for b in bundled if machines and b.machine not in machines]

    def _read(self, request: Request) -> tuple[list[PeBinary], list[FileError]]:
        binaries, errors = [], []
        for path in self.paths:
            try:
                binary = read_binary(request.files, path)
            except FileError as error:
                errors.append(error)
            else:
                binaries += [binary] if isinstance(binary, PeBinary) else []
        return binaries, errors


def _scenarios_of(processes: _Processes, build: Build) -> Iterator[Scenario]:
    for process, plug_in in processes:
        allowances = [_BACK_END] if plug_in and build.is_optional(plug_in, process) else []
        yield of_process(process, omitted=RULES_OF_A_SHIPMENT, allowances=allowances)
        # This open fails only if the host has the plug-in's own folder searched.
        if plug_in and (other := build.with_unfit_neighbour(process, plug_in)):
            last = [len(other.recipe.steps)]
            allowances = [
                Allowance("unasked", rules=["shadowed-library"]),
                Allowance("partial", _PLAIN_OPEN, steps=last, effects=["broken"]),
                Allowance("unasked"),
            ]
            yield of_process(other, omitted=RULES_OF_A_SHIPMENT, allowances=allowances)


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
