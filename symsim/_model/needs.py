"""What some programs and libraries require of the machine that runs them."""

from __future__ import annotations

from typing import Any

import attrs

from symsim._model.display import Displayable
from symsim._model.findings import SCHEMA_VERSION, Skipped


@attrs.frozen(kw_only=True)
class Need:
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
class Needs(Displayable):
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

        def plain(needs: tuple[Need, ...]) -> list[dict[str, Any]]:
            return [attrs.asdict(n) | {"paths": [*n.paths], "symbols": [*n.symbols]} for n in needs]

        return {
            "schema_version": SCHEMA_VERSION,
            "versions": plain(self.versions),
            "libraries": plain(self.libraries),
            "unused": plain(self.unused),
            "assumptions": list(self.assumptions),
            "checked": list(self.checked),
            "skipped": [{"path": each.path, "reason": each.reason} for each in self.skipped],
            **({"files": [*self.files], "missing": [*self.missing]} if self.files else {}),
        }

    def __repr__(self) -> str:
        versions = [need.name for need in self.versions]
        return f"<Needs versions={versions} libraries={len(self.libraries)}>"
