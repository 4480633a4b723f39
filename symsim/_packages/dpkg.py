"""The packages that dpkg has installed, from its status file and its lists of files."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator, Mapping

import attrs

from symsim._fs.files import FileSystem, Stamp
from symsim._packages.distributions import read_text, stamp_of

_FOLDER = "/var/lib/dpkg"
_RELATION = re.compile(r"([\w.+-]+)(?::\w+)? *(?:\( *([<>=]+) *([^ )]+) *\))?")
_SIGNS = {"<<": (-1,), "<=": (-1, 0), "=": (0,), ">=": (0, 1), ">>": (1,)}


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Dpkg:
    """dpkg's database. Paths are kept without ``/usr``: since the merge, either may be listed."""

    files: FileSystem

    @functools.cached_property
    def owners(self) -> Mapping[str, str]:
        """The package that lists each file, with its architecture if dpkg adds that."""
        index = {}
        for record in self.files.list_folder(f"{_FOLDER}/info"):
            if record.endswith(".list"):
                for line in read_text(self.files, f"{_FOLDER}/info/{record}").split("\n"):
                    if not line.startswith(("/usr/share/", "/usr/include/")):
                        index[line.removeprefix("/usr")] = record.removesuffix(".list")
        return index

    @functools.cached_property
    def contents(self) -> Mapping[str, list[str]]:
        """The paths of each package, by its name without the architecture."""
        found: dict[str, list[str]] = {}
        for path, package in self.owners.items():
            found.setdefault(package.partition(":")[0], []).append(path)
        return found

    def owner_of(self, path: str) -> str | None:
        listed = self.owners.get(path.removeprefix("/usr"))
        return listed and listed.partition(":")[0]

    def field(self, package: str, name: str) -> str:
        """Return a field of an installed package, such as its Version."""
        match = re.search(rf"(?m)^{name}: (.*\S)", self._stanzas.get(package, ""))
        return match[1] if match else ""

    def depends(self, package: str) -> list[list[tuple[str, str, str]]]:
        """Return each dependency as its alternatives: a name, and perhaps a sign and a version."""
        text = f"{self.field(package, 'Pre-Depends')}, {self.field(package, 'Depends')}"
        return list(filter(None, map(_RELATION.findall, text.split(","))))

    def unmet(self, package: str) -> Iterator[tuple[str, str, str]]:
        """Yield the first alternative of each dependency that does not hold."""
        for choices in self.depends(package):
            if not any(self._holds(*choice) for choice in choices):
                yield choices[0]

    def md5(self, path: str) -> str | None:
        """Return the checksum that a file had when it was installed."""
        short = path.removeprefix("/usr")
        sums = read_text(self.files, f"{_FOLDER}/info/{self.owners.get(short)}.md5sums")
        match = re.search(rf"(?m)^(\w{{32}})  (?:usr/)?{re.escape(short[1:])}$", sums)
        return match and match[1]

    def _holds(self, name: str, sign: str, bound: str) -> bool:
        if version := self.field(name, "Version"):
            return sign not in _SIGNS or _compare(version, bound) in _SIGNS[sign]
        provided = (_RELATION.findall(self.field(each, "Provides")) for each in self._stanzas)
        return any(name == each[0] for relations in provided for each in relations)

    @functools.cached_property
    def _stanzas(self) -> Mapping[str, str]:
        texts = read_text(self.files, f"{_FOLDER}/status").split("\n\n")
        present = (text for text in texts if not re.search("ok (config-files|not-inst)", text))
        return {m[1]: text for text in present if (m := re.search(r"(?m)^Package: (\S+)", text))}


def find_dpkg(files: FileSystem) -> Dpkg | None:
    """Return a machine's database, if it has one."""
    stamp = stamp_of(files, f"{_FOLDER}/status")
    return _read_database(files, stamp) if stamp else None


@functools.lru_cache(maxsize=4)
def _read_database(files: FileSystem, _stamp: Stamp) -> Dpkg:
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
