"""The facts of a Mach-O file that dyld acts on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

import attrs

from symsim._model.binary import Binary
from symsim._model.symbols import Symbol

# An import's ordinal counts the file's dylibs from 1, or is one of these.
SELF, MAIN_PROGRAM, FLAT_LOOKUP, WEAK_LOOKUP = 0, -1, -2, -3
LIBSYSTEM = "/usr/lib/libSystem.B.dylib"  # every file links with it
Version = tuple[int, int]


def apple_name(machine: str) -> str:
    """Return a machine's name as Apple's tools spell it."""
    return "arm64" if machine == "aarch64" else machine


def dotted(version: Version) -> str:
    """Return a release of macOS as people write it."""
    return "{}.{}".format(*version)


def machine_of(architecture: str) -> str:
    """Return symsim's name for one of Apple's."""
    return "aarch64" if architecture == "arm64" else architecture


@attrs.frozen
class Dylib:
    """A library that a file is linked with, by its install name."""

    name: str
    is_weak: bool = False  # the file loads without it
    is_reexported: bool = False


@attrs.frozen(kw_only=True, eq=False)
class Imports:
    """The names that a file seeks in one way. The ``optional`` ones may stay unresolved."""

    ordinal: int
    library: str | None
    lazy: bool
    names: frozenset[str]
    optional: frozenset[str]

    def symbol(self, name: str) -> Symbol:
        binding: Literal["weak", "global"] = "weak" if name in self.optional else "global"
        return Symbol(name=name, library=self.library, binding=binding)


@attrs.frozen(kw_only=True, eq=False, repr=False)
class MachOBinary(Binary):
    """One architecture of a macOS program, dylib or bundle. ``machines`` are all that the file has.

    Names lack the underscore that the compiler puts before each, so they are spelled as in ELF.
    ``reexports`` gives the dylib's ordinal and the name there, for single names that live
    elsewhere. ``is_flat`` means -flat_namespace: no import names its library.
    """

    machines: tuple[str, ...] = ()
    dylibs: tuple[Dylib, ...] = ()
    rpaths: tuple[str, ...] = ()
    references: tuple[Imports, ...] = ()
    reexports: Mapping[str, tuple[int, str]] = attrs.field(factory=dict)
    weak_definitions: frozenset[str] = frozenset()
    writable: frozenset[str] = frozenset()
    platform: str = "macOS"
    minimum_os: Version = (0, 0)
    sdk: Version = (0, 0)
    is_flat: bool = False
    has_weak_definitions: bool = False
