"""Plans the packages that have no interpreter of their own: wheels, and loose folders."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.display_names import WHEELS
from symsim._fs.overlay import Overlay
from symsim._fs.system import System, vary
from symsim._loaders.windows.loader import target_of
from symsim._model.findings import Skipped
from symsim._model.linkmap import Dependency
from symsim._model.paths import below, folder_of, innermost, join, relative_path
from symsim._packages.owners import site_folders
from symsim._plan.folders import Folder, plan_folders
from symsim._plan.inventory import take_inventory
from symsim._plan.packaged import is_left_to_the_user
from symsim._plan.plan import Plan, Task
from symsim._plan.python.package import PackageFiles
from symsim._plan.python.site import find_conflicts, find_packages
from symsim._plan.python.tagged import TaggedWheels
from symsim._plan.request import Request
from symsim._plan.scenario import Scenario
from symsim._python.discovery import active_pythons, find_python
from symsim._python.interpreter import Interpreter
from symsim._python.packages import Package, native_files
from symsim._python.script import Environment
from symsim._python.wheels.staging import Stage, alone_with, install_wheels, stage_packages
from symsim._python.wheels.tags import Tags, group_wheels, read_tags
from symsim._rules.files.windows_build import Shipment
from symsim._rules.python.wrong_python import UnfitWheel

_NOT_SIMULATED = "it is not a wheel for CPython 3.8 or later on Linux, Windows or macOS"


def plan_wheels(named: Mapping[str, bool], request: Request, plan: Plan) -> None:
    """Add a task for each set of wheels that could be installed together.

    ``named`` tells for each path whether the user gave it, or it was found in a folder.
    """
    wheels = list(map(read_tags, named))
    advice = "install it on its own platform, and import it there"
    unsupported = (wheel.path for wheel in wheels if not wheel.is_supported)
    plan.skipped += [
        Skipped(p, _NOT_SIMULATED, incomplete=True, advice=advice) for p in unsupported
    ]
    supported = (wheel for wheel in wheels if wheel.is_supported)
    for group in group_wheels([each for wheel in supported for each in wheel.for_each_machine()]):
        paths = tuple(wheel.path for wheel in group)
        folder = "" if named[paths[0]] else folder_of(paths[0])
        planner = functools.partial(_install_wheels, wheels=group)
        plan.tasks.append(Task(planner, request, paths[0], folder=folder, targets=paths))


def plan_loose_files(
    request: Request, root: str, paths: Sequence[str], *, named: bool = False
) -> Plan:
    """Plan native files below ``root``, a folder that is on no Python's path."""
    files, around = request.overlay(), list(paths)
    if named:
        for path in paths:
            read_binary(files, path)  # a named file that cannot be read is the user's error
        around += _libraries_near(files, root, paths)
    stage = stage_packages(request.system, files, root, around, (), None)
    if stage is None:
        return Plan()
    plan = _plan_imports(stage, find_packages(stage.environment, paths, request, named=named))
    plan.scenarios += [] if named else [find_conflicts(files, paths)]
    return attrs.evolve(plan, files=files)


def _plan_imports(stage: Stage, packages: Iterable[PackageFiles]) -> Plan:
    examined = [package.examine() for package in packages]
    requests = [request for _, made in examined for request in made]
    requested = {request.name for request in requests}
    is_windows = examined and stage.environment.python.is_windows
    target = target_of(examined[0][0].process) if is_windows else None
    # What a clean machine lacks is said once, for all the packages.
    whole = Scenario(
        ("files",),
        (Shipment(target=target, requests=requests, in_python=True),),
        skipped=list(stage.absent.leave_open(_indispensable(stage, examined))),
        caveats=list(stage.assumptions(requested)),
    )
    imports = (attrs.evolve(scenario, omitted=("unshipped-library",)) for scenario, _ in examined)
    return Plan([whole, *imports])


def _indispensable(
    stage: Stage, examined: Iterable[tuple[Scenario, Sequence[Dependency]]]
) -> dict[str, list[str]]:
    """Return the importers of each library that is left to absent dependencies, back ends aside."""
    files, importers = stage.environment.files, dict[str, list[str]]()
    for scenario, requests in examined:
        required = scenario.imports.required if scenario.imports else ()
        for request in (each for each in requests if each.name in stage.expected):
            user = request.requester.path
            if user in required or not is_left_to_the_user(files, user, [request.name]):
                importers.setdefault(request.name, []).append(user)
    return importers


