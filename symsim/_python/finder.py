"""Finds a module's file, as ``importlib``'s path finder does."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Literal

import attrs

from symsim._fs.disk import Disk
from symsim._fs.system import System, files_of
from symsim._loaders.windows.target import Target, find_target
from symsim._model.paths import base_name, folder_of, is_absolute, join, with_slashes
from symsim._packages.distributions import Distribution, distributions_in
from symsim._python.interpreter import Interpreter
from symsim._python.search_path import SearchPath

Kind = Literal["extension", "source", "opaque", "namespace"]

EXTENSION_NAME = re.compile(
    r"([^\W\d]\w*)(?:\.(abi3t?(?:-[\w-]+)?|(?:cp|pypy|graalpy)[\w-]+))?\.(?:so|pyd)"
)


@attrs.frozen(kw_only=True)
class Spec:
    """A module's file, if it has one, the folders of its submodules, and where it was found."""

    kind: Kind
    file: str | None
    folders: tuple[str, ...] | None
    found_in: str


class Finder:
    """The modules of one environment. Like Python's own finder, it lists each folder once."""

    def __init__(self, system: System, python: Interpreter, search_path: SearchPath) -> None:
        self.system = system
        self.files = files_of(system)
        self._disk = Disk(self.files)
        self.python = python
        self.search_path = search_path
        self.path = [entry.folder for entry in search_path.entries]
        self._redirects = dict(search_path.redirects)
        self._endings = (*python.suffixes, ".py", ".pyc")
        self._listings: dict[str, frozenset[str]] = {}

    def absolute(self, value: object, cwd: str) -> str | None:
        """Return the simulated path for a value of the program, if it is a path."""
        if not isinstance(value, str | PurePath) or "\0" in (path := str(value)):
            return None
        whole = join(cwd, path)
        if self.python.is_windows and ("\\" in path or not self.files.exists(whole)):
            return self._windows.locate(self._disk, path if is_absolute(path) else whole)
        return whole

    @functools.cached_property
    def _windows(self) -> Target:
        return find_target(self.system, self.python.machine)

    def listing(self, folder: str) -> frozenset[str]:
        if folder not in self._listings:
            self._listings[folder] = frozenset(self.files.list_folder(folder))
        return self._listings[folder]

    def find(self, name: str, folders: Iterable[str]) -> Spec | None:
        """Return the first module of this name in some folders, or else a namespace package."""
        last = name.rpartition(".")[2]
        portions: list[str] = []
        for folder in folders:
            spec = self.find_in(folder, last)
            if spec is not None and spec.kind != "namespace":
                return spec
            portions += (spec and spec.folders) or ()
        if redirected := self._redirected(name):
            return attrs.evolve(
                redirected, folders=redirected.folders and (*redirected.folders, *portions)
            )
        if portions or any(mapped.startswith(name + ".") for mapped in self._redirects):
            found_in = folder_of(portions[0]) if portions else ""
            return Spec(kind="namespace", file=None, folders=tuple(portions), found_in=found_in)
        return None

    def find_in(self, folder: str, last: str) -> Spec | None:
        names, inner = self.listing(folder), self.files.join(folder, last)
        is_folder = last in names and self.files.is_folder(inner)
        if is_folder and (init := self._file_in(inner, "__init__")):
            return attrs.evolve(spec_of_file(init), found_in=folder)
        if file := self._file_in(folder, last):
            return attrs.evolve(spec_of_file(file), folders=None, found_in=folder)
        if is_folder:
            return Spec(kind="namespace", file=None, folders=(inner,), found_in=folder)
        return None

    def foreign_builds(self, name: str, folders: Iterable[str]) -> list[str]:
        """Return the builds of an extension module that are tagged for other Pythons."""
        start = name.rpartition(".")[2] + "."
        return [
            self.files.join(folder, entry)
            for folder in folders
            for entry in sorted(n for n in self.listing(folder) if n.startswith(start))
            if EXTENSION_NAME.fullmatch(entry) and entry[len(start) - 1 :] not in self._endings
        ]

    def distributions(self) -> Iterator[Distribution]:
        for folder in self.path:
            yield from distributions_in(self.files, folder)

    def find_by_record(self, name: str) -> tuple[Spec, Distribution] | None:
        """Return a top-level module that a RECORD lists in some folder off the path."""
        for distribution in self.distributions():
            if distribution.mentions(f"/{name}"):
                pattern = rf"/{re.escape(name)}(?:/__init__)?\.(?:py|[\w.-]*so|[\w.-]*pyd)$"
                for path in sorted(distribution.members(pattern), key=len):
                    folder = path[: with_slashes(path).rindex(f"/{name}")]
                    spec = self.find_in(folder, name)
                    if (
                        spec
                        and "__init__.py" not in self.listing(folder)
                        and "vendor" not in folder.removeprefix(distribution.site)
                    ):
                        return spec, distribution
        return None

    def _file_in(self, folder: str, stem: str) -> str | None:
        names = self.listing(folder)
        for ending in self._endings:
            if stem + ending in names:
                path = self.files.join(folder, stem + ending)
                if self.files.is_file(path):
                    return path
        return None

    def _redirected(self, name: str) -> Spec | None:
        target = self._redirects.get(name)
        if target is None:
            return None
        if self.files.is_folder(target):
            return self.find_in(folder_of(target), base_name(target))
        return spec_of_file(target)


def tag_of(path: str) -> str | None:
    """Return the tag in the name of an extension module, such as ``abi3``."""
    name = EXTENSION_NAME.fullmatch(base_name(path))
    return name[2] if name else None


def parse_tag(tag: str) -> tuple[tuple[int, int], str, str] | None:
    """Return the version, the "t" of a free-threaded build, and the platform in a CPython's tag."""
    match = re.fullmatch(r"(?:cpython-|cp)(\d)(\d{1,2})(t?)[a-z]*(?:-(.*))?", tag)
    return ((int(match[1]), int(match[2])), match[3], match[4] or "") if match else None


def spec_of_file(path: str) -> Spec:
    """Return the module in a file. Bytecode with no source is opaque to us."""
    kinds: dict[str, Kind] = {"py": "source", "pyc": "opaque"}
    kind, folder = kinds.get(path.rpartition(".")[2], "extension"), folder_of(path)
    folders = (folder,) if base_name(path).startswith("__init__.") else None
    return Spec(kind=kind, file=path, folders=folders, found_in=folder)
