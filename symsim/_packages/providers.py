"""Tells whether the dependencies of a package, which are not at hand, would bring a library."""

from __future__ import annotations

import functools
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import attrs

from symsim._model.findings import Skipped
from symsim._model.library_names import library_stem
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._packages.known_wheels import find_wheels
from symsim._packages.system_packages import debian_packages


@attrs.frozen
class AbsentDependencies:
    """The ``names`` that the packages called ``dependents`` require, and that were not given.

    The ``optional`` ones are only recommended or suggested.
    """

    names: Sequence[str] = ()
    dependents: Sequence[str] = ()
    is_debian: bool = False
    optional: Sequence[str] = ()

    def bring(self, library: str) -> bool | None:
        """Tell whether one of them brings a library; None if one might, and nothing shows it."""
        if any(_is_named_for(name, library) for name in self.optional):
            return True
        answers = {self._brings(name.lower(), library) for name in self.names}
        return True in answers or (None if None in answers else False)

    def without_suggestions_of(self, libraries: Sequence[str]) -> AbsentDependencies:
        """Return the same without the optional packages that would excuse these libraries."""
        kept = [n for n in self.optional if not any(_is_named_for(n, each) for each in libraries)]
        return attrs.evolve(self, optional=kept)

    def describe(self, libraries: Iterable[str]) -> list[str]:
        """Return the assumption about those of some libraries that they bring, if any."""
        names = listing(list(filter(self.bring, libraries)), 6)
        packages = listing([*self.names, *self.optional], 8)
        line = (
            f"{names} would come with a dependency that was not given "
            f"({packages}); the symbols needed from it are unchecked"
        )
        return [line] if names else []

    def leave_open(self, importers: Mapping[str, Sequence[str]]) -> Iterator[Skipped]:
        """Given the files that need each library, yield the libraries that may not be there."""
        advice = "give the package that has it too, or ship it"
        names = listing(self.names, 8)
        for library in (each for each in importers if self.bring(each) is None):
            paths = tuple(importers[library])
            users = listing(dict.fromkeys(map(base_name, paths)), 3)
            reason = f"it is needed by {users}, and not known to come with {names}"
            yield Skipped(library, reason, incomplete=True, advice=advice, importers=paths)

    def _brings(self, package: str, library: str) -> bool | None:
        for row in _table():
            if any(fnmatchcase(package, pattern) for pattern in row["names"]):
                return any(fnmatchcase(library.lower(), each) for each in row["libraries"])
        wheel = find_wheels([library], ()).get(library)
        known = (debian_packages().get(library), wheel and wheel.requirement)
        # One project may be split into several packages, as PySide6 is.
        is_sibling = _words(package)[:1] in [_words(name)[:1] for name in self.dependents]
        if is_sibling or any(_are_alike(package, each) for each in (library_stem(library), *known)):
            return True
        # Debian Policy 8.1 has each shared library in a package that is named for it.
        return None if package.startswith("lib") or not self.is_debian else False


def _is_named_for(package: str, library: str) -> bool:
    return _words(package)[:1] == _words(library)[:1]


def _are_alike(package: str, name: str | None) -> bool:
    """Tell whether two names share their stem, as pyarrow and libarrow_python do."""
    ours, theirs = _words(package), _words(name or "")
    if not (ours and theirs):
        return False
    return theirs[0].startswith(ours[0]) or (len(theirs[0]) > 2 and theirs[0] in "".join(ours))


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]{2,}", re.sub(r"^(?:lib|python3?-|py)", "", name.lower()))


@functools.cache
def _table() -> list[dict[str, list[str]]]:
    text = Path(__file__).with_name("providers.toml").read_text("utf-8")
    return list(tomllib.loads(text)["package"])