def _libraries_near(files: Overlay, root: str, paths: Sequence[str]) -> Iterator[str]:
    """Yield the other native files of the packages that some files lie in."""
    tops = {relative_path(path, root).partition("/")[0] for path in paths}
    for folder in (join(root, top + ending) for top in sorted(tops) for ending in ("", ".libs")):
        yield from (path for path in native_files(files, folder) if path not in paths)


def _install_wheels(request: Request, wheels: Sequence[Tags]) -> Plan:
    """Plan the imports of wheels that are installed together, and then the files that are left."""
    platform = next(filter(None, (wheel.platform for wheel in wheels)), "")
    if platform.startswith("macOS "):
        request = attrs.evolve(request, system=vary(request.system, platform=platform.split()[1]))
    files = request.overlay()
    site = install_wheels(files, wheels)
    chosen = find_python(request.system, request.python) if request.python else None
    if chosen and (unfit := [wheel for wheel in wheels if not wheel.fits(chosen)]):
        return Plan([Scenario(("python",), tuple(UnfitWheel(each.path, chosen) for each in unfit))])
    paths, system = native_files(files, WHEELS), vary(request.system, files=files)
    if stage := stage_packages(request.system, files, site, paths, wheels, chosen):
        inside = [path for path in paths if below(path, site)]
        packages = list(find_packages(stage.environment, inside, request))
        packages += _namesakes(stage.environment, site, wheels, packages)
        plan = _plan_imports(stage, packages)
        plan.scenarios.append(find_conflicts(files, inside))
        system = stage.environment.system
    else:
        plan = _plan_sources(system, site, wheels, chosen)
    # Where the platform is a stub, only the stub of its Python can open a library.
    python = stage.environment.python if stage and stage.of_platform else None
    host = python.program if python and python.format == "elf" else None
    request = attrs.evolve(request, system=system, host=host)
    found = take_inventory(files, WHEELS)
    folder = Folder(WHEELS, found, request, sites=tuple(site_folders(files, WHEELS)))
    formats = (wheel.format for wheel in wheels if wheel.platform)
    folder = attrs.evolve(folder, only_format=next(formats, None))
    plan_folders([folder], request, plan)
    processes = (each.simulation for each in plan.scenarios if each.simulation)
    imported = {module.real_path for each in processes for module in each.link_map.modules}
    paths = [*found.unix, *found.pe]
    tagged = TaggedWheels(wheels=wheels, paths=paths, stage=stage, imported=imported)
    plan.tasks.append(tagged.task(request))
    holders = {innermost(files.source(path), {w.path for w in wheels}) for path in plan.real_paths}
    plan.skipped += [
        Skipped(w.path, "it holds no native code") for w in wheels if w.path not in holders
    ]
    return attrs.evolve(plan, files=files, top=WHEELS)


def _namesakes(
    environment: Environment, site: str, wheels: Sequence[Tags], known: Sequence[PackageFiles]
) -> list[PackageFiles]:
    """Return each platform wheel's module of its own name, if its native files lie outside that."""
    names = {wheel.project.replace("-", "_") for wheel in wheels if wheel.platform}
    names -= {(each.package.name or "").lower() for each in known}
    specs = {name: environment.finder().find_in(site, name) for name in sorted(names)}
    return [
        PackageFiles(
            environment=environment,
            root=site,
            package=Package(name=name, home=join(site, name), paths=()),
        )
        for name, spec in specs.items()
        if spec and (spec.file or "").endswith(".py")
    ]


def _plan_sources(
    system: System, site: str, wheels: Sequence[Tags], chosen: Interpreter | None
) -> Plan:
    """Follow the imports of platform wheels with no library: theirs may have been left out."""
    is_pure = all(wheel.platform is None for wheel in wheels)
    python = None if is_pure else chosen or next(active_pythons(system), None)
    if python is None or not all(wheel.fits(python) for wheel in wheels):
        return Plan()
    environment = alone_with(system, python, site)
    names = filter(str.isidentifier, environment.files.list_folder(site))
    packages = (Package(name=name, home=join(site, name), paths=()) for name in names)
    return _plan_imports(
        Stage(environment=environment, of_platform=(), expected=()),
        (PackageFiles(environment=environment, root=site, package=each) for each in packages),
    )
