"""Turns the paths given to ``check`` into jobs."""

from __future__ import annotations

import re
from collections.abc import Sequence, Set

import attrs

from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._formats.binaries import sniff_format
from symsim._formats.elf.header import ET_DYN, ET_EXEC, parse_header
from symsim._formats.probe import may_mention
from symsim._fs.files import FileSystem
from symsim._fs.system import files_of
from symsim._loaders.recipes import make_recipe
from symsim._loaders.start import simulate
from symsim._model.errors import FileError
from symsim._model.library_names import is_library_name, is_wheel, is_windows_name
from symsim._model.paths import base_name, below, enclosing_sites
from symsim._model.phrases import count, listing
from symsim._scan.elf_folder import plan_elf_folder
from symsim._scan.jobs import Job, Request


@attrs.frozen(kw_only=True)
class FileJob(Job):
    """A program or library. It is not read until the job runs."""

    request: Request

    def subjects(self) -> Sequence[Subject]:
        request = self.request
        recipe = make_recipe(request.system, self.path, request.host, request.opens)
        return [ProcessSubject(simulate(recipe))]


def plan_jobs(paths: Sequence[str], request: Request) -> tuple[list[Job], list[str]]:
    """Return the jobs for some simulated, absolute paths, and assumptions on what is left out."""
    plan = _Plan(request)
    for path in paths:
        plan.add(path)
    return plan.finish()


class _Plan:
    """Sorts the targets. The code for Python's is imported only if there are any."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._files = files_of(request.system)
        self._jobs: list[Job] = []
        self._wheels: list[str] = []
        self._extensions: dict[bool, list[str]] = {True: [], False: []}  # by: did the user name it
        self._unlisted: list[str] = []

    def add(self, path: str) -> None:
        request = self._request
        if self._files.is_folder(path):
            self._jobs += self._plan_python_folder(path) or self._plan_folder(path)
        elif is_wheel(path):
            self._wheels.append(path)
        elif self._is_extension(path) or (self._is_installed(path) and is_library_name(path)):
            self._extensions[True].append(path)
        else:
            self._jobs.append(FileJob(path=path, settings=request.settings, request=request))

    def finish(self) -> tuple[list[Job], list[str]]:
        assumptions: list[str] = []
        for named, paths in self._extensions.items():
            if paths:
                from symsim._scan.python.planning import plan_extensions

                self._jobs += plan_extensions(paths, self._request, named=named)
        if self._wheels:
            from symsim._scan.python.staged import plan_wheels

            self._jobs += plan_wheels(self._wheels, self._request, assumptions)
        if unlisted := self._unlisted:
            assumptions.append(
                f"{count(len(unlisted), 'folder')} cannot be read: {listing(unlisted)}"
            )
        return self._jobs, assumptions

    def _is_installed(self, path: str) -> bool:
        return self._request.host is None and bool(enclosing_sites(path))

    def _is_extension(self, path: str) -> bool:
        """Tell an extension module by its name, or else by a look for its entry point."""
        name = base_name(path)
        if self._request.host is not None or not name.endswith((".so", ".pyd")):
            return False
        is_tagged = re.search(r"\.(?:cpython-[\w-]+\.so|abi3\.so|pyd)$", name)
        return bool(is_tagged) or may_mention(
            self._files, path, ["PyInit_" + name.partition(".")[0]]
        )

    def _plan_python_folder(self, folder: str) -> list[Job] | None:
        names = set(self._files.list_folder(folder))
        if self._request.host is not None:
            return None
        if not names.isdisjoint(("pyvenv.cfg", "conda-meta")):
            from symsim._scan.python.planning import plan_environment

            return plan_environment(folder, self._request, self._unlisted)
        has_packages = any(name.endswith(".dist-info") for name in names)
        has_packages = has_packages and not self._is_application(folder, names)
        if has_packages or self._is_installed(folder):
            from symsim._scan.python.planning import plan_site_folder

            return plan_site_folder(folder, self._request, self._unlisted)
        return None

    def _is_application(self, folder: str, names: Set[str]) -> bool:
        """Tell whether a folder is a program with its Python inside, and so no site folder."""
        paths = (self._files.join(folder, name) for name in names if not is_library_name(name))
        programs = (path for path in paths if self._files.is_file(path))
        return "base_library.zip" in names or any(_format_of(self._files, p) for p in programs)

    def _plan_folder(self, folder: str) -> list[Job]:
        files, request = self._files, self._request
        found: dict[str, dict[str, str]] = {"elf": {}, "pe": {}, "site": {}, "python": {}}
        wheels = len(self._wheels)
        for path in files.walk(folder, self._unlisted):
            if self._is_installed(path):
                site = enclosing_sites(path)[0]
                found["site"].setdefault(files.real_path(site), site)
            elif is_wheel(path) and below(path, folder) == base_name(path):
                self._wheels.append(path)
            elif kind := _format_of(files, path):
                kind = "python" if kind == "elf" and self._is_extension(path) else kind
                found[kind].setdefault(files.real_path(path), path)
        if not any(found.values()) and wheels == len(self._wheels):
            raise FileError(folder, "the folder holds no program, library or wheel")
        self._extensions[False] += found["python"].values()
        jobs = plan_elf_folder(list(found["elf"].values()), request)
        for site_folder in found["site"].values():
            jobs += self._plan_python_folder(site_folder) or ()
        if found["pe"]:
            from symsim._scan.windows_folder import plan_windows_folder

            jobs += plan_windows_folder(folder, list(found["pe"].values()), request)
        return jobs


def _format_of(files: FileSystem, path: str) -> str | None:
    """Return the format of a file that a loader could be given, even a broken one."""
    try:
        head = files.read_head(path, 64)
        kind = sniff_format(head)
        if kind == "elf" and parse_header(head, path).type not in (ET_EXEC, ET_DYN):
            return None
    except FileError:
        return "elf"  # its job will say why
    return kind or ("pe" if is_windows_name(path) else None)
