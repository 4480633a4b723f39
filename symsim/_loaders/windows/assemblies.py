"""Side-by-side assemblies: a manifest names them, and their files then beat any search.

See Microsoft's "Assembly Searching Sequence". Publisher policy and language folders are left out;
in the shared store, the newest build of the wanted major and minor version stands in for policy.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import attrs

from symsim._formats.binaries import read_binary
from symsim._formats.pe.manifest import parse_manifest
from symsim._fs.disk import Disk
from symsim._loaders.windows.target import Target
from symsim._model.errors import FileError
from symsim._model.paths import base_name, folder_of
from symsim._model.pe import Assembly, Manifest, PeBinary

MAX_ASSEMBLIES = 256  # for one module

_PROGRAM_MANIFEST, _DLL_MANIFEST = 1, 2  # resource numbers
_STORE_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_OF_WINDOWS = re.compile(r"microsoft\.windows\.", re.IGNORECASE)
_OF_VISUAL_STUDIO = re.compile(r"microsoft\.vc\d+\.", re.IGNORECASE)


@attrs.frozen(kw_only=True)
class Redirection:
    """Where a DLL's name leads, and the module whose manifest says so."""

    path: str
    source: str


@attrs.define(kw_only=True)
class Context:
    """A module's activation context: its redirections by lower-case name, and what went wrong."""

    files: dict[str, Redirection] = attrs.field(factory=dict)
    assemblies: list[Assembly] = attrs.field(factory=list)
    faults: list[str] = attrs.field(factory=list)
    assumptions: list[str] = attrs.field(factory=list)


def manifest_of(disk: Disk, binary: PeBinary) -> Manifest | None:
    """Return the manifest that governs a module's imports. A program's may lie beside it."""
    if binary.kind == "library":
        return binary.manifests.get(_DLL_MANIFEST)
    beside = disk.join(folder_of(binary.path), base_name(binary.path) + ".manifest")
    return binary.manifests.get(_PROGRAM_MANIFEST) or _read_manifest(disk, beside)


def activate(target: Target, disk: Disk, binary: PeBinary) -> Context:
    """Find the assemblies that a module's manifest names, and those that they name."""
    context, manifest = Context(), manifest_of(disk, binary)
    home = folder_of(binary.path)
    pending = [(manifest, home)] if manifest else []
    homes = (home, *_private_folders(disk, binary)) if manifest and manifest.dependencies else ()
    seen: set[str] = set()
    for manifest, folder in pending:
        if manifest.fault:
            context.assumptions.append(
                f"a manifest of {base_name(binary.path)} names nothing more than could "
                f"be read, though Windows may refuse it (error 14001): {manifest.fault}"
            )
        for name in manifest.files:
            place = Redirection(path=disk.join(folder, name), source=binary.path)
            context.files.setdefault(base_name(name).lower(), place)
        for wanted in manifest.dependencies:
            if wanted.name.lower() not in seen and len(seen) < MAX_ASSEMBLIES:
                seen.add(wanted.name.lower())
                context.assemblies.append(wanted)
                shared = _find_shared(target, disk, wanted, binary.machine)
                found = shared or _find_private(disk, wanted, homes)
                if not isinstance(found, str):
                    pending.append(found)
                elif not (wanted.optional or _is_taken_for_granted(target, wanted)):
                    context.faults.append(f"the assembly {_describe(wanted)}, {found}")
    return context


def _private_folders(disk: Disk, binary: PeBinary) -> list[str]:
    """Return the further folders that ``probing`` names: see "Application Configuration Files"."""
    home, name = folder_of(binary.path), base_name(binary.path)
    names = [name] if binary.kind == "program" else [f"{name}.{_DLL_MANIFEST}", name]
    configs = (_read_manifest(disk, disk.join(home, f"{each}.config")) for each in names)
    config = next(filter(None, configs), Manifest())
    return [disk.join(home, path) for path in config.private_paths if path.count("..") <= 2]


def _is_taken_for_granted(target: Target, wanted: Assembly) -> bool:
    """Visual Studio's assemblies are judged by the names of the DLLs imported from them."""
    of_studio = target.is_clean and _OF_VISUAL_STUDIO.match(wanted.name)
    return bool(of_studio or _OF_WINDOWS.match(wanted.name))


def _find_shared(
    target: Target, disk: Disk, wanted: Assembly, machine: str
) -> tuple[Manifest, str] | None:
    if target.windows is None or not wanted.token:
        return None
    store = disk.join(target.windows, "WinSxS")
    words = (_STORE_ARCHITECTURES.get(machine, machine), wanted.name, wanted.token, "")
    prefix, least = "_".join(words).lower(), _numbers(wanted.version)
    offered = {
        _numbers(name[len(prefix) :].partition("_")[0]): name
        for name in disk.files.list_folder(store)
        if name.lower().startswith(prefix)
    }
    fitting = [version for version in offered if version[:2] == least[:2] and version >= least]
    if not fitting:
        return None
    folder = disk.join(store, offered[max(fitting)])
    return Manifest(files=tuple(disk.files.list_folder(folder))), folder


def _find_private(disk: Disk, wanted: Assembly, homes: Sequence[str]) -> tuple[Manifest, str] | str:
    """Return an assembly's manifest and folder, or else the words for why there is none."""
    for path, manifest in _private_manifests(disk, wanted.name, homes):
        found = manifest.identity
        if found is None and not manifest.fault:
            return f"but {path} gives no assembly's name"
        if found is not None and not _matches(found, wanted):
            return f"but {path} is of {_describe(found)}"
        return manifest, folder_of(path)
    return f"and there is no {wanted.name}.manifest beside it or in a folder of that name"


def _matches(found: Assembly, wanted: Assembly) -> bool:
    same_version = not wanted.version or _numbers(found.version) == _numbers(wanted.version)
    return found.name.lower() == wanted.name.lower() and same_version


def _private_manifests(
    disk: Disk, name: str, homes: Sequence[str]
) -> Iterator[tuple[str, Manifest]]:
    for folder in (each for home in homes for each in (home, disk.join(home, name))):
        for extension, read in ((".dll", _embedded_manifest), (".manifest", _read_manifest)):
            path = disk.join(folder, name + extension)
            if manifest := read(disk, path):
                yield path, manifest


def _embedded_manifest(disk: Disk, path: str) -> Manifest | None:
    try:
        binary = read_binary(disk.files, path)
    except FileError:
        return None
    return binary.manifests.get(_PROGRAM_MANIFEST) if isinstance(binary, PeBinary) else None


def _read_manifest(disk: Disk, path: str) -> Manifest | None:
    if not disk.files.is_file(path):
        return None
    try:
        return parse_manifest(disk.files.read_bytes(path))
    except FileError as error:
        return Manifest(fault=str(error))


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]{1,9}", version)[:4]))


def _describe(assembly: Assembly) -> str:
    return f"{assembly.name} {assembly.version}".strip()
