"""The packages that dpkg has installed, from its status file and its lists of files."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator, Mapping

import attrs

from symsim._fs.files import FileSystem, Stamp
from symsim._model.paths import base_name
from symsim._packages.distributions import read_text, stamp_of

DATABASE = "/var/lib/dpkg"
_RELATION = re.compile(r"([\w.+-]+)(?::\w+)? *(?:\( *([<>=]+) *([^ )]+) *\))?")
_SIGNS = {"<<": (-1,), "<=": (-1, 0), "=": (0,), ">=": (0, 1), ">>": (1,)}


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Dpkg:
    """dpkg's database. Paths are kept without ``/usr``: since the merge, either may be listed.

    A package of a foreign architecture is named as apt names it, such as ``libc6:i386``.
    """

    files: FileSystem

    @functools.cached_property
    def owners(self) -> Mapping[str, str]:
        """The package that has each file, by the name of its list in dpkg's folder."""
        lines = (
            read_text(self.files, f"{DATABASE}/diversions").replace("\n/usr/", "\n/").split("\n")
        )
        # dpkg-divert(1): a path, where other packages' files of that path go, and who keeps it.
        triples = zip(lines[::3], lines[1::3], lines[2::3], strict=False)
        diversions = {path.removeprefix("/usr"): (moved, keeper) for path, moved, keeper in triples}
        index = {}
        for record in self.files.list_folder(f"{DATABASE}/info"):
            if record.endswith(".list"):
                package = record.removesuffix(".list")
                for line in read_text(self.files, f"{DATABASE}/info/{record}").split("\n"):
                    path = line.removeprefix("/usr")
                    if path in diversions and diversions[path][1] != package.partition(":")[0]:
                        path = diversions[path][0]
                    if not line.startswith(("/usr/share/", "/usr/include/")):
                        index[path] = package
        return index

    @functools.cached_property
    def contents(self) -> Mapping[str, list[str]]:
        """The paths of each package, by its name without the architecture."""
        found: dict[str, list[str]] = {}
        for path, package in self.owners.items():
            found.setdefault(package.partition(":")[0], []).append(path)
        return found

    @functools.cached_property
    def libraries(self) -> Mapping[str, list[str]]:
        """The paths of the shared libraries, by file name."""
        found: dict[str, list[str]] = {}
        for path in self.owners:
            if ".so" in path:
                found.setdefault(base_name(path), []).append(path)
        return found

    def owner_of(self, path: str) -> str | None:
        listed = self.owners.get(path.removeprefix("/usr"))
        if listed is None or listed in self._stanzas:
            return listed
        if ":" in listed:
            return listed.partition(":")[0]
        # The list's name has the architecture only if several can be installed side by side.
        return next((name for name in self._stanzas if name.startswith(f"{listed}:")), listed)

    def field(self, package: str, name: str) -> str:
        """Return a field of an installed package, such as its Version."""
        return _field(self._stanzas.get(package, ""), name)

    def depends(self, package: str) -> list[list[tuple[str, str, str]]]:
        """Return each dependency as its alternatives: a name, and perhaps a sign and a version."""
        text = f"{self.field(package, 'Pre-Depends')}, {self.field(package, 'Depends')}"
        return list(filter(None, map(_RELATION.findall, text.split(","))))

    def unmet(self, package: str) -> Iterator[tuple[str, str, str]]:
        """Yield the first alternative of each dependency that does not hold."""
        for alternatives in self.depends(package):
            choices = [(self._qualify(n, package), sign, bound) for n, sign, bound in alternatives]
            if not any(self._holds(*choice) for choice in choices):
                yield choices[0]

    def _qualify(self, name: str, dependent: str) -> str:
        """Name a dependency. It has its dependent's architecture, unless it serves them all."""
        architecture = dependent.partition(":")[2]
        if architecture and self.field(name, "Multi-Arch") not in ("foreign", "allowed"):
            return f"{name}:{architecture}"
        return name

    def md5(self, path: str) -> str | None:
        """Return the checksum that a file had when it was installed."""
        short = path.removeprefix("/usr")
        sums = read_text(self.files, f"{DATABASE}/info/{self.owners.get(short)}.md5sums")
        match = re.search(rf"(?m)^(\w{{32}})  (?:usr/)?{re.escape(short[1:])}$", sums)
        return match and match[1]

    def _holds(self, name: str, sign: str, bound: str) -> bool:
        if version := self.field(name, "Version"):
            return sign not in _SIGNS or _compare(version, bound) in _SIGNS[sign]
        provided = (_RELATION.findall(self.field(each, "Provides")) for each in self._stanzas)
        return any(name.partition(":")[0] == each[0] for found in provided for each in found)

    @functools.cached_property
    def _stanzas(self) -> Mapping[str, str]:
        texts = read_text(self.files, f"{DATABASE}/status").split("\n\n")
        present = [text for text in texts if not re.search("ok (config-files|not-inst)", text)]
        own = next((text for text in present if _field(text, "Package") == "dpkg"), "")
        native = ("", "all", _field(own, "Architecture") or "amd64")
        stanzas = {}
        for text in present:
            name, architecture = _field(text, "Package"), _field(text, "Architecture")
            stanzas[name if architecture in native else f"{name}:{architecture}"] = text
        return stanzas


def _field(stanza: str, name: str) -> str:
    match = re.search(rf"(?m)^{name}: (.*\S)", stanza)
    return match[1] if match else ""


def find_dpkg(files: FileSystem) -> Dpkg | None:
    """Return a machine's database, if it has one."""
    stamp = stamp_of(files, f"{DATABASE}/status")
    return (
        _read_database(files, stamp, stamp_of(files, f"{DATABASE}/diversions")) if stamp else None
    )


@functools.lru_cache(maxsize=4)
def _read_database(files: FileSystem, *_stamps: Stamp | None) -> Dpkg:
    return Dpkg(files=files)


def _compare(one: str, other: str) -> int:
    """Order two versions as deb-version(7) says: by epoch, upstream version and revision."""
    for ours, theirs in zip(_parts(one), _parts(other), strict=True):
        runs = (re.findall(r"([^0-9]*)([0-9]{0,30})", text) for text in (ours, theirs))
        for pair in itertools.zip_longest(*runs, fillvalue=("", "")):
            a, b = (([*map(_weight, text), 0], int(number or 0)) for text, number in pair)
            if a != b:
                return -1 if a < b else 1
    return 0


def _parts(version: str) -> tuple[str, str, str]:
    epoch, _, rest = version.partition(":") if ":" in version else ("", "", version)
    upstream, _, revision = rest.rpartition("-") if "-" in rest else (rest, "", "")
    return epoch, upstream, revision


def _weight(character: str) -> int:
    return -1 if character == "~" else ord(character) + (0 if character.isalpha() else 256)
