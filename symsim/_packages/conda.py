"""The packages of a conda environment, and its history, as ``conda-meta`` records them."""

from __future__ import annotations

import functools
import itertools
import json
import operator
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import attrs

from symsim._fs.files import FileSystem, Stamp
from symsim._model.paths import ancestors
from symsim._packages.distributions import read_text, stamp_of

# Packages whose later releases are empty, each with those that took its files over. To upgrade one
# alone, with --no-deps, would only remove its libraries.
CONDA_SUCCESSORS = {"libstdcxx-ng": ("libstdcxx",), "libgcc-ng": ("libgcc",)}

_CODE = re.compile(r"\.(?:so|dylib|a|o|dll|pyd|exe)\b|bin/|libexec/", re.IGNORECASE)
_CHANNEL = re.compile(r"\w[\w.:/%+~-]*")
_FILES = re.compile(r'"files"\s*:\s*\[([^\]]*)')
_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
}
_TOOLS = ("conda", "mamba", "micromamba")


@attrs.frozen(kw_only=True, eq=False, slots=False)
class CondaRecord:
    """One installed package. Its file is parsed only for more than its name and its files."""

    files: FileSystem
    prefix: str
    name: str
    version: str
    build: str

    @property
    def path(self) -> str:
        """Its file in ``conda-meta``."""
        name = f"{self.name}-{self.version}-{self.build}.json"
        return self.files.join(self.prefix, "conda-meta", name)

    @property
    def listed(self) -> list[str]:
        """Its files, from the prefix."""
        lists = _FILES.findall(self._text())
        return [name for text in lists for name in text.replace("\\\\", "/").split('"')[1::2]]

    @property
    def channel(self) -> str | None:
        """Its channel's address, or else name. None if it had none, or if that holds a secret."""
        channel = str(self._data.get("channel") or "")
        if url := self._data.get("url"):  # CHANNEL/SUBDIR/FILE
            channel, _, subdir = str(url).rpartition("/")[0].rpartition("/")
            if subdir != self._data.get("subdir"):
                return None
        # A password comes before "@", and conda's token after "/t/".
        return channel if _CHANNEL.fullmatch(channel) and "/t/" not in channel else None

    @property
    def has_named_channel(self) -> bool:
        """Whether the record gives its channel by name, as against by address."""
        return "://" not in str(self._data.get("channel"))

    def specs(self, field: str) -> list[tuple[str, str]]:
        """Return its ``depends`` or ``constrains``, each as a name and the rest of the spec."""
        lines = self._data.get(field)
        specs = (re.fullmatch(r"([\w.-]+) *(.*)", str(s)) for s in _as_list(lines))
        return [(m[1], m[2]) for m in specs if m and not m[1].startswith("__")]  # not virtual ones

    def fingerprint(self, relative: str) -> tuple[int | None, str | None]:
        """Return the size and the SHA-256 of a file as it was installed, where they are known."""
        paths = self._data.get("paths_data")
        for entry in _as_list(paths.get("paths") if isinstance(paths, dict) else None):
            if isinstance(entry, dict) and str(entry.get("_path")).replace("\\", "/") == relative:
                is_rewritten = "prefix_placeholder" in entry
                digest = entry.get(
                    "sha256_in_prefix", None if is_rewritten else entry.get("sha256")
                )
                size = entry.get("size_in_bytes")
                return (size if isinstance(size, int) else None), digest and str(digest)
        return None, None

    def meets(self, spec: str) -> bool:
        """Tell whether it matches a spec without its name, such as ``>=1.2,<2.0a0 h5*_0``."""
        versions, *build = spec.split() or ["*"]
        fits = any(
            all(_meets(self.version, term) for term in choice.split(","))
            for choice in versions.split("|")
        )
        return fits and all(fnmatchcase(self.build, pattern) for pattern in build[:1])

    def is_below(self, spec: str) -> bool:
        """Tell whether it is older than every version that a spec mentions."""
        versions = re.findall(r"\d[\w.]*", spec.partition(" ")[0])
        return bool(versions) and all(compare(self.version, each) < 0 for each in versions)

    def _text(self) -> str:
        return read_text(self.files, self.path)

    @functools.cached_property
    def _data(self) -> Mapping[str, Any]:
        try:
            data = json.loads(self._text())
        except (ValueError, RecursionError):
            return {}
        return data if isinstance(data, dict) else {}


