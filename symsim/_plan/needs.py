"""Works out what some targets require of the machine, for ``needs`` and ``--max-version``."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

import attrs

from symsim._demangle.predicates import is_linker_defined
from symsim._fs.overlay import Overlay
from symsim._fs.system import System, files_of, vary
from symsim._loaders.recipes import make_recipe
from symsim._loaders.start import simulate
from symsim._loaders.windows.names import editions_without, is_of_windows, origin_of
from symsim._model.binary import SYSTEMS, Binary
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.findings import Skipped
from symsim._model.library_names import is_macos_system_path
from symsim._model.macho import LIBSYSTEM, MachOBinary
from symsim._model.needs import Need, Needs
from symsim._model.paths import base_name, below
from symsim._model.pe import PeBinary
from symsim._model.phrases import listing
from symsim._plan.contents import Contents, is_collection
from symsim._plan.plan import Plan
from symsim._plan.request import Request
from symsim._plan.scenario import Scenario
from symsim._python.wheels import supply
from symsim._rules.files.demands import MAIN_FAMILIES, MSVC, Demand, Shipped, list_caveats, newest

# The search rules that lead to what a file brings with it.
_OWN_RULES = (
    *("rpath", "runpath", "path"),
    *("program-folder", "dll-folder", "manifest", ".local"),
    *("LC_RPATH", "@loader_path", "@executable_path"),
)
_SYSTEM_FOLDERS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64")
_ORIGINS = {
    "api-set": "part of Windows",
    "redistributable": "Visual C++ Redistributable",
    "debug-runtime": "Visual Studio's debug runtime, which may not be shipped",
    "python": "Python",
    "host": "graphics driver",
}


def survey_needs(system: System, paths: Sequence[str]) -> Needs:
    """Return the needs of some simulated, absolute paths. A named file that is bad raises."""
    with Overlay(files_of(system)) as files:
        contents, system = Contents(files), vary(system, files=files)
        for path in paths:
            _add_target(contents, system, path)
        shipped = _as_shipped(contents)
        unused, unseen = _find_unused(system, shipped)
        platforms = sorted(set(map(_platform_of, shipped.binaries)))
        assumptions = ["libraries that code opens with dlopen or LoadLibrary are not listed"]
        if unseen:
            assumptions.append(f"{listing(unseen)} cannot be found here, and is taken to be used")
        unread = (Skipped(each.path, each.cause, incomplete=True) for each in contents.errors)
        return Needs(
            versions=tuple(need for each in platforms for need in _floors(shipped, each)),
            libraries=tuple(_outside_libraries(shipped)),
            unused=unused,
            assumptions=(*assumptions, *_shipped_runtimes(shipped), *list_caveats(shipped.demands)),
            checked=tuple(binary.path for binary in shipped.binaries),
            skipped=(*contents.skipped, *unread),
        )


def plan_version_limits(request: Request, paths: Sequence[str]) -> Plan:
    """Plan the comparison of what some targets need with ``max-version``."""
    files = request.overlay()
    contents = Contents(files)
    for path in paths:
        with contextlib.suppress(FileError):  # a script or a log; or its own task tells of it
            _add_target(contents, vary(request.system, files=files), path)
    shipped = _as_shipped(contents)
    covers = {files.real_path(binary.path): binary.path for binary in shipped.binaries}
    caveats = list(_shipped_runtimes(shipped))
    return Plan([Scenario(("files",), (shipped,), covers=covers, caveats=caveats)])


def _add_target(contents: Contents, system: System, path: str) -> None:
    """A single file comes with the libraries that its own RPATH or folder leads to."""
    is_single = not is_collection(contents.files, path)
    contents.add(path)
    if not is_single:
        return
    process = simulate(make_recipe(system, path))
    own = {contents.files.real_path(path)}
    for request in process.link_map.dependencies:
        found = request.provider
        if found and request.rule in _OWN_RULES and request.requester.real_path in own:
            is_systems = supply.is_platform_library(found.name) and any(
                below(found.real_path, folder) for folder in _SYSTEM_FOLDERS
            )
            if not (is_systems or found.assumed or found.real_path in own):
                own.add(found.real_path)
                contents.add(found.path)


def _as_shipped(contents: Contents) -> Shipped:
    distinct = {(contents.files.real_path(b.path), b.machine): b for b in contents.binaries[::-1]}
    return Shipped(list(reversed(distinct.values())), contents.paths)


def _shipped_runtimes(shipped: Shipped) -> Iterator[str]:
    """Their versions are left out, which would mislead if the loader did not reach them."""
    needed = ((b, name) for b in shipped.binaries if b.format == "elf" for name in b.needed)
    held = (
        name for b, name in needed if supply.is_platform_library(name) and shipped.holds(b, name)
    )
    if names := dict.fromkeys(held):
        yield f"the shipped {listing(names)} is loaded, and not the machine's"


def _platform_of(binary: Binary) -> str:
    """No machine runs the files of two platforms, so their needs are kept apart."""
    is_musl = any("musl" in base_name(name) for name in (binary.interpreter or "", *binary.needed))
    return f"{SYSTEMS[binary.format]} {binary.machine}{' (musl)' if is_musl else ''}"


def _floors(shipped: Shipped, platform: str) -> Iterator[Need]:
    own = {binary for binary in shipped.binaries if _platform_of(binary) == platform}
    families: dict[str, list[Demand]] = {}
    for demand in shipped.demands:
        if demand.binary in own:
            families.setdefault(demand.family, []).append(demand)
    first = MAIN_FAMILIES
    for family in sorted(families, key=lambda f: (first.index(f) if f in first else len(first), f)):
        top = newest(families[family])
        forcing = [demand for demand in families[family] if demand.numbers == top.numbers]
        note = f"of {listing(dict.fromkeys(demand.library for demand in forcing), 3)}"
        if family == MSVC:
            is_shipped = all(demand.shipped for demand in families[family])
            note = "the Visual C++ runtime, by the toolset" + (
                "; it is shipped" if is_shipped else ""
            )
        elif top.numbered != top.version:
            note += f", for {top.version}"
        yield Need(
            name=top.numbered,
            paths=_distinct(demand.binary.path for demand in forcing),
            symbols=_distinct(name for demand in forcing for name in demand.symbols),
            note=note,
            platform=platform,
        )


def _outside_libraries(shipped: Shipped) -> Iterator[Need]:
    for need, users in _by_library(shipped.outside_libraries()):
        yield attrs.evolve(need, note=_describe_library(need.name, users))


def _by_library(uses: Iterable[tuple[Binary, str]]) -> Iterator[tuple[Need, list[Binary]]]:
    users: dict[tuple[str, str], list[Binary]] = {}
    for binary, name in uses:
        users.setdefault((_platform_of(binary), name), []).append(binary)
    for (platform, name), binaries in sorted(users.items()):
        paths = _distinct(binary.path for binary in binaries)
        yield Need(name=name, paths=paths, platform=platform), binaries


def _describe_library(name: str, users: Sequence[Binary]) -> str | None:
    if users[0].format == "macho":
        return "part of macOS" if is_macos_system_path(name) else None
    if users[0].format == "elf":
        is_loader = any(user.interpreter == name for user in users)
        return "the loader" if is_loader else "graphics driver" if supply.is_driver(name) else None
    notes = [_ORIGINS.get(origin_of(name) or "")]
    if is_of_windows(name, max(user.bits for user in users)):
        lacking = editions_without(name)
        notes = [f"part of Windows, but absent from {lacking}" if lacking else "part of Windows"]
    requests = (r for user in users if isinstance(user, PeBinary) for r in user.requests)
    if all(request.delayed for request in requests if request.library.lower() == name):
        notes.append("delay-loaded")
    return "; ".join(filter(None, notes)) or None


def _find_unused(system: System, shipped: Shipped) -> tuple[tuple[Need, ...], list[str]]:
    """Return the libraries that supply no symbol to a file, and those that are not at hand."""
    uses: list[tuple[Binary, str]] = []
    unseen: dict[str, None] = {}
    for binary in shipped.binaries:
        idle = []
        if isinstance(binary, PeBinary):
            idle = [request.library.lower() for request in binary.requests if not request.hints]
        elif isinstance(binary, MachOBinary) and not binary.is_flat:
            used = {each.library for each in binary.references} | {LIBSYSTEM}
            idle = [d.name for d in binary.dylibs if not (d.name in used or d.is_reexported)]
        elif isinstance(binary, ElfBinary):
            find = _finder(system, binary)
            versioned = {need.library for need in binary.version_needs}
            # A program defines the variables that it copies from a library.
            wanted = binary.imports.names | (binary.exports.names if binary.interpreter else set())
            for name in binary.needed:
                if name in versioned or name.startswith(("libc.", "ld-", "ld64.")):
                    continue
                library = shipped.holder(binary, name) or find(name)
                if library is None:
                    unseen[name] = None
                elif all(map(is_linker_defined, wanted & library.exports.names)):
                    idle.append(name)
        uses += ((binary, name) for name in idle)
    return tuple(need for need, _ in _by_library(uses)), list(unseen)


def _finder(system: System, binary: ElfBinary) -> Callable[[str], Binary | None]:
    """Return a search for a file's libraries, which simulates its load when first asked."""

    @functools.cache
    def found() -> dict[str, Binary]:
        requests = simulate(make_recipe(system, binary.path)).link_map.dependencies
        return {r.name: r.provider.binary for r in requests if r.provider}

    return lambda name: found().get(name)


def _distinct(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))
