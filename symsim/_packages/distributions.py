"""The distributions installed in a folder, as their ``.dist-info`` folders describe them."""

from __future__ import annotations

import base64
import contextlib
import csv
import functools
import json
import re
from collections.abc import Container, Mapping
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

import attrs

from symsim._formats.text import decode_text
from symsim._fs.files import FileSystem, Stamp
from symsim._model.errors import FileError
from symsim._model.library_names import is_library_name
from symsim._model.paths import base_name, folder_of, normalize

if TYPE_CHECKING:
    from packaging.metadata import RawMetadata

_NATIVE_ROW = re.compile(r"\.(?:so|dylib|pyd|dll|node)\b", re.IGNORECASE)


def read_text(files: FileSystem, path: str) -> str:
    """Return the text of an installer's file; none if it cannot be read."""
    try:
        return decode_text(files.read_bytes(path), path)
    except FileError:
        return ""


def stamp_of(files: FileSystem, path: str) -> Stamp | None:
    """Return what tells whether an installer's file or folder has changed; None if it is absent."""
    try:
        return files.stamp(path)
    except FileError:
        return None


def canonical_name(name: str) -> str:
    """Return a project's name as PEP 503 compares it."""
    return re.sub(r"[-_.]+", "-", name).lower()


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Distribution:
    """One installed project. Its files are read when they are first asked for."""

    files: FileSystem
    site: str
    info_folder: str

    @property
    def name(self) -> str:
        return self._field("Name") or self.info_folder.removesuffix(".dist-info").partition("-")[0]

    @property
    def key(self) -> str:
        """The name in the form that is compared, from the folder's name alone."""
        return canonical_name(self.info_folder.removesuffix(".dist-info").rpartition("-")[0])

    @property
    def version(self) -> str:
        stem = self.info_folder.removesuffix(".dist-info")
        return self._field("Version") or stem.partition("-")[2]

    @property
    def requirements(self) -> list[str]:
        """The Requires-Dist lines, unparsed."""
        return self._metadata.get("requires_dist", [])

    @property
    def requires_python(self) -> str:
        """The specifier of the Pythons that it runs on."""
        return self._metadata.get("requires_python", "")

    @property
    def installer(self) -> str:
        """The tool that installed it, such as ``pip``, without its version."""
        return self._read("INSTALLER").strip().lower().partition(" ")[0]

    @property
    def origin(self) -> str | None:
        """Where it came from, in words; None for an index that its name alone may lead to.

        A remote address is not quoted, as any part of it may be a secret.
        """
        text = self._read("direct_url.json")  # PEP 610
        if text:
            with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
                url = urlsplit(str(json.loads(text)["url"]))
                if url.scheme == "file":
                    return unquote(url.path)
            return f"the address in {self.info_folder}/direct_url.json"
        # The public index takes no local version, such as 2.1+cpu.
        _, is_local, label = self.version.partition("+")
        return f"the index that has its +{label} builds" if is_local else None

    @property
    def has_direct_url(self) -> bool:
        """Whether it was installed from a file, a folder or a repository."""
        return bool(self._read("direct_url.json"))

    @property
    def is_from_an_archive(self) -> bool:
        """Whether it was installed by the path or the address of a wheel or an sdist."""
        return '"archive_info"' in self._read("direct_url.json")

    @property
    def has_native_code(self) -> bool:
        return bool(self.libraries)

    @property
    def tags(self) -> list[str]:
        """The compatibility tags of the wheel that it came from."""
        return re.findall(r"(?mi)^Tag:[ \t]*(\S+)", self._read("WHEEL"))

    @functools.cached_property
    def size(self) -> int:
        """The bytes that its files take."""
        return sum(_size_in(row) or 0 for row in self.rows.values())

    @functools.cached_property
    def rows(self) -> Mapping[str, list[str]]:
        """The rows of RECORD, by each file's path from the site folder."""
        return _parse_rows(self._record.split("\n"))

    @functools.cached_property
    def libraries(self) -> Mapping[str, int | None]:
        """The size of each library and extension module. They are few among thousands of rows."""
        lines = (line for line in self._record.split("\n") if _NATIVE_ROW.search(line))
        rows = _parse_rows(list(lines))
        return {name: _size_in(row) for name, row in rows.items() if is_library_name(name)}

    def fingerprint(self, relative: str) -> tuple[int | None, str | None]:
        """Return the size and the SHA-256 of a file as it was installed, where RECORD has them."""
        kind, _, encoded = "".join(self.rows.get(relative, [])[1:2]).partition("=")
        digest = b""
        with contextlib.suppress(ValueError):
            digest = base64.urlsafe_b64decode(encoded + "==") if kind == "sha256" else b""
        return _size_in(self.rows.get(relative, [])), digest.hex() if len(digest) == 32 else None

    def mentions(self, text: str) -> bool:
        """Tell whether a text occurs anywhere in RECORD."""
        return text in self._record

    def lists(self, relative: str) -> bool:
        """Tell whether RECORD holds a path."""
        return relative in self._paths

    def members(self, pattern: str) -> list[str]:
        """Return the absolute paths of the files whose RECORD entry holds a regular expression."""
        found = filter(re.compile(pattern).search, self.rows)
        return [normalize(self.files.join(self.site, name)) for name in found]

    def packages(self) -> list[str]:
        """Return the names of its top-level packages."""
        return [base_name(folder_of(path)) for path in self.members(r"^\w+/__init__\.py$")]

    @functools.cached_property
    def extension_modules(self) -> frozenset[str]:
        """The dotted names of its extension modules, and of libraries that are named like one."""
        stems = re.findall(r"(?m)^([\w/]++)(?:\.[\w-]+)?\.(?:so|pyd),", self._record)
        return frozenset(stem.replace("/", ".") for stem in stems)

    @functools.cached_property
    def _paths(self) -> Container[str]:
        if '"' in self._record:  # only then is the slower CSV reader needed
            return self.rows
        return {line.partition(",")[0].removeprefix("./") for line in self._record.splitlines()}

    @functools.cached_property
    def _record(self) -> str:
        return self._read("RECORD").replace("\\", "/")

    @functools.cached_property
    def _headers(self) -> str:
        return self._read("METADATA").partition("\n\n")[0]

    @functools.cached_property
    def _metadata(self) -> RawMetadata:
        from packaging.metadata import parse_email

        return parse_email(self._headers)[0]

    def _field(self, name: str) -> str | None:
        match = re.search(rf"(?mi)^{name}:[ \t]*(\S+)", self._headers)
        return match[1] if match else None

    def _read(self, name: str) -> str:
        return read_text(self.files, self.files.join(self.site, self.info_folder, name))

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()


def _parse_rows(lines: list[str]) -> dict[str, list[str]]:
    try:
        rows = list(csv.reader(lines))
    except csv.Error:
        rows = [line.split(",") for line in lines]
    return {row[0].removeprefix("./"): row for row in rows if row and row[0]}


def _size_in(row: list[str]) -> int | None:
    text = "".join(row[2:3]).strip()
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else None


def distributions_in(files: FileSystem, site: str) -> tuple[Distribution, ...]:
    """Return the distributions of a folder. The answer is kept until the folder changes."""
    stamp = stamp_of(files, site)
    return _distributions(files, site, stamp) if stamp else ()


@functools.lru_cache(maxsize=512)
def _distributions(files: FileSystem, site: str, _stamp: Stamp) -> tuple[Distribution, ...]:
    names = (name for name in files.list_folder(site) if name.endswith(".dist-info"))
    return tuple(Distribution(files=files, site=site, info_folder=name) for name in names)
