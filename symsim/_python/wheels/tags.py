"""Sorts wheels, by their names, into sets that could be installed together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import attrs

from symsim._model.binary import Format
from symsim._model.paths import base_name
from symsim._packages.distributions import canonical_name
from symsim._python.interpreter import Interpreter

_NAME = re.compile(r"(?i)([^-]+)-.+-([^-]+)-([^-]+)-([^-]+)\.whl")
_PLATFORM = re.compile(r"(many|musl)?linux(?:_(\d{1,3})_(\d{1,3})|(\d{1,4}))?_(\w+)")
_MACOS = re.compile(r"macosx_(\d{1,3})_(\d{1,3})_(\w+)")
_MACOS_MACHINES = {"arm64": ("arm64", "universal2"), "x86_64": ("x86_64", "universal2", "intel")}
_FIRST_FOR_ARM = (11, 0)
# The last word of a platform, where the readers have another name for that machine.
_MACHINES = {
    "win32": "x86",
    "i686": "x86",
    "win_amd64": "x86_64",
    "win_arm64": "aarch64",
    "arm64": "aarch64",
    "armv6l": "arm",
    "armv7l": "arm",
    "ppc64le": "ppc64",
}
_LEGACY_GLIBC = {"1": (2, 5), "2010": (2, 12), "2014": (2, 17)}


@attrs.frozen(kw_only=True)
class Tags:
    """What a wheel's name says. A field is None if the wheel fits any.

    ``python`` is an exact version such as ``3.13t``; ``oldest`` is the least of a stable-ABI wheel,
    and ``stable_abis`` are those that it has, of ``abi3`` and ``abi3t``. ``macos`` has each machine
    with the oldest release for it.
    """

    path: str
    project: str
    python: str | None = None
    oldest: tuple[int, int] | None = None
    stable_abis: tuple[str, ...] = ()
    platform: str | None = None
    glibc: tuple[int, int] | None = None
    macos: tuple[tuple[str, tuple[int, int]], ...] = ()
    is_supported: bool = True

    @property
    def format(self) -> Format:
        return "macho" if self.macos else "pe" if (self.platform or "").startswith("win") else "elf"

    @property
    def machine(self) -> str | None:
        word = self.platform and self.platform.split()[-1]
        return word and _MACHINES.get(word, word)

    def for_each_machine(self) -> list[Tags]:
        """Return a universal wheel as if it were one for each of its machines."""
        each = (attrs.evolve(self, platform=f"macOS {m[0]}", macos=(m,)) for m in self.macos)
        return list(each) or [self]

    def suits_abi(self, python: Interpreter) -> bool:
        """Tell whether a Python has the ABI that the wheel was built for."""
        if self.stable_abis:
            is_new_enough = python.version >= (self.oldest or (3, 0))
            return is_new_enough and any(abi in python.stable_abis for abi in self.stable_abis)
        return self.python in (None, python.label.removeprefix("Python "))

    def fits(self, python: Interpreter) -> bool:
        """Tell whether it could be installed for a Python."""
        if not self.suits_abi(python):
            return False
        if self.platform is None or python.is_windows:
            return self.platform is None or python.tag.endswith(self.platform)
        is_new_enough = python.version >= (self.oldest or (3, 0))
        is_alike = self.format == python.format
        return is_new_enough and is_alike and self.platform.endswith(" " + python.machine_name)


def read_tags(path: str) -> Tags:
    """Return the tags of a wheel. One with a name of no known form is taken to fit anywhere."""
    name = _NAME.fullmatch(base_name(path)[-255:])
    if name is None:
        return Tags(path=path, project=path)
    project, interpreter, abi, platforms = name.groups()
    exact = re.fullmatch(r"cp(\d)(\d{1,2})(t?)[a-z]*", abi)
    stable = re.match(r"cp(\d)(\d{1,2})", interpreter)
    platform: str | None = platforms.partition(".")[0]
    glibc = None
    if linux := _PLATFORM.fullmatch(platform or ""):
        platform = f"{'musl' if linux[1] == 'musl' else 'glibc'} {linux[5]}"
        glibc = min(filter(None, map(_glibc_of, platforms.split("."))), default=None)
    stable_abis = tuple(each for each in abi.split(".") if each in ("abi3", "abi3t"))
    is_recent = exact and (int(exact[1]), int(exact[2])) >= (3, 8)
    is_cpython = bool(is_recent or stable_abis) or abi == "none"
    macos = tuple(_macos_of(platforms))
    return Tags(
        path=path,
        project=canonical_name(project),
        python=exact and f"{exact[1]}.{exact[2]}{exact[3]}",
        oldest=stable and (int(stable[1]), int(stable[2])),
        stable_abis=stable_abis,
        platform=None if platform == "any" else platform,
        glibc=glibc,
        macos=macos,
        is_supported=is_cpython and (bool(linux or macos) or platforms.startswith(("win", "any"))),
    )


def _macos_of(platforms: str) -> Iterator[tuple[str, tuple[int, int]]]:
    tags = _MACOS.findall(platforms)
    for machine, names in _MACOS_MACHINES.items():
        if releases := [(int(major), int(minor)) for major, minor, name in tags if name in names]:
            yield machine, max(min(releases), _FIRST_FOR_ARM if machine == "arm64" else (0, 0))


def _glibc_of(platform: str) -> tuple[int, int] | None:
    linux = _PLATFORM.fullmatch(platform)
    if linux is None or linux[1] != "many":
        return None
    return (int(linux[2]), int(linux[3])) if linux[2] else _LEGACY_GLIBC.get(linux[4])


def group_wheels(wheels: Sequence[Tags]) -> list[list[Tags]]:
    """Return the sets. A wheel that fits several Pythons or platforms joins every set it can."""
    groups: list[list[Tags]] = []
    for wheel in sorted(wheels, key=lambda each: (each.platform is None, each.python is None)):
        fitting = [group for group in groups if all(_agree(wheel, other) for other in group)]
        for group in fitting:
            group.append(wheel)
        if not fitting:
            rivals = next((g for g in groups if wheel.project in (w.project for w in g)), [])
            groups.append([*(other for other in rivals if _agree(wheel, other)), wheel])
    return [sorted(group, key=wheels.index) for group in groups]


def _agree(one: Tags, other: Tags) -> bool:
    if _excludes(one, other) or _excludes(other, one):
        return False
    pairs = ((one.python, other.python), (one.platform, other.platform))
    return one.project != other.project and all(None in p or p[0] == p[1] for p in pairs)


def _excludes(stable: Tags, exact: Tags) -> bool:
    """Tell whether a stable-ABI wheel is unfit for the one Python that another wheel needs."""
    version = re.fullmatch(r"(\d)\.(\d+)(t?)", exact.python or "")
    if version is None or not stable.stable_abis:
        return False
    is_too_old = (int(version[1]), int(version[2])) < (stable.oldest or (3, 0))
    return is_too_old or (bool(version[3]) and "abi3t" not in stable.stable_abis)
