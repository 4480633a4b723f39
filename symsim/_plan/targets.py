"""Turns the paths given to ``check`` into a plan.

Python's extension modules are judged as their packages import them. Whatever else a folder holds
is judged as a program or as a plug-in, unless something has loaded it by then.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Sequence, Set

import attrs

from symsim._formats.archive_kinds import is_archive
from symsim._formats.binaries import sniff_format, wrong_format_error
from symsim._formats.bundles import is_one_file
from symsim._formats.mentions import may_mention
from symsim._formats.probe import is_build_folder
from symsim._formats.text import is_text
from symsim._fs.system import files_of
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._model.library_names import is_library_name, is_wheel, is_windows_name
from symsim._model.paths import base_name, enclosing_sites
from symsim._plan.files import plan_file
from symsim._plan.folders import Folder, plan_folders
from symsim._plan.hosts.launch import as_launched
from symsim._plan.inventory import MAX_NESTING, Inventory, is_image_folder, take_inventory
from symsim._plan.plan import Plan, Task
from symsim._plan.request import Request

_TAGGED = re.compile(r"\.(?:cpython-[\w-]+\.so|abi3[\w-]*\.so|pyd)$")


def plan_targets(request: Request, paths: Sequence[str]) -> Plan:
    """Return the plan for some simulated, absolute paths."""
    planner = _Planner(request)
    for path in paths:
        try:
            planner.add(path)
        except FileError as error:
            if len(paths) == 1 or not request.files.is_file(path):
                raise
            planner.add_error(error)
    return planner.finish()


def plan_bundles(request: Request, paths: Iterable[str]) -> Plan:
    """Return the plan for what is packed into those of some files that are one-file programs."""
    planner = _Planner(request)
    planner.add_bundles(paths, named=True)
    return planner.finish()


def _plan_folder(request: Request, top: str) -> Plan:
    return plan_targets(request, [top])


class _Planner:
    """Sorts the targets. The code for Python's is imported only if there are any."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._files = files_of(request.system)
        self._plan = Plan()
        self._folders: list[Folder] = []
        self._wheels: dict[str, bool] = {}  # did the user name it
        self._archives: dict[str, bool] = {}  # likewise
        self._extensions: dict[bool, list[str]] = {True: [], False: []}  # by the same

    def add(self, path: str) -> None:
        request, plan = self._request, self._plan
        plan.artefacts.append(path)
        if is_image_folder(self._files, path):
            from symsim._plan.archives import plan_image

            planner = functools.partial(plan_image, path=path, plan_folder=_plan_folder)
            plan.tasks.append(Task(planner, request, path))
        elif self._files.is_folder(path):
            self._add_folder(path)
        elif is_wheel(path):
            self._wheels[path] = True
        elif is_archive(self._files, path):
            self._archives[path] = True
        elif self._kind_of(path) == "mach-o":
            reason, advice = "it is for a 32-bit macOS", "load it there"
            plan.skipped.append(Skipped(path, reason, incomplete=True, advice=advice))
        elif self._is_text(path):
            from symsim._plan.text import task_for_text_file

            plan.tasks.append(task_for_text_file(request, path))
        else:
            plan.real_paths[path] = self._files.real_path(path)
            if self._is_extension(path) or (self._is_installed(path) and is_library_name(path)):
                self._extensions[True].append(path)
            else:
                planner = functools.partial(plan_file, path=path)
                plan.tasks.append(Task(planner, request, path))
                self.add_bundles([path], named=True)

    def add_error(self, error: FileError) -> None:
        self._plan.errors.append(error)

    def add_bundles(self, paths: Iterable[str], *, named: bool) -> None:
        """A one-file program is judged as a program, and also as an archive."""
        for path in paths:
            if is_library_name(path) or not is_one_file(self._files, path):
                continue
            if self._request.depth <= MAX_NESTING:
                self._archives.setdefault(path, named)
            else:
                self._skip_as_too_deep([f"{path}/*"])

    def _skip_as_too_deep(self, paths: Iterable[str]) -> None:
        reason, advice = "it lies too deep in other archives", "unpack it, and name it"
        self._plan.skipped += [Skipped(p, reason, incomplete=True, advice=advice) for p in paths]

    def finish(self) -> Plan:
        plan, request = self._plan, self._request
        for named, paths in self._extensions.items():
            if paths:
                from symsim._plan.python.planning import plan_extensions

                plan.tasks += plan_extensions(paths, request, named=named)
        if self._wheels:
            from symsim._plan.python.staged import plan_wheels

            plan_wheels(self._wheels, request, plan)
        if self._archives:
            from symsim._plan.archives import plan_archives

            plan.tasks += plan_archives(self._archives, request, _plan_folder)
        plan_folders(self._folders, request, plan)
        return plan

    def _add_folder(self, top: str) -> None:
        found, plan = take_inventory(self._files, top), self._plan
        known = len(plan.tasks), len(plan.skipped)
        if is_build_folder(self._files, top):
            from symsim._plan.link import find_unmade_outputs

            plan.skipped += find_unmade_outputs(self._files, top)
            plan.caveats.append(f"the links of the build in {top} succeed; symsim link checks them")
        self._wheels |= dict.fromkeys(found.wheels, False)
        archives, unopened = found.sort_archives(self._files, top)
        plan.skipped += unopened
        if self._request.depth < MAX_NESTING:
            self._archives = dict.fromkeys(archives, False) | self._archives
        else:
            self._skip_as_too_deep(archives)
        if not (found.real_paths or found.errors):  # it is a folder of releases
            unread = (each.path for each in (*found.skipped, *unopened) if each.incomplete)
            releases = [*found.wheels, *archives, *unread]
            plan.artefacts[-1:] = releases or [top]
        request, assumptions = as_launched(self._request, top, found.main_format)
        plan.caveats += assumptions
        folder = Folder(top, found, request)
        if request.host is None:
            folder = self._plan_python(folder)
        self._folders.append(folder)
        self.add_bundles((*found.unix, *found.pe), named=False)
        if found.is_empty and (len(plan.tasks), len(plan.skipped)) == known:
            raise FileError(top, "the folder holds no program, library or wheel")

    def _plan_python(self, folder: Folder) -> Folder:
        """Add the tasks for the Python packages in a folder, and return what is known of it."""
        top, found = folder.top, folder.found
        names = set(self._files.list_folder(top))
        is_environment = not names.isdisjoint(("pyvenv.cfg", "conda-meta"))
        sites = found.sites
        has_packages = any(name.endswith(".dist-info") for name in names)
        if self._is_installed(top) or (
            has_packages and not self._is_application(top, names, found)
        ):
            sites = (top,)
        folder = attrs.evolve(folder, sites=sites)
        tasks = None
        if is_environment or sites:
            from symsim._plan.python import planning

            if is_environment and (planned := planning.plan_environment(top, found, self._request)):
                tasks, only_format = planned
                folder = attrs.evolve(folder, only_format=only_format)
            else:
                tasks = [
                    task
                    for site in sites
                    for task in planning.plan_site_folder(site, self._request)
                ]
        self._plan.tasks += [attrs.evolve(task, folder=top) for task in tasks or ()]
        # The modules of a bundle are for its own Python, which its launcher opens.
        if folder.only_format is None and folder.request is self._request:
            loose = (path for path in folder.own_unix_files() if not folder.is_packaged(path))
            self._extensions[False] += filter(self._is_extension, loose)
        return folder

    def _kind_of(self, path: str) -> str | None:
        """Return what a file is, if it is no program or library."""
        try:
            head = self._files.read_head(path, 256)
        except FileError:
            return None
        return None if sniff_format(head) else wrong_format_error(path, head).kind

    def _is_text(self, path: str) -> bool:
        """Tell a Python script or a log. Any other file is left to say what is wrong with it."""
        kind = self._kind_of(path)
        if kind is None or is_library_name(path) or is_windows_name(path):
            return False
        is_plain = kind == "unknown-format" and is_text(self._files.read_head(path, 256))
        return is_plain or path.endswith((".py", ".pyw"))

    def _is_installed(self, path: str) -> bool:
        return self._request.host is None and bool(enclosing_sites(path))

    def _is_extension(self, path: str) -> bool:
        """Tell an extension module by its name, or else by a look for its entry point."""
        name = base_name(path)
        if self._request.host is not None or not name.endswith((".so", ".pyd")):
            return False
        entry_point = "PyInit_" + name.partition(".")[0]
        return bool(_TAGGED.search(name)) or may_mention(self._files, path, [entry_point])

    def _is_application(self, top: str, names: Set[str], found: Inventory) -> bool:
        """Tell whether a folder is a program with its Python inside, and so no site folder."""
        paths = (self._files.join(top, name) for name in names if not is_library_name(name))
        return "base_library.zip" in names or any(path in found.real_paths for path in paths)
