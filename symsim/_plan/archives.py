"""Plans archives and packages in place, as the folders that they unpack or install to.

conda packages that are given together share one prefix, and Debian packages lie over the machine.
An npm package shares a node_modules with one that it requires.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import attrs

from symsim._formats.archive_kinds import is_archive
from symsim._formats.archives import Package, Tar, open_package
from symsim._fs.display_names import PACKAGES
from symsim._fs.files import FileSystem
from symsim._fs.images.manifest import holds_image
from symsim._fs.overlay import Overlay
from symsim._fs.sysroot import Sysroot
from symsim._fs.system import System, files_of, vary, with_root
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._model.library_names import is_library_name, is_system_path
from symsim._model.paths import base_name, below, folder_of, join, normalize
from symsim._packages.dpkg import find_dpkg
from symsim._plan.dependencies import stand_in_for_dependencies
from symsim._plan.folders import Folder, plan_folders
from symsim._plan.hosts.launch import as_launched
from symsim._plan.inventory import (
    MAX_NESTING,
    ROOT_MARKS,
    Inventory,
    is_image_folder,
    take_inventory,
)
from symsim._plan.npm import find_unfit_addons, install_with_npm
from symsim._plan.plan import Plan, Task
from symsim._plan.request import Request

_MAY_BE_PACKAGE = re.compile(r"(?i)\.(?:deb|conda|tar\.bz2|tgz)$")


# An archive holds a folder, and a folder may hold archives, so the caller supplies this planner.
_FolderPlanner = Callable[[Request, str], Plan]
# An image that is built from scratch has no os-release, but has a loader where programs ask for it.
_LOADER = re.compile(
    r"(?:usr/)?(?:lib64/ld-linux-x86-64|lib/ld-linux-aarch64|lib/ld-musl-\w+)\.so\.\d"
)


def plan_archives(
    named: Mapping[str, bool], request: Request, plan_folder: _FolderPlanner
) -> Iterator[Task]:
    """Yield the tasks. ``named`` tells for each path whether the user gave it."""
    packages = [path for path in named if _MAY_BE_PACKAGE.search(path)]
    for paths in filter(None, (packages, *([path] for path in named if path not in packages))):
        folder = "" if named[paths[0]] else folder_of(paths[0])
        planner = functools.partial(_open_archives, paths=paths, plan_folder=plan_folder)
        yield Task(planner, request, paths[0], folder=folder, targets=tuple(paths))


def plan_image(request: Request, path: str, plan_folder: _FolderPlanner) -> Plan:
    """Plan all that a container image holds, against the image's own libraries."""
    system, host = with_root(request.system, path), request.host
    inside = Request(
        system=system,
        host=host and _inside(system, host),
        python=request.python,
        opens=request.opens,
        depth=MAX_NESTING,
        resources=request.resources,
    )
    plan = plan_folder(inside, "/")
    if host and not inside.host:
        reason = f"it is not in {path}, so no library there is opened in it"
        advice = "give the root with --root, and the plug-ins as targets"
        plan.skipped.append(Skipped(host, reason, incomplete=True, advice=advice))
    return plan


def _inside(system: System, path: str) -> str | None:
    """Return a root's own file for a path: the same file, or the one that has that path there."""
    files = files_of(system)
    inner = (files.inner_path(path) if isinstance(files, Sysroot) else None) or path
    return inner if files.is_file(inner) else None


def _open_archives(request: Request, paths: Sequence[str], plan_folder: _FolderPlanner) -> Plan:
    """Plan one archive, or several packages that may depend on each other."""
    files, plan, packages = request.overlay(), Plan(), []
    for path in paths:
        try:
            packages.append(open_package(files, path))
        except FileError as error:
            if len(paths) == 1:
                raise
            plan.errors.append(error)
    for group in _installable_sets(packages):
        archives = tuple(package.archive.path for package in group)
        if _is_image(group[0]):
            planner = functools.partial(plan_image, path=archives[0], plan_folder=plan_folder)
        else:
            planner = functools.partial(
                _unpack, packages=group, opened=files, plan_folder=plan_folder
            )
        plan.tasks.append(Task(planner, request, archives[0], targets=archives))
    return plan


