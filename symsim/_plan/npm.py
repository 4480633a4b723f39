"""Installs an npm package, and holds its addons to the platform that its package.json names."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator

from symsim._formats.archives import Package
from symsim._formats.binaries import read_every_machine
from symsim._fs.display_names import PACKAGES
from symsim._fs.overlay import Overlay
from symsim._loaders.elf.platforms import c_library_of
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.paths import below, join

# npm's words for the formats and the machines.
_SYSTEMS = {"elf": "linux", "pe": "win32", "macho": "darwin"}
_CPUS = {"x86_64": "x64", "x86": "ia32", "aarch64": "arm64", "arm": "arm"}


def install_with_npm(files: Overlay, package: Package) -> None:
    files.mount(PACKAGES)
    for member in package.archive.members:
        path = join(PACKAGES, "node_modules", package.name, member.removeprefix("package/"))
        files.add_member(path, package.archive, member)


def find_unfit_addons(
    files: Overlay, package: Package, paths: Iterable[str]
) -> Iterator[FileError]:
    """Yield an error if none of a package's addons could load where npm would install it."""
    promised = package.platform.split("-")
    system, cpu, *_ = *promised, ""
    if package.kind != "npm" or system not in _SYSTEMS.values() or cpu not in _CPUS.values():
        return
    addons: list[Binary] = []
    for path in paths:
        if path.endswith(".node") and below(files.source(path), package.archive.path):
            with contextlib.suppress(FileError):  # its own task says what is wrong with it
                addons += read_every_machine(files, path)
    actual = [_platform_of(addon) for addon in addons]
    # Either side may leave the C library open.
    if addons and not any(each[: len(promised)] == promised[: len(each)] for each in actual):
        cause = f"it is for {'-'.join(actual[0])}, and package.json promises {package.platform}"
        yield FileError(addons[0].path, cause)


def _platform_of(addon: Binary) -> list[str]:
    words = (_SYSTEMS[addon.format], _CPUS.get(addon.machine, addon.machine), c_library_of(addon))
    return list(filter(None, words))
