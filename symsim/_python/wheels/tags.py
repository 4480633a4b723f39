"""Sorts wheels, by their names, into sets that could be installed together."""

from __future__ import annotations

import re
from collections.abc import Sequence

import attrs

from symsim._model.paths import base_name
from symsim._packages.distributions import canonical_name

_NAME = re.compile(r"(?i)([^-]+)-.+-([^-]+)-([^-]+)-([^-]+)\.whl")
_PLATFORM = re.compile(r"(many|musl)?linux(?:_(\d{1,3})_(\d{1,3})|(\d{1,4}))?_(\w+)")
_LEGACY_GLIBC = {"1": (2, 5), "2010": (2, 12), "2014": (2, 17)}


@attrs.frozen(kw_only=True)
class Tags:
    """What a wheel's name says. A field is None if the wheel fits any.

    ``python`` is an exact version such as ``3.13t``; ``oldest`` is the least of a stable-ABI wheel.
    """

    path: str
    project: str
    python: str | None = None
    oldest: tuple[int, int] | None = None
    platform: str | None = None
    glibc: tuple[int, int] | None = None
    is_supported: bool = True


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
        if linux[1] == "many":
            glibc = (int(linux[2]), int(linux[3])) if linux[2] else _LEGACY_GLIBC.get(linux[4])
    is_cpython = bool(exact and (int(exact[1]), int(exact[2])) >= (3, 8)) or abi in ("abi3", "none")
    return Tags(
        path=path,
        project=canonical_name(project),
        python=exact and f"{exact[1]}.{exact[2]}{exact[3]}",
        oldest=stable and (int(stable[1]), int(stable[2])),
        platform=None if platform == "any" else platform,
        glibc=glibc,
        is_supported=is_cpython and (bool(linux) or platforms.startswith(("win", "any"))),
    )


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
    pairs = ((one.python, other.python), (one.platform, other.platform))
    return one.project != other.project and all(None in p or p[0] == p[1] for p in pairs)
