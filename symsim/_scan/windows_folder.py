"""Checks a folder of Windows files as one build, with one finding for each cause."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.system import files_of
from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.disk import case_twins
from symsim._loaders.windows.loader import target_of
from symsim._model.errors import FileError
from symsim._model.findings import NOTE, Finding, Report, add_hints
from symsim._model.linkmap import base_name
from symsim._model.pe import PeBinary
from symsim._model.phrases import count, listing
from symsim._model.settings import Settings
from symsim._model.steps import AddDllDirectory
from symsim._rules import case_collision, debug_runtime, missing_library, unshipped_library
from symsim._rules.advice.diagnose import explain_faults
from symsim._rules.foreign_plug_in import report_foreign_plug_ins
from symsim._rules.rule import Fault
from symsim._rules.unreadable_file import unreadable
from symsim._scan.jobs import Job, Request
from symsim._scan.windows_plugins import Build

_EXTENSIONS = (".dll", ".exe", ".pyd", ".ocx", ".drv", ".node")
# These are judged once for the whole folder, and not in each process.
_RULES_OF_THE_FOLDER = (case_collision.RULE, debug_runtime.RULE, unshipped_library.RULE)

_Processes = Sequence[tuple[Simulation, PeBinary | None]]


def plan_windows_folder(folder: str, pe_paths: Sequence[str], request: Request) -> list[Job]:
    """Return the jobs for the files below a folder that are, or are named like, PE files."""
    paths = tuple(pe_paths)
    return [WindowsFolderJob(path=folder, settings=request.settings, paths=paths, request=request)]


@attrs.frozen(kw_only=True)
class WindowsFolderJob(Job):
    """It is one job, because what the programs load decides which DLLs are plug-ins."""

    paths: tuple[str, ...]
    request: Request

    def run(self) -> Report:
        binaries, errors = self._read()
        build = self._build(binaries)
        processes = list(build.processes())
        findings = [*self._judge_each(processes, build), *self._judge_whole(processes, build)]
        refused = {f.paths[0] for f in findings if f.rule == "unloadable-library"}
        findings += [unreadable(e.path, e.cause) for e in errors if e.path not in refused]
        plug_ins = [dll for _, dll in processes if dll and not build.is_imported(dll)]
        if not self.request.host:
            findings += report_foreign_plug_ins(
                self.path, plug_ins, binaries, in_python=build.holds_python
            )
        assumptions = [
            *_state_optional(findings),
            *_state_layout(processes, plug_ins, binaries),
            *(line for process, _ in processes for line in process.link_map.assumptions),
        ]
        return self.settings.report(findings, assumptions)

    def simulations(self) -> Sequence[Simulation]:
        return [process for process, _ in self._build(self._read()[0]).processes()]

    def _build(self, binaries: Sequence[PeBinary]) -> Build:
        return Build([binary for binary in binaries if binary.is_user_mode], self.request)

    def _read(self) -> tuple[list[PeBinary], list[FileError]]:
        binaries, errors = [], []
        for path in self.paths:
            try:
                binary = read_binary(files_of(self.request.system), path)
            except FileError as error:
                # Any file may happen to start with the two letters MZ.
                if path.lower().endswith(_EXTENSIONS):
                    errors.append(error)
            else:
                binaries += [binary] if isinstance(binary, PeBinary) else []
        return binaries, errors

    def _judge_each(self, processes: _Processes, build: Build) -> list[Finding]:
        apart = tuple(rule.name for rule in _RULES_OF_THE_FOLDER)
        settings = attrs.evolve(self.settings, ignore=self.settings.ignore + apart)
        by_cause: dict[object, list[Finding]] = {}
        for process, plug_in in processes:
            if build.is_optional(plug_in):
                faults = _judge_optional(process, settings)
            else:
                faults = explain_faults(process, settings)
            if plug_in and (other := build.with_unfit_neighbour(process, plug_in)):
                faults += _judge_possible(other, settings)
            for fault in faults:
                by_cause.setdefault(_cause_of(fault), []).append(fault.finding)
        return [_join(findings) for findings in by_cause.values()]

    def _judge_whole(self, processes: _Processes, build: Build) -> Iterator[Finding]:
        yield from map(case_collision.report_collision, case_twins(self.paths))
        if not processes:
            return
        target = target_of(processes[0][0])
        requests = [d for process, _ in processes for d in process.link_map.dependencies]
        if finding := debug_runtime.report_debug_runtime(target, requests):
            yield finding
        unshipped = unshipped_library.report_unshipped(
            target, requests, in_python=build.holds_python, folder=self.path
        )
        yield from (finding for finding, _ in unshipped)


def _judge_optional(process: Simulation, settings: Settings) -> list[Fault]:
    """Judge a plug-in for which a DLL that is absent is only worth a note."""
    rule = missing_library.RULE
    others = explain_faults(process, attrs.evolve(settings, ignore=(*settings.ignore, rule.name)))
    return others + [
        attrs.evolve(fault, finding=attrs.evolve(fault.finding, severity="note"))
        for fault in rule.faults(process, settings)
    ]


def _judge_possible(process: Simulation, settings: Settings) -> Iterator[Fault]:
    """Judge an open that fails only if the host has the plug-in's own folder searched."""
    note = f"{NOTE}it loads with plain LoadLibrary, which does not look beside the plug-in"
    for fault in explain_faults(process, settings):
        is_new = fault.step == len(process.recipe.steps) and fault.alternative is None
        if is_new and fault.finding.severity == "error":
            finding = add_hints(attrs.evolve(fault.finding, severity="warning"), [note])
            yield attrs.evolve(fault, finding=finding)


def _cause_of(fault: Fault) -> object:
    """Return a key that is equal for one missing or bad DLL, however many processes want it."""
    finding, request = fault.finding, fault.dependency
    if finding.rule == "missing-library" and request is not None:
        return (finding.rule, finding.severity, request.name.lower(), request.kind == "delay")
    if finding.rule == "unloadable-library":
        return (finding.rule, finding.message, finding.paths[0])
    return (finding.rule, finding.message, finding.paths, finding.symbols)


def _join(findings: Sequence[Finding]) -> Finding:
    first = findings[0]
    paths = tuple(dict.fromkeys(path for finding in findings for path in finding.paths))
    others = dict.fromkeys(map(base_name, paths[len(first.paths) :]))
    joined = attrs.evolve(first, paths=paths)
    return add_hints(joined, [f"{NOTE}it is also needed by {listing(others)}"]) if others else first


def _state_optional(findings: Sequence[Finding]) -> Iterator[str]:
    excused = (f for f in findings if f.rule == missing_library.RULE.name and f.severity == "note")
    if users := dict.fromkeys(base_name(path) for finding in excused for path in finding.paths):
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
