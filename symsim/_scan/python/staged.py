"""The jobs for packages that have no interpreter of their own: wheels, and loose folders."""

from __future__ import annotations

import abc
from collections.abc import Iterator, Mapping, Sequence

import attrs

from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._formats.binaries import read_binary
from symsim._fs.staged import WHEELS
from symsim._fs.system import files_of, vary
from symsim._fs.wheel import WheelFiles
from symsim._loaders.windows.loader import target_of
from symsim._model.errors import FileError
from symsim._model.findings import Skipped, fault_of
from symsim._model.paths import below, folder_of, join, relative_path
from symsim._packages.owners import site_folders
from symsim._python.discovery import active_pythons, find_python
from symsim._python.interpreter import Interpreter
from symsim._python.packages import Package, native_files
from symsim._python.wheels.staging import Stage, alone_with, install_wheels, stage_packages
from symsim._python.wheels.tags import Tags, group_wheels, read_tags
from symsim._rules.files.windows_build import Shipment
from symsim._rules.python.wrong_python import UnfitWheel
from symsim._scan.folders import Folder, plan_folders
from symsim._scan.inventory import take_inventory
from symsim._scan.jobs import Job, Outcome, Plan, Request
from symsim._scan.python.member_names import name_members
from symsim._scan.python.package import PackageJob
from symsim._scan.python.site import plan_packages, plan_site
from symsim._scan.python.tagged import with_tags_judged
from symsim._scan.run import run_here, run_plan

_Staged = tuple[Stage, list[Job]]


@attrs.frozen(kw_only=True)
class StagedJob(Job, abc.ABC):
    """Packages that are judged in an environment made for them, which lasts as long as the job."""

    request: Request

    @abc.abstractmethod
    def _plan(self, files: WheelFiles) -> _Staged | Subject:
        """Return the environment and its jobs; or what to judge if nothing can be simulated."""

    def run(self) -> Outcome:
        with self.mounting(files_of(self.request.system)) as files:
            return name_members(self._run_in(files), files)

    def _run_in(self, files: WheelFiles) -> Outcome:
        return self.judge(self._subjects_of(self._plan(files)))

    def _subjects_of(self, plan: _Staged | Subject) -> list[Subject]:
        if isinstance(plan, Subject):
            return [plan]
        stage, jobs = plan
        examined = [job.examine() for job in jobs if isinstance(job, PackageJob)]
        requests = [request for each in examined for request in each.requests]
        is_windows = examined and stage.environment.python.is_windows
        target = target_of(examined[0].imports.simulation) if is_windows else None
        # What a clean Windows lacks is said once, for all the packages.
        whole = Subject(["files"], Shipment(target=target, requests=requests, in_python=True))
        return [
            whole.assuming(stage.assumptions({request.name for request in requests})),
            *(each.subject(omitted=["unshipped-library"]) for each in examined),
            *(s for job in jobs if not isinstance(job, PackageJob) for s in job.subjects()),
        ]


@attrs.frozen(kw_only=True)
class LooseJob(StagedJob):
    """Native files below ``path``, a folder that is on no Python's path."""

    paths: tuple[str, ...]
    named: bool = False

    def _plan(self, files: WheelFiles) -> _Staged | Subject:
        around = self.paths
        if self.named:
            for path in self.paths:
                read_binary(files, path)
            around += tuple(_libraries_near(files, self.path, self.paths))
        stage = stage_packages(self.request.system, files, self.path, around, (), None)
        if stage is None:
            return Subject([])
        if self.named:
            jobs = plan_packages(stage.environment, self.paths, self.request, named=True)
        else:
            jobs = plan_site(stage.environment, self.paths, self.request, self.path)
        return stage, jobs


def _libraries_near(files: WheelFiles, root: str, paths: Sequence[str]) -> Iterator[str]:
    """Yield the other native files of the packages that some files lie in."""
    tops = {relative_path(path, root).partition("/")[0] for path in paths}
    for folder in (join(root, top + ending) for top in sorted(tops) for ending in ("", ".libs")):
        yield from (path for path in native_files(files, folder) if path not in paths)


