"""The libraries and versions that a set of files asks of the machine, read from the files alone."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs

from symsim._loaders.windows.names import (
    first_release_of_dll,
    first_releases,
    origin_of,
    with_extension,
)
from symsim._loaders.windows.toolsets import is_runtime, toolset_of
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.library_names import version_key
from symsim._model.macho import MachOBinary, dotted
from symsim._model.paths import base_name
from symsim._model.pe import PeBinary
from symsim._model.phrases import count, listing, symbol_lines

MSVC = "MSVC_"  # the family of the Visual C++ runtime, which has no symbol versions of its own
WINDOWS, MACOS = "WINDOWS_", "MACOS_"
MAIN_FAMILIES = (
    "GLIBC_",
    "GLIBCXX_",
    "CXXABI_",
    "GCC_",
    WINDOWS,
    MSVC,
    MACOS,
)  # in the order shown
_BY_SUBSYSTEM = {(6, 1): "6.1", (6, 2): "8.0", (6, 3): "8.1", (10, 0): "10.0.10240"}
_FIRST_IN = {"GLIBC_ABI_DT_RELR": "GLIBC_2.36"}  # a version that marks a feature of the loader


class Demand(NamedTuple):
    """One file's need of one version of a library. A ``shipped`` library is among the files.

    Where symbols have no versions, ``names`` are those that call for it.
    """

    binary: Binary
    library: str
    version: str
    shipped: bool = False
    names: tuple[str, ...] = ()

    @property
    def numbered(self) -> str:
        return _FIRST_IN.get(self.version, self.version)

    @property
    def family(self) -> str:
        return version_key(self.numbered)[0]

    @property
    def numbers(self) -> tuple[int, ...]:
        return version_key(self.numbered)[1]

    def exceeds(self, limit: str) -> bool:
        family, numbers = version_key(limit)
        padded = numbers + (0,) * len(self.numbers)
        return self.family.upper() == family.upper() and self.numbers > padded

    @property
    def symbols(self) -> list[str]:
        if self.names:
            return list(self.names)
        wanted = (self.library, self.version)
        return [s.name for s in self.binary.imports if (s.library, s.version) == wanted]


@attrs.frozen(eq=False, slots=False)
class Shipped:
    """Files that are shipped together. ``links`` are further paths that lead to them."""

    binaries: Sequence[Binary]
    links: Sequence[str] = ()

    def holder(self, user: Binary, name: str) -> Binary | None:
        """Return the file among them that answers to the name of a library."""
        return self._by_name.get((user.format, user.machine, _fold(user, name)))

    def holds(self, user: Binary, name: str) -> bool:
        return self.holder(user, name) is not None or name in self._link_names

    def outside_libraries(self) -> Iterator[tuple[Binary, str]]:
        """Yield each file with each library that it asks for and that is not among them."""
        for binary in self.binaries:
            names = [*filter(None, [binary.interpreter]), *binary.needed]
            if isinstance(binary, PeBinary):
                names = [] if binary.is_managed else [r.library for r in binary.requests]
            yield from ((binary, _fold(binary, n)) for n in names if not self.holds(binary, n))

    def _of_windows(self, binary: PeBinary) -> Iterator[Demand]:
        """A delay-loaded function is needed only if it is called."""
        if binary.kind == "program" and (release := _BY_SUBSYSTEM.get(binary.subsystem_version)):
            yield Demand(binary, "the header's subsystem version", WINDOWS + release)
        for request in binary.requests:
            is_systems = origin_of(with_extension(request.library)) in ("windows", "api-set")
            if is_systems and not (request.delayed or self.holds(binary, request.library)):
                library = _fold(binary, request.library)
                for name in request.hints:
                    if release := first_releases().get(name) or first_release_of_dll(library):
                        yield Demand(binary, library, WINDOWS + release, names=(name,))

    @functools.cached_property
    def demands(self) -> list[Demand]:
        """The versions that are needed of outside libraries, and of the operating system."""
        dlls = (binary for binary in self.binaries if isinstance(binary, PeBinary))
        demands = [demand for dll in dlls for demand in self._of_windows(dll)]
        for binary in self.binaries:
            if isinstance(binary, ElfBinary):
                needs = (n for n in binary.version_needs if not n.weak)
                outside = (n for n in needs if not self.holds(binary, n.library))
                demands += [Demand(binary, need.library, need.name) for need in outside]
            elif isinstance(binary, MachOBinary):
                demands.append(Demand(binary, "macOS", MACOS + dotted(binary.minimum_os)))
            elif isinstance(binary, PeBinary) and (toolset := toolset_of(binary)):
                version = "{}{}.{}".format(MSVC, *toolset)
                runtimes = (r.library for r in binary.requests if is_runtime(r.library))
                demands += [
                    Demand(binary, name, version, self.holds(binary, name))
                    for name in runtimes
                    if f"{toolset[0]}0" in name  # MinGW's linker has numbers of its own
                ]
        return demands

    @functools.cached_property
    def _by_name(self) -> Mapping[tuple[str, str, str], Binary]:
        return {
            (binary.format, binary.machine, _fold(binary, name)): binary
            for binary in self.binaries
            for name in (base_name(binary.path), binary.format == "elf" and binary.soname)
            if name
        }

    @functools.cached_property
    def _link_names(self) -> frozenset[str]:
        own = {binary.path for binary in self.binaries}
        return frozenset(base_name(path) for path in self.links if path not in own)


def _fold(user: Binary, name: str) -> str:
    if user.format == "pe":
        return with_extension(name).lower()
    return base_name(name) if name.startswith(("$", "@")) else name


def list_caveats(demands: Iterable[Demand]) -> Iterator[str]:
    """Yield what a floor that is drawn from some demands leaves out."""
    if any(demand.family == WINDOWS for demand in demands):
        yield "the release of Windows is a lower bound, as the table lacks some newer functions"


def newest(demands: Iterable[Demand]) -> Demand:
    """Return the demand for the highest version."""
    return max(demands, key=lambda demand: (demand.numbers, demand.version not in _FIRST_IN))


def describe_demands(demands: Sequence[Demand]) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """Return "a.so needs GLIBC_2.34", the lines that bear it out, and all the symbols."""
    ordered = sorted(demands, key=lambda demand: demand.numbers, reverse=True)
    users = list(dict.fromkeys(base_name(demand.binary.path) for demand in ordered))
    symbols = {name: demand for demand in reversed(ordered) for name in demand.symbols}
    names = sorted(symbols, key=lambda name: symbols[name].numbers, reverse=True)
    lines = [f"{count(len(names), 'symbol')} with such a version:"] if names else []
    shown = symbol_lines(names)
    for name, line in zip(names, shown, strict=False):
        is_count = len(shown) < len(names) and line is shown[-1]
        where = f"{symbols[name].version}, in {base_name(symbols[name].binary.path)}"
        lines.append(f"  {line}" if is_count else f"  {line} ({where})")
    verb = "needs" if len(users) == 1 else "need up to"
    return f"{listing(users, 3)} {verb} {newest(demands).version}", tuple(lines), tuple(names)
