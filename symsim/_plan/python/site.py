"""Plans the check of the native files that lie below one folder of ``sys.path``."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence

import attrs

from symsim._fs.files import FileSystem
from symsim._fs.system import System
from symsim._loaders.recipes import locate_opens
from symsim._model.paths import base_name, below
from symsim._packages.distributions import distributions_in
from symsim._plan.plan import Plan, Task
from symsim._plan.python.package import PackageFiles
from symsim._plan.request import Request
from symsim._plan.scenario import Scenario
from symsim._python.finder import EXTENSION_NAME
from symsim._python.interpreter import Interpreter
from symsim._python.lost_files import lost_native_files
from symsim._python.packages import Package, import_root, native_files, sort_into_packages
from symsim._python.script import Environment
from symsim._python.search_path import SITE, USER_SITE, find_search_path
from symsim._rules.python.conflicts import Installed


def installed_environment(
    system: System, python: Interpreter, site: str | None = None
) -> Environment:
    """Return an interpreter's environment, as for a script elsewhere, with ``site`` on its path."""
    path = find_search_path(system, python, from_cwd=False)
    if site is not None and site not in path.sites:
        path = path.led_by(site, SITE)
    return Environment(system=system, python=python, search_path=path)


def find_packages(
    environment: Environment, paths: Sequence[str], request: Request, *, named: bool = False
) -> Iterator[PackageFiles]:
    """Yield each package that these files belong to."""
    files, search_path = environment.files, environment.search_path
    folders = [entry.folder for entry in search_path.entries]
    by_root: dict[str, list[str]] = {}
    for path in paths:
        by_root.setdefault(import_root(files, path, folders), []).append(path)
    opens = locate_opens(environment.system, environment.python.program, request.opens)
    for root, members in by_root.items():
        # These very files are to be judged, whatever else on the path has their package's name.
        origin = next((e.origin for e in search_path.entries if e.folder == root), "its own folder")
        led = (
            search_path
            if origin in (SITE, USER_SITE)
            else search_path.without(root).led_by(root, origin)
        )
        packages = list(sort_into_packages(files, root, members))
        if root in environment.python.stdlib and not named:  # one process serves them all
            packages = [Package(name=None, home=root, paths=tuple(members))]
        for package in packages:
            modules = (EXTENSION_NAME.fullmatch(base_name(path)) for path in package.paths)
            if package.name or named or any(modules):
                yield PackageFiles(
                    environment=attrs.evolve(environment, search_path=led),
                    root=root,
                    package=package,
                    opens=opens,
                    named=named,
                )


def plan_site(
    environment: Environment, paths: Sequence[str], request: Request, label: str
) -> list[Task]:
    """Return the tasks for the native files of some site folders."""
    packages = (each.task(request) for each in find_packages(environment, paths, request))
    return [*packages, Task(functools.partial(_plan_conflicts, paths=paths), request, label)]


def plan_emptied(
    environment: Environment, paths: Sequence[str], request: Request
) -> Iterator[Task]:
    """Yield the imports of the packages that have lost all their native files."""
    files = environment.files
    for site in environment.search_path.sites:
        lost = (p for each in distributions_in(files, site) for p in lost_native_files(files, each))
        for package in sort_into_packages(files, site, lost):
            if package.name and not any(below(path, package.home) for path in paths):
                emptied = attrs.evolve(package, paths=())
                whole = PackageFiles(environment=environment, root=site, package=emptied)
                yield whole.task(request)


def find_conflicts(files: FileSystem, paths: Sequence[str]) -> Scenario:
    """Return the scenario for the names that several distributions give to different libraries."""
    return Scenario(("python",), (Installed(files, tuple(paths)),))


def _plan_conflicts(request: Request, paths: Sequence[str]) -> Plan:
    return Plan([find_conflicts(request.files, paths)])


def environment_files(environment: Environment) -> list[str]:
    """Return the native files of all that is installed, editable installs included."""
    files, search_path = environment.files, environment.search_path
    folders = list(search_path.sites)
    for entry in search_path.entries:
        if entry.from_pth:
            folders += _packages_in(files, entry.folder)
    folders += [path for name, path in search_path.redirects if files.is_folder(path)]
    found = (path for folder in folders for path in native_files(files, folder))
    return list(dict.fromkeys(found))


def _packages_in(files: FileSystem, folder: str) -> list[str]:
    inner = (files.join(folder, name) for name in files.list_folder(folder))
    return [path for path in inner if files.is_file(files.join(path, "__init__.py"))]