def is_image(files: FileSystem, path: str) -> bool:
    """Tell whether a file or folder is a container image."""
    with Overlay(files) as opened:
        if is_archive(files, path):
            return _is_image(open_package(opened, path))
    return is_image_folder(files, path)


def _is_image(package: Package) -> bool:
    """Tell what ``docker save`` or ``docker export`` writes, or any tar file of a whole root."""
    archive = package.archive
    if package.kind != "plain" or not isinstance(archive, Tar):
        return False
    if any(n in ROOT_MARKS or _LOADER.fullmatch(n) for n in (*archive.members, *archive.links)):
        return True
    with contextlib.ExitStack() as stack:
        return holds_image(
            lambda name: (
                stack.enter_context(archive.open(name)) if name in archive.members else None
            )
        )


def _unpack(
    request: Request, packages: Sequence[Package], opened: Overlay, plan_folder: _FolderPlanner
) -> Plan:
    kind = packages[0].kind
    if kind == "npm" and not packages[1:]:
        kind = "plain"
    top = normalize(packages[0].archive.path) if kind == "plain" else PACKAGES
    files = request.overlay(_uninstall(request, opened, packages) if kind == "deb" else opened)
    for package in packages:
        if kind == "npm":
            install_with_npm(files, package)
        else:
            files.mount_archive(package.archive, top)
    found = take_inventory(files, top)
    if found.is_empty:
        return Plan(skipped=[Skipped(p.archive.path, "it holds no native code") for p in packages])
    if kind == "deb":
        files.merge_with_root(top)
    system, stand_ins = stand_in_for_dependencies(
        vary(request.system, files=files), files, packages, found
    )
    request = attrs.evolve(request, system=system, depth=request.depth + 1)
    if kind == "conda" and found.pe and not found.unix:
        # They are one prefix, whose folders of DLLs serve all its files.
        files.add_file(join(top, "conda-meta", "history"), b"")
        launched, _ = as_launched(request, top, "pe")
        plan_folders([Folder(top, found, launched, found.sites)], request, plan := Plan())
    else:
        plan = plan_folder(request, top)
    plan.caveats += stand_ins.caveats
    plan.skipped += stand_ins.skipped
    if kind == "plain":
        plan.errors += _links_out_of(top, found)
    for package in packages:
        plan.errors += find_unfit_addons(files, package, found.real_paths)
    plan.files, plan.top = files, top
    return plan


def _uninstall(request: Request, files: Overlay, packages: Sequence[Package]) -> Overlay:
    """Take away the installed releases of some Debian packages, as dpkg would."""
    dpkg = find_dpkg(request.files)
    listed = (
        path for each in packages for path in (dpkg.contents.get(each.name, ()) if dpkg else ())
    )
    paths = (start + path for path in listed if is_library_name(path) for start in ("", "/usr"))
    kept = {base_name(name) for p in packages for name in (*p.archive.members, *p.archive.links)}
    gone = [path for path in paths if base_name(path) not in kept]
    return request.overlay(files).remove(gone) if gone else files


def _links_out_of(top: str, found: Inventory) -> Iterator[FileError]:
    """A link to a file of this machine, as in its build tree, leads nowhere on another one."""
    for path, real_path in found.real_paths.items():
        if below(real_path, top) is None and not is_system_path(real_path):
            yield FileError(path, f"it is a link to {real_path}, which is not in the archive")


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
    is_required = (one.name,) in other.requires or (other.name,) in one.requires
    if one.kind == other.kind == "npm":
        return is_required
    return one.kind == other.kind != "plain" and one.name != other.name and len(platforms) < 2
