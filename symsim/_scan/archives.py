"""Checks archives and packages in place, as the folders that they unpack or install to.

conda packages that are given together share one prefix, and Debian packages lie over the machine.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import attrs

from symsim._formats.archives import Package, open_package
from symsim._fs.installed import Installation
from symsim._fs.staged import PACKAGES
from symsim._fs.system import files_of, vary
from symsim._fs.wheel import WheelFiles
from symsim._model.errors import FileError
from symsim._model.findings import Skipped, make_report
from symsim._model.paths import below, folder_of, join, normalize
from symsim._scan.dependencies import stand_in_for_dependencies
from symsim._scan.folders import Folder, plan_folders
from symsim._scan.inventory import Inventory, take_inventory
from symsim._scan.jobs import Job, Outcome, Plan, Request
from symsim._scan.plan import plan_check
from symsim._scan.python.member_names import name_members
from symsim._scan.run import run_here, run_plan

_MAY_BE_PACKAGE = re.compile(r"(?i)\.(?:deb|conda|tar\.bz2)$")


@attrs.frozen(kw_only=True)
class ArchivesJob(Job):
    """One archive, or several packages that may depend on each other."""

    paths: tuple[str, ...]
    request: Request

    def run(self) -> Outcome:
        plan, packages = Plan(), []
        with self.mounting(files_of(self.request.system)) as files:
            for path in self.paths:
                try:
                    packages.append(open_package(files, path))
                except FileError as error:
                    if len(self.paths) == 1:
                        raise
                    plan.errors.append(error)
            outcomes = [self._check(group, files) for group in _installable_sets(packages)]
        return Outcome(report=run_plan(plan, self.request, run_here, done=outcomes))

    def _check(self, packages: Sequence[Package], opened: WheelFiles) -> Outcome:
        kind = packages[0].kind
        top = normalize(packages[0].archive.path) if kind == "plain" else PACKAGES
        with self.mounting(opened) as files:
            for package in packages:
                files.mount_archive(package.archive, top)
            found = take_inventory(files, top)
            if found.is_empty:
                skipped = (Skipped(p.archive.path, "it holds no native code") for p in packages)
                return Outcome(report=make_report(skipped=skipped))
            seen = Installation(files, top) if kind == "deb" else files
            system = vary(self.request.system, files=seen)
            system, assumptions = stand_in_for_dependencies(system, files, packages, found)
            request = attrs.evolve(self.request, system=system, depth=self.request.depth + 1)
            plan = _plan(request, top, found, files) if kind == "conda" else None
            plan = plan or plan_check([top], request)
            plan.assumptions += assumptions
            report = run_plan(plan, request, run_here)
            checked = tuple(path for path in report.checked if below(path, top))
            outcome = Outcome(report=attrs.evolve(report, checked=checked))
            return name_members(outcome, files, PACKAGES)


def _plan(request: Request, top: str, found: Inventory, files: WheelFiles) -> Plan | None:
    """Plan conda packages for Windows as one prefix, whose folders of DLLs serve all its files."""
    if found.elf or not found.pe:
        return None
    files.add_file(join(top, "conda-meta", "history"), b"")
    plan = Plan()
    plan_folders([Folder(top, found)], request, plan)
    return plan


def _installable_sets(packages: Sequence[Package]) -> list[list[Package]]:
    sets: list[list[Package]] = []
    for package in packages:
        if fitting := next((s for s in sets if all(_agree(package, p) for p in s)), None):
            fitting.append(package)
        else:
            sets.append([package])
    return sets


def _agree(one: Package, other: Package) -> bool:
    platforms = {one.platform, other.platform} - {""}
    return one.kind == other.kind != "plain" and one.name != other.name and len(platforms) < 2


def plan_archives(named: Mapping[str, bool], request: Request, plan: Plan) -> None:
    """Add the jobs. ``named`` tells for each path whether the user gave it, or a folder held it."""
    packages = [path for path in named if _MAY_BE_PACKAGE.search(path)]
    groups = [packages, *([path] for path in named if path not in packages)]
    plan.jobs += [
        ArchivesJob(
            path=group[0],
            settings=request.settings,
            group="" if named[group[0]] else folder_of(group[0]),
            paths=tuple(group),
            request=request,
        )
        for group in groups
        if group
    ]
