"""What some programs and libraries require of the machine that runs them."""

from __future__ import annotations

from typing import Any

import attrs

from symsim._model.display import Displayable
from symsim._model.findings import Skipped
from symsim._model.records import Document, Record


@attrs.frozen(kw_only=True)
class Need(Record):
    """A library or a version, and who asks for it.

    Attributes:
        name: A library as it is asked for, or a version such as ``GLIBC_2.28`` or ``MSVC_14.40``.
        paths: The files that ask for it.
        symbols: For a version, the raw names that are imported at it.
        note: What else is known of it, in words; or None.
        platform: Whose need it is, such as ``Linux x86_64`` or ``Windows aarch64``.
    """

    name: str
    paths: tuple[str, ...]
    symbols: tuple[str, ...] = ()
    note: str | None = None
    platform: str = ""


@attrs.frozen(kw_only=True, repr=False)
class Needs(Document, Displayable):
    """What ``needs`` returns.

    Attributes:
        versions: The lowest version of each family that will do, for each platform.
        libraries: The libraries that the targets ask for, and do not hold.
        unused: The libraries that files are linked with, and take no symbol from.
        assumptions: What could not be worked out, and what was taken for granted instead.
        checked: The paths of the files that were read.
        skipped: The programs and libraries among the targets that were not.
        files: If they were asked for, all the files and links to copy, sorted.
        missing: What ``files`` lacks because it is not found, in words.
    """

    versions: tuple[Need, ...]
    libraries: tuple[Need, ...]
    unused: tuple[Need, ...]
    assumptions: tuple[str, ...]
    checked: tuple[str, ...]
    skipped: tuple[Skipped, ...]
    files: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return it as plain data, as ``--format json`` prints it."""
        data = super().to_dict()
        return data if self.files else {k: data[k] for k in data if k not in ("files", "missing")}

    def __repr__(self) -> str:
        versions = [need.name for need in self.versions]
        return f"<Needs versions={versions} libraries={len(self.libraries)}>"