@attrs.frozen(kw_only=True, eq=False, slots=False)
class CondaEnvironment:
    """A prefix, with its packages by name."""

    files: FileSystem
    prefix: str
    records: Mapping[str, CondaRecord]

    @functools.cached_property
    def owners(self) -> Mapping[str, Sequence[CondaRecord]]:
        """The packages that list each program and library, by its path from the prefix."""
        index: dict[str, list[CondaRecord]] = {}
        for record in self.records.values():
            for name in filter(_CODE.search, record.listed):
                index.setdefault(name, []).append(record)
        return index

    @property
    def platform(self) -> str:
        """The subdir of its native packages, such as ``linux-64``; empty if it has none."""
        subdirs = (str(each._data.get("subdir") or "noarch") for each in self.records.values())
        return next((subdir for subdir in subdirs if subdir != "noarch"), "")

    @property
    def tool(self) -> str:
        """The program that last changed it."""
        if self.files.exists(self.files.join(self.prefix, "conda-meta", "pixi")):
            return "pixi"
        used = re.findall(r"(?m)^# cmd: (?:\S*[/\\])?([a-z]+)", self._history)
        return next((name for name in reversed(used) if name in _TOOLS), "conda")

    def revisions(self) -> list[Revision]:
        """Return the transactions in ``conda-meta/history``, the latest first."""
        parts = re.split(r"(?m)^==> *(\S+).*<==\s*$", self._history)
        return [
            Revision(date=date, removed=_versions(text, "-"), added=_versions(text, "+"))
            for date, text in zip(parts[-2:0:-2], parts[:0:-2], strict=True)
        ]

    @property
    def _history(self) -> str:
        return read_text(self.files, self.files.join(self.prefix, "conda-meta", "history"))


@attrs.frozen(kw_only=True)
class Revision:
    """One transaction, with the versions that it removed and added by package name."""

    date: str
    removed: Mapping[str, str]
    added: Mapping[str, str]


def find_conda(files: FileSystem, path: str) -> CondaEnvironment | None:
    """Return the conda environment that holds a path."""
    for prefix in ancestors(path):
        if stamp := stamp_of(files, files.join(prefix, "conda-meta")):
            return _read_environment(files, prefix, stamp)
    return None


@functools.lru_cache(maxsize=8)
def _read_environment(files: FileSystem, prefix: str, _stamp: Stamp) -> CondaEnvironment:
    records = {}
    for entry in files.list_folder(files.join(prefix, "conda-meta")):
        if match := re.fullmatch(r"(.+)-([^-]+)-([^-]+)\.json", entry):
            name, version, build = match.groups()
            records[name] = CondaRecord(
                files=files, prefix=prefix, name=name, version=version, build=build
            )
    return CondaEnvironment(files=files, prefix=prefix, records=records)


def compare(one: str, other: str) -> int:
    """Order two versions as conda does (CEP 33): 1.1dev1 < 1.1a1 < 1.1 = 1.1.0 < 1.1post1."""
    zero = (2, 0, "")
    for ours, theirs in itertools.zip_longest(_segments(one), _segments(other), fillvalue=()):
        for a, b in itertools.zip_longest(ours, theirs, fillvalue=zero):
            if a != b:
                return -1 if a < b else 1
    return 0


def _segments(version: str) -> list[tuple[tuple[int, int, str], ...]]:
    def rank(part: str) -> tuple[int, int, str]:
        return (
            (2, int(part), "") if part.isdigit() else ({"dev": 0, "post": 3}.get(part, 1), 0, part)
        )

    epoch, _, rest = version[:200].lower().partition("+")[0].rpartition("!")
    texts = ("0" * t[:1].isalpha() + t for t in (epoch or "0", *re.split(r"[._-]", rest)))
    return [tuple(map(rank, re.findall(r"[0-9]+|[a-z]+", text))) for text in texts]


def _meets(version: str, term: str) -> bool:
    bound = term.lstrip("<>=!~")
    sign = term.removesuffix(bound)
    stem = bound.rstrip("*.")
    starts = not stem or f"{version}.".startswith(f"{stem}.")
    if sign == "~=":
        return compare(version, bound) >= 0 and _meets(version, bound.rpartition(".")[0] + "*")
    if sign == "=" or (stem != bound and sign in ("", "==", "!=")):
        return starts != (sign == "!=")
    return bool(_COMPARISONS.get(sign, operator.eq)(compare(version, stem), 0))


def _versions(text: str, sign: str) -> dict[str, str]:
    lines = (line.strip() for line in text.split("\n") if line.startswith(sign))
    parts = (line[1:].rpartition("::")[2].rsplit("-", 2) for line in lines)
    return {each[0]: each[1] for each in parts if len(each) == 3}


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
