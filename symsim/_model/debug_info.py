"""What debug information says of a file's C++ definitions, whether it is DWARF or CodeView."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import attrs

POINTER = "pointer"  # the type of every pointer and reference, as all are laid out alike
_MAX_SPELLING = 200


class Location(NamedTuple):
    """A line of source. ``path`` is empty if it is not recorded."""

    path: str = ""
    line: int = 0


class CompileUnit(NamedTuple):
    """A source file as it was compiled. ``name`` is empty in a PDB, whose types are pooled.

    ``options`` are the compiler's options that shape the code; None if they are not recorded.
    """

    name: str = ""
    compiler: str = ""
    options: tuple[str, ...] | None = None


class Part(NamedTuple):
    """A part of a class or an enum.

    ``position`` is an offset in bits (None for a virtual base), a vtable slot, or an enumerator's
    value. ``type`` is spelled alike for all compilers, as in ``int32[4]``, apart from template
    arguments.
    """

    kind: Literal["base", "member", "virtual function", "enumerator"]
    name: str
    position: int | None
    type: str = ""


class Layout(NamedTuple):
    """The definition of a class, a union or an enum that other source files can name.

    Attributes:
        name: Its qualified name.
        variety: What else tells it from other types of that name, such as an ABI tag.
        uses: The names of the types that its members hold or point to.
        is_plain: Whether C could have declared it: it has no scope, base or member function.
    """

    name: str
    variety: tuple[str, ...]
    size: int
    parts: tuple[Part, ...]
    location: Location
    uses: frozenset[str]
    is_plain: bool


class Definition(NamedTuple):
    """A function or a variable that other source files can name.

    ``uses`` has the names of the types in its signature. ``location`` is empty for a variable,
    and for a function that the compiler wrote.
    """

    unit: CompileUnit
    uses: frozenset[str]
    location: Location = Location()
    is_optimised: bool = True


@attrs.frozen(kw_only=True, eq=False)
class DebugInfo:
    """The definitions in one file, less those of C and of the standard library.

    Attributes:
        path: The file that holds the information, which may be a separate one.
        layouts: Each distinct definition of a type, with the first unit that has it.
        definitions: By linker's name, one for each distinct location.
        gap: Why some or all of it is not read, in words that follow the file's name.
        is_absent: True if the file has no debug information, and no file of it is found.
    """

    path: str = ""
    layouts: Mapping[Layout, CompileUnit] = attrs.field(factory=dict)
    definitions: Mapping[str, Sequence[Definition]] = attrs.field(factory=dict)
    gap: str | None = None
    is_absent: bool = False
    is_elsewhere: bool = False  # the file has none, and no separate file that matches is found


def is_reserved_scope(name: str) -> bool:
    """Tell a global name of the standard library or the compiler, which may vary by release."""
    return name == "std" or name.startswith("__") or (name[:1] == "_" and name[1:2].isupper())


def spell_unnamed(size: int, parts: Iterable[Part]) -> str:
    """Spell a class that has no name by its contents, or by their checksum if they are many."""
    words = (f"{part.type.partition('<')[0]} {part.name} @{part.position}" for part in parts)
    text = "; ".join(map(str.strip, words))
    if len(text) > _MAX_SPELLING:
        text = f"{size} bytes, checksum {zlib.crc32(ascii(text).encode()):08x}"
    return f"{{{text}}}"
