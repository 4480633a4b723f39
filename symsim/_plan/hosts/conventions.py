"""Reads conventions.toml: the well-known hosts of plug-ins, for every format."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Sequence, Set
from pathlib import Path, PurePosixPath
from typing import Any

import attrs

from symsim._model.paths import base_name, with_slashes
from symsim._model.patterns import matches_any


@attrs.frozen(kw_only=True)
class Convention:
    """One host. conventions.toml explains the fields."""

    name: str
    programs: Sequence[str]
    symbols: Sequence[str] = ()
    libraries: Sequence[str] = ()
    marks: Sequence[str] = ()
    stable: bool = False

    def is_program(self, path: str) -> bool:
        return matches_any(base_name(path), self.programs)

    def has_library(self, name: str) -> bool:
        return matches_any(name.lower(), [pattern.lower() for pattern in self.libraries])

    def exported_among(self, symbols: Iterable[str]) -> set[str]:
        return {name for name in symbols if matches_any(name, self.symbols)}


def conventions_for(
    symbols: Collection[str], libraries: Collection[str], exports: Set[str] = frozenset()
) -> list[Convention]:
    """Return the hosts that would supply some of what a plug-in with these exports lacks."""
    known = (Convention(**table) for table in _tables()["host"])
    hosts = (each for each in known if not each.marks or not exports.isdisjoint(each.marks))
    return [h for h in hosts if h.exported_among(symbols) or any(map(h.has_library, libraries))]


def why_set_aside(folder: str) -> str | None:
    """Return the reason not to search a folder, if there is one."""
    path = with_slashes(folder)
    tables = (t for t in _tables()["aside"] if PurePosixPath(path).match(t["folder"]))
    return next((table["reason"] for table in tables), None)


@functools.cache
def _tables() -> dict[str, Any]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name("conventions.toml").read_text("utf-8"))


def describe_absent_host(convention: Convention) -> str:
    """Return the assumption that a plug-in is judged under, if its host is not at hand."""
    return (
        f"a host supplies what plug-ins take from {convention.name}; none is at hand, so that is "
        "not checked (name one with --host)"
    )
