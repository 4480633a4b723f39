"""Sorts the native files below a folder of ``sys.path`` by the package that loads them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.library_names import is_library_name
from symsim._model.paths import ancestors, base_name, below, folder_of, relative_path
from symsim._python.finder import EXTENSION_NAME, tag_of
from symsim._python.script import Target


@attrs.frozen(kw_only=True)
class Package:
    """What to import, and the native files that go with it. A lone extension has no ``name``."""

    name: str | None
    home: str
    paths: tuple[str, ...]


def native_files(files: FileSystem, folder: str) -> list[str]:
    """Return the libraries and extension modules below a folder."""
    return list(filter(is_library_name, files.walk(folder)))


def is_extension(files: FileSystem, path: str) -> bool:
    """Tell whether a file is an extension module: by its tag, or else by its entry point."""
    name = EXTENSION_NAME.fullmatch(base_name(path))
    if name is None:
        return False
    module = base_name(folder_of(path)) if name[1] == "__init__" else name[1]
    try:
        exports = read_binary(files, path).exports.names
    except FileError:
        return bool(tag_of(path)) or path.endswith(".pyd")
    return any(start + module in exports for start in ("PyInit_", "PyModExport_", "init"))


def import_root(files: FileSystem, path: str, folders: Iterable[str] = ()) -> str:
    """Return the folder of sys.path that a file lies below, or else the one above its package."""
    for folder in sorted(folders, key=len, reverse=True):
        inner = (rest := below(path, folder) or "").split("/")[:-1]
        if rest and all(map(str.isidentifier, inner)):
            near = (files.join(folder, *inner[:depth], "__init__.py") for depth in (1, 2))
            if folder.endswith("-packages") or len(inner) < 3 or any(map(files.is_file, near)):
                return folder  # and not merely a folder somewhere above it
    root = folder_of(path)
    for height, folder in enumerate(ancestors(path)):
        if not base_name(folder).isidentifier():
            break
        if files.is_file(files.join(folder, "__init__.py")):
            root = folder_of(folder)
        elif root != folder_of(path) or height > 1:
            break
    return root


def as_target(files: FileSystem, root: str, path: str) -> Target:
    """Return a file with the name that it is imported by, from a folder of sys.path."""
    *folders, last = relative_path(path, root).split("/")
    if all(map(str.isidentifier, folders)) and is_extension(files, path):
        name = ".".join([*folders, last.partition(".")[0]]).removesuffix(".__init__")
        return Target(name=name, path=path)
    return Target(name=".".join(folders), path=path, is_extension=False)


def sort_into_packages(files: FileSystem, root: str, paths: Iterable[str]) -> Iterator[Package]:
    """Yield the packages of some files. A namespace package is passed through."""
    groups: dict[tuple[str | None, str], list[str]] = {}
    for path in paths:
        groups.setdefault(_package_of(files, root, path), []).append(path)
    for (name, home), members in groups.items():
        yield Package(name=name, home=home, paths=tuple(members))


def _package_of(files: FileSystem, root: str, path: str) -> tuple[str | None, str]:
    folders = relative_path(path, root).split("/")[:-1]
    for depth, folder in enumerate(folders, 1):
        home = files.join(root, *folders[:depth])
        if not folder.isidentifier():
            return None, home
        if files.is_file(files.join(home, "__init__.py")):
            return ".".join(folders[:depth]), home
    return None, files.join(root, *folders, base_name(path).partition(".")[0])