@attrs.frozen(kw_only=True)
class WheelsJob(StagedJob):
    """Wheels that are installed together."""

    wheels: tuple[Tags, ...]

    def _plan(self, files: WheelFiles) -> _Staged | Subject:
        request = self.request
        site = install_wheels(files, self.wheels)
        chosen = find_python(request.system, request.python) if request.python else None
        if chosen and (unfit := [w for w in self.wheels if not _fits(w, chosen)]):
            return Subject(["python"], *(UnfitWheel(wheel.path, chosen) for wheel in unfit))
        paths = native_files(files, WHEELS)
        stage = stage_packages(request.system, files, site, paths, self.wheels, chosen)
        if stage is None:
            return self._plan_sources(files, site, chosen)
        inside = [path for path in paths if below(path, site)]
        jobs = plan_site(stage.environment, inside, request, self.path)
        return stage, jobs

    def _plan_sources(
        self, files: WheelFiles, site: str, chosen: Interpreter | None
    ) -> _Staged | Subject:
        """Follow the imports of platform wheels with no library: theirs may have been left out."""
        system = vary(self.request.system, files=files)
        is_pure = all(wheel.platform is None for wheel in self.wheels)
        python = None if is_pure else chosen or next(active_pythons(system), None)
        if python is None or not all(_fits(wheel, python) for wheel in self.wheels):
            return Subject([])
        environment = alone_with(system, python, site)
        homes = {name: join(site, name) for name in files.list_folder(site) if name.isidentifier()}
        return Stage(environment=environment, of_platform=(), expected=(), absent=()), [
            PackageJob(
                path=home,
                settings=self.settings,
                environment=environment,
                root=site,
                package=Package(name=name, home=home, paths=()),
            )
            for name, home in homes.items()
        ]

    def _run_in(self, files: WheelFiles) -> Outcome:
        """Judge the imports, and then the programs and libraries that they leave out."""
        staged = self._plan(files)
        subjects = self._subjects_of(staged)
        imported = self.judge(subjects)
        if any(fault_of(finding).kind == "wheel" for finding in imported.report.findings):
            return imported  # they cannot be installed for the chosen Python
        system = vary(self.request.system, files=files)
        system = system if isinstance(staged, Subject) else staged[0].environment.system
        stage = None if isinstance(staged, Subject) else staged[0]
        # Where the platform is a stub, only the stub of its Python can open a library.
        python = stage.environment.python if stage and stage.of_platform else None
        host = python.program if python and not python.is_windows else None
        request, plan = attrs.evolve(self.request, system=system, host=host), Plan()
        found = take_inventory(files, WHEELS)
        platform = next(filter(None, (wheel.platform for wheel in self.wheels)), None)
        folder = Folder(WHEELS, found, sites=tuple(site_folders(files, WHEELS)))
        if platform is not None:
            folder = attrs.evolve(folder, only_format="pe" if platform.startswith("win") else "elf")
        plan_folders([folder], request, plan)
        report = run_plan(plan, request, run_here, done=[imported])
        processes = (each.simulation for each in subjects if isinstance(each, ProcessSubject))
        eager = {module.real_path for each in processes for module in each.link_map.modules}
        report = with_tags_judged(
            report,
            files,
            self.wheels,
            found=found,
            stage=stage,
            imported=eager,
            settings=self.settings,
        )
        holders = {(files.origin(path) or "").rpartition(".whl")[0] + ".whl" for path in plan.files}
        empty = (wheel.path for wheel in self.wheels if wheel.path not in holders)
        skipped = (*report.skipped, *(Skipped(path, "it holds no native code") for path in empty))
        checked = tuple(path for path in report.checked if path.startswith(WHEELS))
        return Outcome(report=attrs.evolve(report, checked=checked, skipped=skipped))


def _fits(wheel: Tags, python: Interpreter) -> bool:
    if not wheel.suits_abi(python):
        return False
    if wheel.platform is None or python.is_windows:
        return wheel.platform is None or python.tag.endswith(wheel.platform)
    is_new_enough = python.version >= (wheel.oldest or (3, 0))
    return is_new_enough and wheel.platform.endswith(" " + python.machine_name)


def plan_wheels(named: Mapping[str, bool], request: Request, plan: Plan) -> None:
    """Add a job for each set of wheels that could be installed together.

    ``named`` tells for each path whether the user gave it, or it was found in a folder.
    """
    wheels = []
    for path, is_named in named.items():
        try:
            wheel = read_tags(path)
        except FileError as error:
            if is_named:
                raise
            plan.skipped.append(Skipped(path, error.cause))
            continue
        if wheel.is_supported:
            wheels.append(wheel)
        else:
            reason = "it is not a wheel for CPython 3.8 or later on Linux or Windows"
            plan.skipped.append(Skipped(path, reason, other_platform=True))
    plan.jobs += [
        WheelsJob(
            path=group[0].path,
            settings=request.settings,
            group="" if named[group[0].path] else folder_of(group[0].path),
            request=request,
            wheels=tuple(group),
        )
        for group in group_wheels(wheels)
    ]
