"""The files whose definitions are compared, and what is said of those that cannot be."""

from __future__ import annotations

import abc
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from symsim._demangle.predicates import CPP_PREFIXES
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.debug_info import DebugInfo
from symsim._model.elf import ElfBinary
from symsim._model.faults import Fault
from symsim._model.phrases import listing
from symsim._rules.per_file import per_file

if TYPE_CHECKING:
    from symsim._formats.function_bodies import Body

RULE_NAME = "odr-violation"
_NAMED_FILES = 6


class Holder(abc.ABC):
    """An object or a module with debug information.

    ``module`` is equal for the objects of one link. ``name`` is for people.
    """

    def __init__(self, path: str, name: str, info: DebugInfo, module: Hashable) -> None:
        self.path, self.name, self.info, self.module = path, name, info, module

    @abc.abstractmethod
    def bindings(self) -> Mapping[str, str]:
        """Return the path of the file that supplies each name which this one defines or uses."""

    @abc.abstractmethod
    def bodies(self, names: Collection[str]) -> Mapping[str, Body]:
        """Return the code of those of some functions whose code can be read."""

    @abc.abstractmethod
    def defines(self, name: str) -> bool:
        """Tell whether it has a definition that other files can see."""


@attrs.frozen(kw_only=True)
class Comparison:
    """The holders of a link or a process, and how they meet.

    ``merged`` has, for each inline function or template of which one copy serves several files,
    those files, the winner first. ``opened`` pairs a module with one that it opens at run time.
    """

    files: FileSystem
    holders: Sequence[Holder]
    merged: Mapping[str, Sequence[Holder]]
    opened: Collection[tuple[Holder, Holder]] = ()


@attrs.frozen
class Violations:
    """What the rule found, and what it could not look at."""

    faults: Sequence[Fault] = ()
    unchecked: Sequence[str] = ()


def has_cpp(names: Iterable[str]) -> bool:
    """Tell whether some symbols show C++ code."""
    return any(name.startswith(CPP_PREFIXES) for name in names)


@per_file(otherwise=False)
def is_cpp_module(_files: FileSystem, binary: Binary) -> bool:
    """Tell whether a library or a program imports or exports a C++ name."""
    return has_cpp(binary.imports.names) or has_cpp(binary.exports.names)


@per_file(otherwise={})
def module_bodies(files: FileSystem, binary: Binary, names: frozenset[str]) -> Mapping[str, Body]:
    """Return the code of some functions that a library or a program exports."""
    from symsim._formats.function_bodies import read_linked_bodies

    return read_linked_bodies(files, binary, names) if isinstance(binary, ElfBinary) else {}


def describe_gaps(
    read: Iterable[tuple[str, DebugInfo, bool]], installed: Sequence[str], *, is_asked: bool
) -> Iterator[str]:
    """Yield a line for each reason why files were not compared.

    ``read`` has each file's name, its information, and whether its symbols show C++. Unless the
    rule ``is_asked`` for by name, a file that seems to be C need not have any.
    """
    names: dict[str, dict[str, None]] = {}
    for name, info, is_cpp in read:
        if (info.gap or info.is_absent) and (is_cpp or is_asked or not info.is_absent):
            names.setdefault(info.gap or "", {})[name] = None
    for gap, found in names.items():
        which = listing(found, len(found) if is_asked else _NAMED_FILES)
        why = gap or "has no debug information"
        subject = f"each of {which}" if len(found) > 1 else which
        yield f"not checked for {RULE_NAME}: {subject} {why}"
    if installed:
        yield (
            f"not checked for {RULE_NAME}: {listing(dict.fromkeys(installed), 3)}; "
            f"--select {RULE_NAME} reads the debug information of installed files too"
        )
