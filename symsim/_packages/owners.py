"""Names the package that installed a file: from RECORD, conda-meta or dpkg's lists."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Literal

import attrs

from symsim._fs.files import FileSystem, Stamp
from symsim._model.library_names import is_library_name
from symsim._model.paths import ancestors, is_absolute, normalize, relative_path
from symsim._packages.conda import CondaRecord, find_conda
from symsim._packages.distributions import Distribution, distributions_in, stamp_of
from symsim._packages.dpkg import Dpkg, find_dpkg


@attrs.frozen(kw_only=True)
class Owner:
    """An installed package. A Python one has its ``distribution``, and conda's its ``record``."""

    name: str
    version: str
    kind: Literal["python", "conda", "dpkg"]
    distribution: Distribution | None = attrs.field(default=None, eq=False, repr=False)
    record: CondaRecord | None = attrs.field(default=None, eq=False, repr=False)

    @classmethod
    def of(cls, package: Distribution | CondaRecord) -> Owner:
        name, version = package.name, package.version
        if isinstance(package, Distribution):
            return cls(name=name, version=version, kind="python", distribution=package)
        return cls(name=name, version=version, kind="conda", record=package)

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()


def find_owner(files: FileSystem, path: str) -> Owner | None:
    """Return the package that a file belongs to, if any says so.

    RECORD is asked about any file; conda and dpkg about programs and libraries.
    """
    return next(_claims(files, path), None)


def find_installers(files: FileSystem, path: str) -> list[Owner]:
    """Return each package that has written a file, in the terms of the tool that installed it.

    conda and dpkg ship a RECORD with a Python package, and that is not a second package.
    """
    claims = list(dict.fromkeys(_claims(files, path)))
    return [c for c in claims if not any(_is_shipped_in(c.distribution, each) for each in claims)]


def _is_shipped_in(distribution: Distribution | None, package: Owner) -> bool:
    if distribution is None or package.kind == "python":
        return False
    if package.record is None:
        return distribution.installer not in ("pip", "uv")
    return any(f"/{distribution.info_folder}/" in name for name in package.record.listed)


def _claims(files: FileSystem, path: str) -> Iterator[Owner]:
    spellings = dict.fromkeys((files.real_path(path), normalize(path))) if is_absolute(path) else ()
    for finder in (_python_owners, _conda_owners, _dpkg_owners):
        # Two packages may also claim one link, which then leads to the file of the later one.
        yield from max((finder(files, each) for each in spellings), key=len, default=())


def find_distribution(files: FileSystem, path: str) -> Distribution | None:
    """Return the Python distribution whose RECORD lists a file."""
    return next(iter(_distributions_of(files, normalize(path))), None)


def find_shipper(files: FileSystem, name: str, user: str) -> Distribution | None:
    """Return the distribution that lists a library: that of its user, or else one beside it."""
    user = normalize(user)
    beside = [each for site in _sites_near(files, user) for each in distributions_in(files, site)]
    near = (*_distributions_of(files, user), *beside)
    return next((each for each in near if each.mentions(f"/{name},")), None)


def _distributions_of(files: FileSystem, path: str) -> list[Distribution]:
    for site in _sites_near(files, path):
        relative = relative_path(path, site)
        claims = [d for d in distributions_in(files, site) if d.lists(relative)]
        if len(claims) > 1 and files.is_file(path):  # one installation overwrote another's file
            size = files.stat(path).st_size
            claims.sort(key=lambda claim: claim.fingerprint(relative)[0] != size)
        if claims:
            return claims
    return []


def site_folders(files: FileSystem, prefix: str) -> list[str]:
    """Return the folders below an installation prefix that hold Python packages."""
    found = [files.join(prefix, "Lib", "site-packages")]
    for lib in (files.join(prefix, "lib"), files.join(prefix, "lib64")):
        for name in _python_folders(files, lib, stamp_of(files, lib)):
            found += [files.join(lib, name, f"{kind}-packages") for kind in ("site", "dist")]
    return list({files.real_path(f): f for f in reversed(found) if files.is_folder(f)}.values())


@functools.lru_cache(maxsize=512)
def _python_folders(files: FileSystem, lib: str, _stamp: Stamp | None) -> list[str]:
    """It is asked for each file's owner, and a ``lib`` may have thousands of entries."""
    return [name for name in files.list_folder(lib) if name.startswith("python3")]


def _sites_near(files: FileSystem, path: str) -> Iterator[str]:
    yield from ancestors(path)
    # A wheel's data files go beside the site folder, into PREFIX/lib or PREFIX/Library/bin.
    for prefix in list(ancestors(path))[1:4]:
        if prefix not in ("/", "/usr"):
            yield from site_folders(files, prefix)


def _python_owners(files: FileSystem, path: str) -> list[Owner]:
    return list(map(Owner.of, _distributions_of(files, path)))


def _conda_owners(files: FileSystem, path: str) -> list[Owner]:
    conda = find_conda(files, path)
    if conda is None:
        return []
    relative = relative_path(path, conda.prefix)
    claims = list(conda.owners.get(relative, ()))
    if len(claims) > 1 and files.is_file(path):
        size = files.stat(path).st_size
        claims.sort(key=lambda claim: claim.fingerprint(relative)[0] != size)
    return list(map(Owner.of, claims))


def _dpkg_owners(files: FileSystem, path: str) -> list[Owner]:
    is_in_system = path.startswith(("/usr/", "/lib", "/bin/", "/sbin/", "/opt/"))
    dpkg = find_dpkg(files) if is_in_system else None
    if dpkg is None or not (name := dpkg.owner_of(path)):
        return []
    return [Owner(name=name, version=dpkg.field(name, "Version"), kind="dpkg")]


def programs_of_package(files: FileSystem, path: str) -> list[str]:
    """Return what may be programs in a file's package, and in the Debian packages that it needs."""
    owner = find_owner(files, path)
    if owner and owner.record:
        folders = [files.join(owner.record.prefix, name) for name in ("bin", "sbin")]
        return [
            files.join(folder, name) for folder in folders for name in files.list_folder(folder)
        ]
    if owner is None or owner.kind != "dpkg" or not (dpkg := find_dpkg(files)):
        return []
    return list(_programs_around(dpkg, owner.name))


@functools.lru_cache(maxsize=64)  # a package can have dozens of plug-ins
def _programs_around(dpkg: Dpkg, package: str) -> list[str]:
    names = {name for choices in dpkg.depends(package) for name, _, _ in choices}
    names.add(package.partition(":")[0])
    own = (p for name, paths in dpkg.contents.items() if name in names for p in paths)
    listed = (p for p in own if not is_library_name(p) and not p.startswith("/etc/"))
    return [p if dpkg.files.exists(p) else f"/usr{p}" for p in listed]
