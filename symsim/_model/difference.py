"""How two processes differ."""

from __future__ import annotations

from typing import Any, Literal

import attrs

from symsim._model.display import Displayable
from symsim._model.findings import Finding
from symsim._model.records import Document, Record
from symsim._model.snapshot import Library

Change = Literal["missing", "found", "replaced", "changed", "added", "removed", "relocated"]


@attrs.frozen(kw_only=True)
class LibraryChange(Record):
    """A library that differs.

    Attributes:
        name: Its file name.
        change: ``missing`` (only the first process gets a file) or ``found`` (only the second
            does); ``replaced`` (another copy wins); ``changed`` (other bytes); ``added`` or
            ``removed`` (only one asks for it); ``relocated`` (the same bytes, at another path).
        first: The library in the first process, if it is there.
        second: The same for the second.
    """

    name: str
    change: Change
    first: Library | None
    second: Library | None


@attrs.frozen(kw_only=True)
class BindingMove(Record):
    """References that both processes have, and bind to different libraries.

    Attributes:
        importer: The path, in the second process, of the file that holds them.
        first: The path of their provider in the first process; None if there is none.
        second: The same for the second.
        symbols: Their raw names.
    """

    importer: str
    first: str | None
    second: str | None
    symbols: tuple[str, ...]


@attrs.frozen(kw_only=True)
class VariableChange(Record):
    """A variable that steers the loader, and differs.

    Attributes:
        name: Such as ``LD_LIBRARY_PATH``.
        first: Its value for the first process; None if it is not set.
        second: The same for the second.
    """

    name: str
    first: str | None
    second: str | None


@attrs.frozen(kw_only=True, repr=False)
class Difference(Document, Displayable):
    """The result of ``diff``. It is false if the same bytes load and bind alike, wherever they lie.

    Attributes:
        libraries: The libraries that differ, the likeliest culprits first.
        bindings: The bindings that moved.
        variables: The loader's variables that differ.
        new_findings: The findings that only the second process has.
        gone_findings: The findings that only the first has.
    """

    libraries: tuple[LibraryChange, ...] = ()
    bindings: tuple[BindingMove, ...] = ()
    variables: tuple[VariableChange, ...] = ()
    new_findings: tuple[Finding, ...] = ()
    gone_findings: tuple[Finding, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the difference as plain data, as ``symsim diff --format json`` prints it."""
        return super().to_dict() | {"same": not self}

    def __bool__(self) -> bool:
        changed = any(library.change != "relocated" for library in self.libraries)
        return changed or bool(self.bindings or self.new_findings or self.gone_findings)

    def __repr__(self) -> str:
        return (
            f"<Difference libraries={len(self.libraries)} "
            f"bindings={sum(len(move.symbols) for move in self.bindings)} "
            f"new_findings={len(self.new_findings)} gone_findings={len(self.gone_findings)}>"
        )
