"""What is kept of a process so that it can be compared with another, away from its files."""

from __future__ import annotations

from collections.abc import Mapping

import attrs

from symsim._model.findings import Finding
from symsim._model.paths import base_name
from symsim._model.records import Record


@attrs.frozen(kw_only=True, repr=False)
class Library(Record):
    """One file of a process that is compared. Text that is not known is empty.

    Attributes:
        path: The path as the loader found it; for a missing library, the name that was asked for.
        status: ``loaded``, ``failed``, ``assumed``, ``missing`` or ``refused``.
        owner: The name and version of the package that installed it.
        found_by: The words for the rule that found it.
        system: True if it lies in one of the operating system's own folders.
        sha256: The digest of its bytes.
    """

    path: str
    status: str
    owner: str = ""
    found_by: str = ""
    system: bool = False
    sha256: str = ""

    @property
    def name(self) -> str:
        """The file's name without its folder."""
        return base_name(self.path)

    def __repr__(self) -> str:
        return f"<Library {self.path!r}: {self.status}>"


@attrs.frozen(kw_only=True)
class Uses:
    """The symbols that one library gets from another, or from none. Both are given by position."""

    importer: int
    provider: int | None
    symbols: tuple[str, ...]


@attrs.frozen(kw_only=True, eq=False)
class Snapshot:
    """A process with its program first. ``variables`` are only those that steer the loader."""

    title: str
    variables: Mapping[str, str]
    libraries: tuple[Library, ...]
    bindings: tuple[Uses, ...]
    findings: tuple[Finding, ...]
