"""Stands in for the libraries that a package leaves to packages which are not at hand.

As with a wheel, each becomes a stub or an assumed DLL, so everything else is still checked.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence

from symsim._formats.archives import Package
from symsim._formats.binaries import read_binary
from symsim._fs.display_names import STUBS
from symsim._fs.files import FileSystem
from symsim._fs.overlay import Overlay
from symsim._fs.system import System, with_host_dlls
from symsim._loaders.windows.names import origin_of
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.library_names import library_stem
from symsim._model.paths import base_name
from symsim._packages.distributions import read_text
from symsim._packages.providers import AbsentDependencies
from symsim._plan.hosts.launch import searching_first
from symsim._plan.inventory import Inventory
from symsim._plan.plan import Plan
from symsim._python.wheels import supply
from symsim._python.wheels.stub_libraries import StubLibraries, can_find, start_platform

_STUBS = f"{STUBS}-of-packages"  # a Python package inside makes stubs of its own


def stand_in_for_dependencies(
    system: System, files: Overlay, packages: Sequence[Package], found: Inventory
) -> tuple[System, Plan]:
    """Return a system that has what the absent dependencies would bring, and what that leaves."""
    absent = _absent(files, packages)
    binaries = []
    if absent.names or absent.optional:
        for path in (*found.unix, *found.pe):
            with contextlib.suppress(FileError):  # the check reports it
                binaries.append(read_binary(files, path))
    # An installer may leave out what is only suggested, and a program must start without that.
    absent = absent.without_suggestions_of(_needed_by_programs(binaries))
    expected = _expected(binaries, packages, absent)
    elves = [binary for binary in binaries if isinstance(binary, ElfBinary)]
    if elves and packages[0].kind != "conda":  # conda's libraries come before the machine's
        platform = start_platform(system, elves, None)
        expected = [name for name in expected if not can_find(platform, name)]
    if not expected:
        return system, Plan()
    if stubbed := [name for name in expected if any(name in each.needed for each in elves)]:
        files.mount(_STUBS)
        StubLibraries(files, _STUBS, elves).add_libraries(stubbed)
        system = searching_first(system, [_STUBS])
    importers = {name: [b.path for b in binaries if name in b.needed] for name in expected}
    left = Plan(caveats=absent.describe(expected), skipped=list(absent.leave_open(importers)))
    return with_host_dlls(system, expected), left


def _absent(files: FileSystem, packages: Sequence[Package]) -> AbsentDependencies:
    given, is_debian = [package.name for package in packages], packages[0].kind == "deb"
    present = set(given)
    if is_debian:
        status = read_text(files, "/var/lib/dpkg/status")
        present.update(re.findall(r"(?m)^Package: (\S+)\n(?:.+\n)*?Status: .* installed$", status))
    unmet = (names for each in packages for names in each.requires if present.isdisjoint(names))
    required = list(dict.fromkeys(names[0] for names in unmet))
    optional = [name for each in packages for name in each.optional if name not in present]
    return AbsentDependencies(required, given, is_debian, optional)


def _needed_by_programs(binaries: Sequence[Binary]) -> list[str]:
    """Return the libraries that the programs among some files need, directly or through others."""
    by_name = {name: each for each in binaries for name in supply.names_of(each)}
    reached = [each for each in binaries if each.kind == "program"]
    for binary in reached:
        held = dict.fromkeys(filter(None, (by_name.get(name.lower()) for name in binary.needed)))
        reached += [each for each in held if each not in reached]
    return [name for binary in reached for name in binary.needed]


def _expected(
    binaries: Sequence[Binary], packages: Sequence[Package], absent: AbsentDependencies
) -> list[str]:
    """A library that the packages list, or have a link or an import library for, is their own."""
    names = (n for p in packages for n in (*p.listed, *p.archive.members, *p.archive.links))
    own = {library_stem(re.sub(r"(?i)(\.dll\.a|\.lib)$", ".dll", base_name(n))) for n in names}
    return [
        name
        for name in supply.left_to_others(supply.external_needs(binaries), binaries)
        if (library_stem(base_name(name)) or name) not in own
        if (is_brought := absent.bring(name)) is not False
        if not supply.is_c_library(name)
        if is_brought or origin_of(name) is None
    ]
