"""Builds an environment around some packages, from this machine's Python or from stubs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence, Set

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.display_names import STUBS, WHEELS
from symsim._fs.overlay import Overlay
from symsim._fs.system import System, vary, with_host_dlls
from symsim._loaders.simulation import Simulation
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._packages.distributions import distributions_in
from symsim._packages.providers import AbsentDependencies
from symsim._packages.requirements import find_absent
from symsim._python.build import OLDEST
from symsim._python.discovery import active_pythons, pythons_of_version
from symsim._python.finder import Finder, parse_tag, tag_of
from symsim._python.interpreter import Interpreter, extension_tag
from symsim._python.script import Environment
from symsim._python.search_path import SITE, STDLIB, Entry, SearchPath, find_search_path, read_site
from symsim._python.wheels import supply
from symsim._python.wheels.stub_libraries import StubLibraries, can_find, is_musl, start_platform
from symsim._python.wheels.tags import Tags

_USUAL_VERSION = (3, 12)  # for packages that fit any


@attrs.frozen(kw_only=True)
class Stage:
    """An environment, and the libraries in it that are stubs or are assumed.

    The libraries in ``of_platform`` are left to the target system, and those in ``expected`` to the
    ``absent`` requirements. ``may_be_brought`` is all that those could bring, even if this machine
    has it. It ``is_installed`` if the user chose the Python, with all that is installed for it.
    """

    environment: Environment
    of_platform: tuple[str, ...]
    expected: tuple[str, ...]
    absent: AbsentDependencies = attrs.Factory(AbsentDependencies)
    may_be_brought: tuple[str, ...] = ()
    is_installed: bool = False

    def assumptions(self, requested: Set[str]) -> Iterator[str]:
        """State what is taken for granted about the libraries that were asked for."""
        python = self.environment.python
        yield from self.absent.describe(name for name in self.expected if name in requested)
        if of_platform := [name for name in self.of_platform if name in requested]:
            yield f"the target system has {listing(of_platform, 6)}, with all the symbols needed"
        if python.is_stub and not python.is_windows:
            yield f"no {python.label} for these files is installed, so Py* symbols are unchecked"


def install_wheels(files: Overlay, wheels: Sequence[Tags]) -> str:
    """Lay wheels out as an installer would, and return their site folder."""
    is_windows = any((wheel.platform or "").startswith("win") for wheel in wheels)
    version = next(filter(None, (wheel.python for wheel in wheels)), "3")
    site = f"{WHEELS}/{'Lib' if is_windows else f'lib/python{version}'}/site-packages"
    homes = {"purelib": site, "platlib": site, "data": WHEELS, "scripts": f"{WHEELS}/bin"}
    files.mount(WHEELS)
    for wheel in map(files.open_wheel, (each.path for each in wheels)):
        for member in wheel.members:
            data = re.fullmatch(r"[^/]+\.data/(\w+)/(.+)", member)
            home, rest = (homes.get(data[1], WHEELS), data[2]) if data else (site, member)
            files.add_member(f"{home}/{rest}", wheel, member)
    return site


def stage_packages(
    system: System,
    files: Overlay,
    site: str,
    natives: Sequence[str],
    wheels: Sequence[Tags],
    chosen: Interpreter | None,
) -> Stage | None:
    """Return an environment for the packages in a folder; None if no native file is readable.

    ``chosen`` is the interpreter that the user named. What is installed for it then counts too.
    """
    machine = next(filter(None, (wheel.machine for wheel in wheels)), None)
    binaries = _read_libraries(files, natives, system.platform, machine)
    if not binaries:
        return None
    files.mount(STUBS)
    system = vary(system, files=files)
    elves = [binary for binary in binaries if isinstance(binary, ElfBinary)]
    glibc = max((wheel.glibc for wheel in wheels if wheel.glibc), default=None)
    platform = start_platform(system, elves, None if chosen else glibc) if elves else None
    wanted = _wanted_python(system, site, binaries, wheels)
    python = chosen or (platform and _fitting_python(system, wanted, elves)) or wanted
    path = _own_path(system, python, site)
    if chosen is not None:
        path = find_search_path(system, chosen, from_cwd=False).led_by(site, SITE)
    absent = _absent_requirements(Finder(system, python, path), site)
    unshipped = _may_be_brought(files, site, binaries) if absent.names else []
    may_be_brought = [name for name in unshipped if absent.bring(name) is not False]
    expected, of_platform = _sort_needs(binaries, platform, may_be_brought)
    if not elves:
        system = with_host_dlls(system, expected)
        if wheels:  # they will be used in some other folder than ours
            system = vary(system, cwd=WHEELS)
    else:
        stubbed = [*of_platform, *expected]
        stubs = StubLibraries(files, STUBS, elves)
        stubs.add_libraries(stubbed)
        if python is wanted:
            python = attrs.evolve(python, program=stubs.add_python(platform, stubbed))
        env = system.env if platform else {}  # this machine's variables mean nothing to another
        searched = filter(None, (STUBS, env.get("LD_LIBRARY_PATH")))
        system = vary(system, env={**env, "LD_LIBRARY_PATH": ":".join(searched)})
    if site.startswith(WHEELS) and chosen is None:
        python = attrs.evolve(python, prefix=WHEELS, sees_base_packages=False)
    system = vary(system, files=files)
    return Stage(
        environment=Environment(system=system, python=python, search_path=path, partial=True),
        of_platform=tuple(of_platform),
        expected=tuple(expected),
        absent=absent,
        may_be_brought=tuple(may_be_brought),
        is_installed=chosen is not None,
    )


def _own_path(system: System, python: Interpreter, site: str) -> SearchPath:
    """Return the standard library, and a site folder with what its ``.pth`` files add and run."""
    stdlib = (Entry(folder=folder, origin=STDLIB) for folder in python.stdlib)
    own = read_site(system, python, site)
    return attrs.evolve(own, entries=(*stdlib, *own.entries))


def _read_libraries(
    files: Overlay, paths: Sequence[str], platform: str | None, machine: str | None
) -> list[Binary]:
    """Return the libraries for the machine of a wheel's tag, or else of the extension modules."""
    binaries = []
    for path in paths:
        try:
            binaries.append(read_binary(files, path, platform))
        except FileError:
            continue  # the loader reports it, if anything asks for it
    binaries = [binary for binary in binaries if binary.kind == "library"]
    binaries.sort(
        key=lambda b: (b.machine != machine, not (tag_of(b.path) or b.path.endswith(".pyd")))
    )
    return [
        b for b in binaries if (b.format, b.machine) == (binaries[0].format, binaries[0].machine)
    ]


