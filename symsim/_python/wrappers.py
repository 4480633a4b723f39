"""Finds the Python modules that import an extension module, by a search of their text."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator

from symsim._fs.files import FileSystem
from symsim._model.paths import base_name, below
from symsim._packages.distributions import read_text
from symsim._packages.owners import find_distribution
from symsim._python.script import Target

MAX_SEARCHED_SOURCES = 10_000


class Wrappers:
    """The sources of one package, which lies in the folder ``home`` below ``root``."""

    def __init__(self, files: FileSystem, root: str, home: str) -> None:
        self._files = files
        self._root = root
        self._home = home
        self._read = functools.cache(functools.partial(read_text, files))

    def all(self, target: Target) -> list[str]:
        """Return the modules that import a file anywhere."""
        return [name for name, _ in self._mentions(target)]

    def eager(self, target: Target) -> list[str]:
        """Return the modules that load a file whenever they are imported."""
        return [name for name, is_eager in self._mentions(target) if is_eager]

    def are_all_lazy(self, target: Target) -> bool:
        """Tell whether a file is imported, but only in a function, an ``if`` or a ``try``."""
        return {is_eager for _, is_eager in self._mentions(target)} == {False}

    def _mentions(self, target: Target) -> Iterator[tuple[str, bool]]:
        name = base_name(target.path).partition(".")[0]
        start = r"(?m)^([ \t]*)(?:from|import) [^\n#]*" if target.is_extension else "()"
        pattern = re.compile(rf"{start}\b{re.escape(name)}\b")
        for path in itertools.islice(self._sources(target), MAX_SEARCHED_SOURCES):
            parts = (below(path, self._root) or path).removesuffix(".py").split("/")
            if all(part.isidentifier() and not part.startswith("test") for part in parts):
                text = self._read(path)
                if indents := name in text and pattern.findall(text):
                    yield ".".join(parts).removesuffix(".__init__"), "" in indents

    def _sources(self, target: Target) -> Iterator[str]:
        files = self._files
        if distribution := find_distribution(files, target.path):
            return iter(distribution.members(r"\.py$"))
        wrapper = base_name(self._home).lstrip("_")  # SWIG's x.py beside _x.so
        beside = [files.join(self._root, wrapper + ".py"), *files.walk(self._home)]
        return (path for path in beside if path.endswith(".py"))
