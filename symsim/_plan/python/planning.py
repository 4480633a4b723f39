"""Chooses the Python for each environment, site folder and extension module given to ``check``."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from symsim._fs.system import files_of
from symsim._model.binary import Format
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._model.paths import below, enclosing_sites, folder_of, join
from symsim._plan.inventory import Inventory
from symsim._plan.plan import Plan, Task
from symsim._plan.python import site
from symsim._plan.python.staged import plan_loose_files
from symsim._plan.request import Request
from symsim._plan.scenario import Scenario
from symsim._python.discovery import find_python, python_of_prefix, python_of_site
from symsim._python.interpreter import Interpreter, require_standard_library
from symsim._python.packages import import_root, native_files, sort_into_packages
from symsim._python.script import Environment
from symsim._rules.python.wrong_python import Stranded


def plan_environment(
    prefix: str, found: Inventory, request: Request
) -> tuple[list[Task], Format] | None:
    """Return the tasks for an environment's imports, and the format of its files.

    None means that it has no Python.
    """
    system, files = request.system, files_of(request.system)
    is_venv = files.is_file(files.join(prefix, "pyvenv.cfg"))
    if request.python or is_venv:
        python: Interpreter | None = find_python(system, request.python or prefix)
    else:
        python = python_of_prefix(system, prefix)
    if python is None:
        return None
    environment = site.installed_environment(system, python)
    paths = site.environment_files(environment)
    emptied = list(site.plan_emptied(environment, paths, request))
    if (
        request.python
        and below(files.real_path(python.prefix) + "/", files.real_path(prefix)) is None
    ):
        paths = [path for path in native_files(files, prefix) if enclosing_sites(path)]
        emptied = []
    # The standard library is part of the target only if it lies inside, as it does with conda.
    standard = [path for path in found.real_paths if folder_of(path) in python.stdlib]
    tasks = [*site.plan_site(environment, paths, request, prefix), *emptied]
    of_python = (each.task(request) for each in site.find_packages(environment, standard, request))
    read = set(map(files.real_path, environment.search_path.sites))
    for folder in () if request.python else found.sites:
        if _is_site_of(prefix, folder) and files.real_path(folder) not in read:
            tasks += _plan_other_site(environment, folder, request)
    try:
        require_standard_library(system, python)
    except FileError as error:
        cannot_start = functools.partial(_plan_of, scenario=Scenario(("files",), (error,)))
        tasks.append(Task(cannot_start, request, python.executable))
    return [*of_python, *tasks], python.format


def _is_site_of(prefix: str, folder: str) -> bool:
    return bool(
        re.fullmatch(r"lib(?:64)?/python[\d.]+t?/site-packages", below(folder, prefix) or "")
    )


def _plan_other_site(environment: Environment, folder: str, request: Request) -> list[Task]:
    """Plan the packages of a second Python in an environment, or of one that it no longer has."""
    if python_of_site(request.system, folder):
        return plan_site_folder(folder, request)
    paths = native_files(environment.files, folder)
    packages = sort_into_packages(environment.files, folder, paths)
    scenario = Scenario(
        ("python",),
        tuple(Stranded(package, folder, environment) for package in packages),
        skipped=[Skipped(path, "it is for another Python") for path in paths],
    )
    return [Task(functools.partial(_plan_of, scenario=scenario), request, folder)]


def _plan_of(_request: Request, scenario: Scenario) -> Plan:
    return Plan([scenario])


def plan_site_folder(folder: str, request: Request) -> list[Task]:
    """Return the tasks for a folder of installed packages, or for a part of one."""
    paths = native_files(files_of(request.system), folder)
    python = _python_for(folder, request)
    if python is None:
        root = folder if _is_site(folder, request) or not paths else _root_of(paths[0], request)
        return [Task(functools.partial(plan_loose_files, root=root, paths=paths), request, root)]
    environment = site.installed_environment(
        request.system, python, folder if _is_site(folder, request) else None
    )
    return site.plan_site(environment, paths, request, folder)


def plan_extensions(paths: Sequence[str], request: Request, *, named: bool) -> list[Task]:
    """Return the tasks for extension modules, and for other libraries of installed packages."""
    by_python: dict[Interpreter, list[str]] = {}
    loose: dict[str, list[str]] = {}
    for path in paths:
        if python := _python_for(path, request):
            by_python.setdefault(python, []).append(path)
        else:
            loose.setdefault(_root_of(path, request), []).append(path)
    tasks: list[Task] = []
    for python, members in by_python.items():
        environment = site.installed_environment(request.system, python)
        packages = site.find_packages(environment, members, request, named=named)
        tasks += (each.task(request) for each in packages)
    for root, members in loose.items():
        planner = functools.partial(plan_loose_files, root=root, paths=members, named=True)
        tasks.append(Task(planner, request, root, targets=tuple(members)))
    return tasks


def _python_for(path: str, request: Request) -> Interpreter | None:
    if request.python:
        return find_python(request.system, request.python)
    try:
        return python_of_site(request.system, path)
    except FileError:
        return None


def _is_site(folder: str, request: Request) -> bool:
    is_package = files_of(request.system).is_file(join(folder, "__init__.py"))
    return not is_package and not enclosing_sites(folder_of(folder))


def _root_of(path: str, request: Request) -> str:
    return import_root(files_of(request.system), path, enclosing_sites(path)[-1:])
