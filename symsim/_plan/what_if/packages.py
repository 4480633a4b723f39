"""Lays one package over a machine as pip, conda or dpkg would, with its record of files.

No dependency is resolved, and no script of the package is run.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from symsim._formats.archives import Package, open_package
from symsim._formats.binaries import read_binary
from symsim._fs.display_names import PACKAGES, WHEELS
from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from symsim._loaders.elf.platforms import c_library_of
from symsim._model.errors import FileError
from symsim._model.paths import below, join, relative_path
from symsim._packages.conda import CondaEnvironment, find_conda
from symsim._packages.distributions import Distribution, distributions_in, read_text
from symsim._packages.dpkg import DATABASE, find_dpkg
from symsim._plan.what_if.homes import Home
from symsim._python.interpreter import Interpreter
from symsim._python.wheels.staging import install_wheels
from symsim._python.wheels.tags import Tags, read_tags


class Installation(NamedTuple):
    """A package that was laid into a folder. The files of its old release are still to go."""

    name: str
    folder: str
    old_files: Sequence[str]


def install_wheel(files: Overlay, path: str, homes: Sequence[Home]) -> list[Installation]:
    """Install a wheel in each environment, where its old release is if it has one."""
    tags, staged = read_tags(path), _new_stage(files)
    staged_site = install_wheels(staged, [tags])
    new = next(iter(distributions_in(staged, staged_site)), None)
    if new is None:
        raise FileError(path, "is not a wheel: it has no .dist-info folder", "corrupt")
    if not (homes := [home for home in homes if home.sites]):
        raise FileError(path, "there is no Python to install it for; name one with --python")
    done = []
    for home in homes:
        variants = tags.for_each_machine() if tags.is_supported else []
        if home.python and not any(_is_installable(files, each, home.python) for each in variants):
            python = f"{home.python.label} on {home.python.machine_name}"
            raise FileError(path, f"is not a wheel for {home.python.executable}, a {python}")
        present = (each for site in home.sites for each in distributions_in(files.base, site))
        old = next((each for each in present if each.key == new.key), None)
        site = old.site if old else home.sites[0]
        for member in staged.walk(WHEELS):
            inner = below(member, staged_site)
            target = join(site, inner) if inner else join(home.prefix, below(member, WHEELS) or "")
            files.place(staged, {target: member})
        _write(files, join(site, new.info_folder, "RECORD"), _installed_record(new, home, site))
        gone = [*old.members(""), *files.base.walk(join(site, old.info_folder))] if old else []
        done.append(Installation(new.key, site, gone))
    return done


def _is_installable(files: Overlay, tags: Tags, python: Interpreter) -> bool:
    wanted = (tags.platform or "").partition(" ")[0]
    ours = c_library_of(read_binary(files, python.program)) if wanted in ("glibc", "musl") else None
    return tags.fits(python) and ours in (wanted, None)


def _installed_record(wheel: Distribution, home: Home, site: str) -> str:
    """Return RECORD with each file of ``NAME.data`` listed by where it is installed."""
    folders = {"purelib": site, "platlib": site, "data": home.prefix}

    def installed(match: re.Match[str]) -> str:
        return relative_path(join(folders[match[1]], match[2]), site)

    record = read_text(wheel.files, join(wheel.site, wheel.info_folder, "RECORD"))
    return re.sub(r"(?m)^[^/\n]+\.data/(purelib|platlib|data)/([^,\n]+)", installed, record)


def install_package(files: Overlay, path: str, homes: Sequence[Home]) -> list[Installation]:
    """Install a Debian package at the root, or a conda package in each conda environment."""
    staged = _new_stage(files)
    package = open_package(staged, path)
    staged.mount_archive(package.archive, PACKAGES)
    if package.kind == "deb":
        return [_install_deb(files, staged, package)]
    if package.kind != "conda":
        raise FileError(path, "is not a wheel, a conda package, a Debian package or a library")
    done = [
        _install_conda(files, staged, package, conda, home)
        for home in homes
        if (conda := find_conda(files.base, join(home.prefix, "_")))
    ]
    if not done:
        raise FileError(path, "is a conda package, and no target lies in a conda environment")
    return done


def _install_conda(
    files: Overlay, staged: Overlay, package: Package, conda: CondaEnvironment, home: Home
) -> Installation:
    archive, prefix = package.archive, conda.prefix
    if package.platform and conda.platform and package.platform != conda.platform:
        cause = f"is for {package.platform}, and {prefix} is for {conda.platform}"
        raise FileError(archive.path, cause)
    index = json.loads(package.metadata or "{}")
    python, depends = conda.records.get("python"), index.get("depends") or ()
    for spec in (each.removeprefix("python ") for each in depends if each.startswith("python ")):
        if python and not python.meets(spec):
            raise FileError(
                archive.path, f"is for Python {spec}, and {prefix} has {python.version}"
            )
    targets = {}
    for name in (*archive.members, *archive.links):
        if (inner := below(name, "site-packages")) and home.sites:  # a noarch Python package
            targets[name] = join(home.sites[0], inner)
        elif not name.startswith("info/"):
            targets[name] = join(prefix, name)
    _place_members(files, staged, package, targets)
    old = conda.records.get(package.name)
    record = index | {"files": [below(path, prefix) or path for path in targets.values()]}
    record["channel"] = old and old.channel  # which is where to go back to
    stem = f"{package.name}-{index.get('version', 0)}-{index.get('build', 0)}"
    _write(files, join(prefix, "conda-meta", stem.replace("/", "_") + ".json"), json.dumps(record))
    gone = [old.path, *(join(prefix, name) for name in old.listed)] if old else []
    return Installation(package.name, prefix, gone)


def _install_deb(files: Overlay, staged: Overlay, package: Package) -> Installation:
    archive, dpkg = package.archive, find_dpkg(files.base)
    targets = {name: f"/{name}" for name in (*archive.members, *archive.links)}
    _place_members(files, staged, package, targets)
    # A package that several architectures can have at once is listed under both its names.
    name, stems = package.name, [f"{package.name}:{package.platform}", package.name]
    lists = [f"{DATABASE}/info/{stem}.list" for stem in stems]
    own_list = next(filter(files.base.is_file, lists), lists[1])
    gone = [
        *read_text(files.base, own_list).splitlines(),
        own_list.removesuffix("list") + "md5sums",
    ]
    if dpkg:
        # Of two stanzas for one package, the later counts.
        stanza = re.sub(r"\n\s*\n", "\n", package.metadata.strip())
        status = f"{read_text(files, f'{DATABASE}/status').rstrip()}\n\n{stanza}\n"
        _write(files, f"{DATABASE}/status", f"{status}Status: install ok installed\n")
        _write(files, own_list, "\n".join(targets.values()))
    return Installation(f"{name}:{package.platform}".rstrip(":"), "/", gone)


def _new_stage(files: Overlay) -> Overlay:
    """Return files to open an archive on. It lies on our own machine, even if there is a root."""
    return files.closing(Overlay(FileSystem()))


def _place_members(
    files: Overlay, staged: Overlay, package: Package, targets: Mapping[str, str]
) -> None:
    files.place(staged, {target: join(PACKAGES, name) for name, target in targets.items()})
    links = package.archive.links
    files.link({target: links[name] for name, target in targets.items() if name in links})


def _write(files: Overlay, path: str, text: str) -> None:
    stage, source = _new_stage(files), join(PACKAGES, "record")
    stage.mount(PACKAGES)
    stage.add_file(source, text.encode(errors="surrogateescape"))
    files.place(stage, {path: source})
