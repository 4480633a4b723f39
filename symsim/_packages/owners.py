"""Names the package that installed a file: from RECORD, conda-meta or dpkg's lists."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from typing import Literal

import attrs

from symsim._fs.files import FileSystem, Stamp
from symsim._model.errors import FileError
from symsim._model.library_names import is_library_name
from symsim._model.paths import ancestors, is_absolute, normalize, relative_path
from symsim._packages.distributions import Distribution, distributions_in, read_text

_DPKG = "/var/lib/dpkg"
_CODE = re.compile(r"\.(?:so|a|o|dll|pyd|exe)\b|bin/|libexec/", re.IGNORECASE)
_CONDA_FILES = re.compile(r'"files"\s*:\s*\[([^\]]*)')


@attrs.frozen(kw_only=True)
class Owner:
    """An installed package. ``distribution`` is set for those that have a RECORD."""

    name: str
    version: str
    kind: Literal["python", "conda", "dpkg"]
    distribution: Distribution | None = attrs.field(default=None, eq=False, repr=False)

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()


def find_owner(files: FileSystem, path: str) -> Owner | None:
    """Return the package that a file belongs to, if any says so.

    RECORD is asked about any file; conda and dpkg about programs and libraries.
    """
    if not is_absolute(path):
        return None
    spellings = list(dict.fromkeys((files.real_path(path), normalize(path))))
    for finder in (_python_owner, _conda_owner, _dpkg_owner):
        for spelling in spellings:
            if owner := finder(files, spelling):
                return owner
    return None


def find_distribution(files: FileSystem, path: str) -> Distribution | None:
    """Return the Python distribution whose RECORD lists a file."""
    path = normalize(path)
    for site in _sites_near(files, path):
        relative = relative_path(path, site)
        claims = [d for d in distributions_in(files, site) if d.lists(relative)]
        if len(claims) > 1 and files.is_file(path):  # one installation overwrote another's file
            size = str(files.stat(path).st_size)
            claims.sort(key=lambda claim: claim.sizes[relative] != size)
        if claims:
            return claims[0]
    return None


def site_folders(files: FileSystem, prefix: str) -> list[str]:
    """Return the folders below an installation prefix that hold Python packages."""
    found = [files.join(prefix, "Lib", "site-packages")]
    for lib in (files.join(prefix, "lib"), files.join(prefix, "lib64")):
        for name in files.list_folder(lib):
            if name.startswith("python3"):
                found += [files.join(lib, name, f"{kind}-packages") for kind in ("site", "dist")]
    return list({files.real_path(f): f for f in reversed(found) if files.is_folder(f)}.values())


def _sites_near(files: FileSystem, path: str) -> Iterator[str]:
    yield from ancestors(path)
    # A wheel's data files go beside the site folder, into PREFIX/lib or PREFIX/Library/bin.
    for prefix in list(ancestors(path))[1:4]:
        if prefix not in ("/", "/usr"):
            yield from site_folders(files, prefix)


def _python_owner(files: FileSystem, path: str) -> Owner | None:
    found = find_distribution(files, path)
    if found is None:
        return None
    return Owner(name=found.name, version=found.version, kind="python", distribution=found)


def _conda_owner(files: FileSystem, path: str) -> Owner | None:
    for prefix in ancestors(path):
        folder = files.join(prefix, "conda-meta")
        if stamp := _stamp(files, folder):
            return _conda_index(files, folder, stamp).get(relative_path(path, prefix))
    return None


@functools.lru_cache(maxsize=8)
def _conda_index(files: FileSystem, folder: str, _stamp: Stamp) -> Mapping[str, Owner]:
    index: dict[str, Owner] = {}
    for record in files.list_folder(folder):
        parts = record.rsplit("-", 2)  # NAME-VERSION-BUILD.json
        if record.endswith(".json") and len(parts) == 3:
            owner = Owner(name=parts[0], version=parts[1], kind="conda")
            for listed in _CONDA_FILES.findall(read_text(files, files.join(folder, record))):
                names = listed.replace("\\\\", "/").split('"')[1::2]
                index.update(dict.fromkeys(filter(_CODE.search, names), owner))
    return index


def _dpkg_owner(files: FileSystem, path: str) -> Owner | None:
    if not path.startswith(("/usr/", "/lib", "/bin/", "/sbin/", "/opt/")):
        return None
    stamp = _stamp(files, f"{_DPKG}/status")
    return _dpkg_index(files, stamp).get(path.removeprefix("/usr")) if stamp else None


@functools.lru_cache(maxsize=4)
def _dpkg_index(files: FileSystem, _stamp: Stamp) -> Mapping[str, Owner]:
    """Index paths without their ``/usr``: since the merge, either spelling may be listed."""
    status = read_text(files, f"{_DPKG}/status")
    versions = dict(re.findall(r"(?m)^Package: (\S+)\n(?:.+\n){0,40}?Version: (\S+)", status))
    index: dict[str, Owner] = {}
    for record in files.list_folder(f"{_DPKG}/info"):
        if record.endswith(".list"):
            name = record.removesuffix(".list").partition(":")[0]
            owner = Owner(name=name, version=versions.get(name, ""), kind="dpkg")
            for line in read_text(files, f"{_DPKG}/info/{record}").split("\n"):
                if not line.startswith(("/usr/share/", "/usr/include/")):
                    index[line.removeprefix("/usr")] = owner
    return index


def _stamp(files: FileSystem, path: str) -> Stamp | None:
    try:
        return files.stamp(path)
    except FileError:
        return None


def programs_of_package(files: FileSystem, path: str) -> list[str]:
    """Return what may be programs in a file's package, and in the Debian packages that it needs."""
    owner = find_owner(files, path)
    if owner is None or owner.kind == "python":
        return []
    if owner.kind == "conda":
        prefixes = (p for p in ancestors(path) if _stamp(files, files.join(p, "conda-meta")))
        folders = [files.join(prefix, name) for prefix in prefixes for name in ("bin", "sbin")]
        return [
            files.join(folder, name) for folder in folders for name in files.list_folder(folder)
        ]
    stanza = rf"(?m)^Package: {re.escape(owner.name)}\n(?:.+\n)*?Depends: (.*)"
    depends = re.findall(stanza, read_text(files, f"{_DPKG}/status"))
    names = {owner.name, *re.findall(r"(?:^|[,|] )([\w.+-]+)", "".join(depends[:1]))}
    index = _dpkg_index(files, files.stamp(f"{_DPKG}/status"))
    listed = (p for p, each in index.items() if each.name in names and not is_library_name(p))
    return [p if files.exists(p) else f"/usr{p}" for p in listed if not p.startswith("/etc/")]
