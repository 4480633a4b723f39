"""The calls that a running program makes on its loader. A process is a program plus such steps."""

from __future__ import annotations

from typing import Literal, NamedTuple

import attrs

Scope = Literal["local", "global"]


class SourceLine(NamedTuple):
    """A line of a Python file, or with no ``line`` the whole file."""

    path: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


@attrs.frozen(kw_only=True)
class Open:
    """A call of dlopen or LoadLibraryEx.

    ``caller`` is the path of the module that makes the call, if not the program. ``flags`` are
    LoadLibraryEx's. An ``optional`` open is one whose failure the program expects and survives.
    ``module`` is the Python module whose import makes the call, and ``source`` the line of Python
    that names the library. Neither makes it another call. ``supplied`` are symbols that a
    host which is not at hand is taken to export.
    """

    name: str
    scope: Scope = "local"
    lazy: bool = False
    deepbind: bool = False
    noload: bool = False
    caller: str | None = None
    flags: int = 0
    optional: bool = False
    supplied: frozenset[str] = frozenset()
    module: str | None = attrs.field(default=None, eq=False)
    source: SourceLine | None = attrs.field(default=None, eq=False)

    @property
    def reason(self) -> str | None:
        """Why the call is made, for a reader: ``import torch``."""
        return self.module and f"import {self.module}"


@attrs.frozen(kw_only=True)
class SetDllDirectory:
    """A call of SetDllDirectory. None restores the default order."""

    folder: str | None


@attrs.frozen(kw_only=True)
class AddDllDirectory:
    """A call of AddDllDirectory, as ``os.add_dll_directory`` makes."""

    folder: str


@attrs.frozen(kw_only=True)
class SetDefaultDllDirectories:
    """A call of SetDefaultDllDirectories, with LOAD_LIBRARY_SEARCH flags."""

    flags: int


Step = Open | SetDllDirectory | AddDllDirectory | SetDefaultDllDirectories
