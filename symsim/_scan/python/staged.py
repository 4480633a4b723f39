"""The jobs for packages that have no interpreter of their own: wheels, and loose folders."""

from __future__ import annotations

import abc
import functools
from collections.abc import Iterator, Sequence

import attrs

from symsim._diagnose.driver import diagnose
from symsim._diagnose.subject import Subject
from symsim._formats.binaries import read_binary
from symsim._fs.system import files_of
from symsim._fs.wheel import WheelFiles
from symsim._loaders.windows.loader import target_of
from symsim._model.errors import FileError
from symsim._model.findings import Report
from symsim._model.paths import base_name, below, join, relative_path
from symsim._model.phrases import listing
from symsim._python.discovery import find_python
from symsim._python.interpreter import Interpreter
from symsim._python.packages import is_extension, native_files
from symsim._python.wheels.staging import PREFIX, Stage, install_wheels, stage_packages
from symsim._python.wheels.tags import Tags, group_wheels, read_tags
from symsim._rules.files.windows_build import Shipment
from symsim._rules.python.wrong_python import UnfitWheel
from symsim._scan.jobs import Job, Request
from symsim._scan.python.member_names import name_members
from symsim._scan.python.package import PackageJob
from symsim._scan.python.site import plan_packages, plan_site

_Staged = tuple[Stage, list[Job]]


@attrs.frozen(kw_only=True)
class StagedJob(Job, abc.ABC):
    """Packages that are judged in an environment made for them, which lasts as long as the job."""

    request: Request

    @abc.abstractmethod
    def _plan(self, files: WheelFiles) -> _Staged | Subject:
        """Return the environment and its jobs; or what to judge if nothing can be simulated."""

    def run(self) -> Report:
        with WheelFiles(files_of(self.request.system)) as files:
            return name_members(diagnose(self._subjects_in(files), self.settings), files)

    def subjects(self) -> Sequence[Subject]:
        # The files clean up after themselves once the subjects are dropped.
        return self._subjects_in(WheelFiles(files_of(self.request.system)))

    def _subjects_in(self, files: WheelFiles) -> list[Subject]:
        plan = self._plan(files)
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


def _unreadable(files: WheelFiles, paths: Sequence[str]) -> Subject:
    errors = []
    for path in filter(functools.partial(is_extension, files), paths):
        try:
            read_binary(files, path)
        except FileError as error:
            errors.append(error)
    return Subject(["files"], *errors)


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
            return _unreadable(files, self.paths)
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
        paths = native_files(files, PREFIX)
        stage = stage_packages(request.system, files, site, paths, self.wheels, chosen)
        if stage is None:
            names = listing(base_name(wheel.path) for wheel in self.wheels)
            nothing = [f"there is no ELF or PE library to check in {names}"]
            return _unreadable(files, paths).assuming(nothing)
        inside = [path for path in paths if below(path, site)]
        jobs = plan_site(stage.environment, inside, request, self.path)
        return stage, jobs


def _fits(wheel: Tags, python: Interpreter) -> bool:
    if wheel.python not in (None, python.label.removeprefix("Python ")):
        return False
    if wheel.platform is None or python.is_windows:
        return wheel.platform is None or python.tag.endswith(wheel.platform)
    is_new_enough = python.version >= (wheel.oldest or (3, 0))
    return is_new_enough and wheel.platform.endswith(" " + python.machine_name)


def plan_wheels(paths: Sequence[str], request: Request, assumptions: list[str]) -> list[Job]:
    """Return a job for each set of wheels that could be installed together."""
    wheels = list(map(read_tags, paths))
    others = [wheel.path for wheel in wheels if not wheel.is_supported]
    if others and len(others) == len(wheels):
        raise FileError(others[0], "is not a wheel for CPython 3.8 or later on Linux or Windows")
    if others:
        names = listing(map(base_name, others))
        assumptions.append(f"wheels for other systems or Pythons went unchecked: {names}")
    return [
        WheelsJob(
            path=group[0].path, settings=request.settings, request=request, wheels=tuple(group)
        )
        for group in group_wheels([wheel for wheel in wheels if wheel.is_supported])
    ]