def _wanted_python(
    system: System, site: str, binaries: Sequence[Binary], wheels: Sequence[Tags]
) -> Interpreter:
    """Describe the Python that some packages were built for. It has no files yet."""
    tags = list(filter(None, (tag_of(binary.path) for binary in binaries)))
    linked = (
        re.fullmatch(r"(?i)python(3)(\d{1,2})(t?)\.dll", n) for b in binaries for n in b.needed
    )
    stated = [
        *(parse_tag("cp" + wheel.python.replace(".", "")) for wheel in wheels if wheel.python),
        *map(parse_tag, tags),
        *(parse_tag("cp" + "".join(match.groups())) for match in linked if match),
    ]
    version, flags, _ = next(filter(None, stated), None) or (_any_version(system, wheels), "", "")
    sample = max(binaries, key=lambda binary: any("musl" in name for name in binary.needed))
    own = (tag for tag in tags if (parse_tag(tag) or ())[:2] == (version, flags))
    return Interpreter(
        executable="Python {}.{}".format(*version) + flags,
        program=binaries[0].path,
        version=version,
        machine=sample.machine,
        bits=sample.bits,
        format=sample.format,
        prefix=site,
        base_prefix=site,
        tag=next(own, extension_tag(version, sample, flags)),
        is_stub=True,
    )


def _any_version(system: System, wheels: Sequence[Tags]) -> tuple[int, int]:
    active = next((python.version for python in active_pythons(system)), _USUAL_VERSION)
    return max(active, OLDEST, *(wheel.oldest for wheel in wheels if wheel.oldest))


def _fitting_python(
    system: System, wanted: Interpreter, binaries: Sequence[ElfBinary]
) -> Interpreter | None:
    for python in pythons_of_version(system, wanted.version):
        if python.tag == wanted.tag and ("musl" in python.tag) == is_musl(binaries):
            return python
    return None


def alone_with(system: System, python: Interpreter, site: str) -> Environment:
    """Return the environment of an interpreter that has no packages but those of ``site``."""
    path = _own_path(system, python, site)
    is_partial = bool(_absent_requirements(Finder(system, python, path), site).names)
    return Environment(system=system, python=python, search_path=path, partial=is_partial)


def _absent_requirements(finder: Finder, site: str) -> AbsentDependencies:
    installed = list(finder.distributions())
    declarers = distributions_in(finder.files, site)
    names = (
        name for each in declarers for name in find_absent(each, installed, finder.python.markers)
    )
    return AbsentDependencies(list(dict.fromkeys(names)), [each.name for each in declarers])


def _may_be_brought(files: Overlay, site: str, binaries: Sequence[Binary]) -> list[str]:
    """Return the libraries that a requirement could bring. One in a RECORD here has been lost."""
    recorded = distributions_in(files, site)
    return [
        name
        for name in supply.left_to_others(supply.external_needs(binaries), binaries)
        if not any(each.members(rf"(?i)(?:^|/){re.escape(base_name(name))}$") for each in recorded)
    ]


def _sort_needs(
    binaries: Sequence[Binary], platform: Simulation | None, may_be_brought: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return the libraries that are left to absent requirements, and to an absent platform."""
    lacking = [name for name in supply.external_needs(binaries) if not can_find(platform, name)]
    if binaries[0].format == "pe":
        from symsim._loaders.windows.names import origin_of

        lacking = [name for name in lacking if origin_of(name) is None]
    of_platform = [
        n for n in lacking if supply.is_platform_library(n) or supply.is_python_runtime(n)
    ]
    return [n for n in lacking if n in may_be_brought and n not in of_platform], of_platform
