"""Opens the archives that releases come in: zip, tar, NuGet, conda, Debian and installers.

They are read as wheels are, and under the same limits: no member's name reaches this machine's
file system. A compressed tar cannot be read out of order, so it goes through one unnamed temporary
file. An installer's files go there too, as a tar archive.
"""

from __future__ import annotations

import contextlib
import functools
import json
import re
import stat
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Literal
from urllib.parse import unquote

import attrs

from symsim._formats.archive_kinds import DEB_MAGIC, ZIP_MAGIC, is_archive_name
from symsim._formats.binaries import sniff_format
from symsim._formats.bounded import Region
from symsim._formats.bundles import unpack_bundle
from symsim._formats.msi import read_msi
from symsim._formats.objects.archive import read_archive
from symsim._fs import scratch
from symsim._fs.archive import Archive, Entry, Wheel
from symsim._fs.files import FileSystem
from symsim._fs.images.streams import decompressed, open_tar, reporting_damage
from symsim._fs.overlay import Overlay
from symsim._model.errors import FileError
from symsim._model.library_names import is_wheel
from symsim._model.paths import ancestors, folder_of, join, normalize

_CHUNK = 1 << 20
_MAX_METADATA = 16 << 20
_MAX_LINK = 4096
_NPM_NAME = re.compile(r"(?:@\w[\w.-]*/)?\w[\w.-]*")


@attrs.frozen(kw_only=True)
class Package:
    """An open archive, with what its metadata says.

    Each of ``requires`` has the names of packages of which one must be installed. ``optional``
    are the packages of libraries that it only recommends or suggests. ``listed`` are the files that
    it is meant to hold. ``metadata`` is its index.json or its control file.
    """

    archive: Archive
    kind: Literal["plain", "conda", "deb", "npm"] = "plain"
    name: str = ""
    platform: str = ""
    requires: tuple[tuple[str, ...], ...] = ()
    optional: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()
    metadata: str = ""


def open_package(files: Overlay, path: str) -> Package:
    """Open an archive until ``files`` is closed, or raise ``FileError``."""
    head = files.read_head(path, len(DEB_MAGIC))
    if not head:
        raise FileError(path, "the file is empty", "empty")
    if head.lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml")):
        raise FileError(path, "is a web page, and no archive: download it again", "unknown-format")
    try:
        if head == DEB_MAGIC or path.lower().endswith(".deb"):
            return _open_deb(files, path)
        if path.lower().endswith(".msi"):
            return _open_installer(files, path, read_msi)
        if sniff_format(head) and not (is_archive_name(path) or is_wheel(path)):
            return _open_installer(files, path, unpack_bundle)
        if head.startswith(ZIP_MAGIC) or path.lower().endswith(
            (".zip", ".nupkg", ".conda", ".whl")
        ):
            return _open_zip(files, path)
        stream = files.closing(files.open(path))
        return _describe(Tar(files, path, stream))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"its metadata is malformed ({type(error).__name__}: {error})"
        raise FileError(path, cause, "corrupt") from None


class Tar(Archive):
    """A tar archive. It is all or part of the file ``path``."""

    def __init__(self, files: Overlay, path: str, stream: IO[bytes], packed_size: int = 0) -> None:
        super().__init__(files, path)
        self.packed_size = packed_size or self.packed_size
        self._entries: dict[str, tarfile.TarInfo] = {}
        with reporting_damage(path, "it"):
            if (contents := decompressed(stream)) is not stream:
                stream = _spool(files, self, iter(lambda: contents.read(_CHUNK), b""))
            with open_tar(stream, path, "it") as self._tar:
                self._list_members()
            stream.seek(self._tar.offset)
            if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise FileError(path, "truncated: it lacks the end of a tar archive", "truncated")
        self._tar.fileobj = stream  # only its headers have to be of a bounded size
        self.members = {name: (each.size, each.offset) for name, each in self._entries.items()}
        _refuse_escapes(self)

    @contextlib.contextmanager
    def open(self, member: str) -> Iterator[IO[bytes]]:
        with reporting_damage(join(self.path, member), "it"):
            yield tarfile.ExFileObject(self._tar, self._entries[member])

    def _list_members(self) -> None:
        size = 0
        for count, entry in enumerate(self._tar, 1):
            size += max(entry.size, 0)
            self.check_extent(count, size)
            if entry.isdir() and normalize(entry.name) == ".":
                continue
            name = self.checked_name(entry.name)
            if entry.islnk():
                entry = self._entries.get(self.checked_name(entry.linkname), entry)
            if entry.issym():
                self.links[name] = entry.linkname
            elif entry.isreg():
                self._entries[name] = entry


class _Zip(Wheel):
    """Unlike a wheel, it may hold symbolic links. NuGet escapes its names as in a URL."""

    def __init__(self, files: FileSystem, path: str) -> None:
        super().__init__(files, path)
        for name, entry in self.entries.items():
            if stat.S_ISLNK(entry.external_attr >> 16):
                with self.open(name) as stream:
                    self.links[name] = stream.read(_MAX_LINK).decode("utf-8", "surrogateescape")
                del self.members[name]
        _refuse_escapes(self)

    def checked_name(self, name: str) -> str:
        return super().checked_name(unquote(name) if self.path.lower().endswith(".nupkg") else name)


def _refuse_escapes(archive: Archive) -> None:
    """Refuse what would lead an ordinary tool to write outside the folder that it unpacks to."""
    for name, target in archive.links.items():
        if normalize(join(folder_of(name), target)).partition("/")[0] == "..":
            raise FileError(archive.path, f"its link {name!r} leads outside the archive")
    if archive.links:
        for name in (*archive.members, *archive.links):
            for folder in ancestors(name):
                if folder in archive.links:
                    cause = "lies behind a link, which may lead outside the archive"
                    raise FileError(archive.path, f"its member {name!r} {cause}")


def _spool(files: Overlay, limits: Archive, chunks: Iterable[bytes]) -> IO[bytes]:
    with scratch.writing():
        spool = files.closing(tempfile.TemporaryFile())  # noqa: SIM115
    for chunk in chunks:
        limits.check_extent(1, spool.tell() + len(chunk))
        with scratch.writing():
            spool.write(chunk)
    with scratch.writing():
        spool.seek(0)
    return spool


def _open_installer(
    files: Overlay, path: str, read: Callable[[FileSystem, str, Archive], Iterable[Entry]]
) -> Package:
    limits = Archive(files, path)

    def as_tar() -> Iterator[bytes]:
        for entry in read(files, path, limits):
            header = tarfile.TarInfo(f"./{limits.checked_name(entry.name)}")
            if entry.is_link:
                header.type = tarfile.SYMTYPE
                header.linkname = entry.data[:_MAX_LINK].decode("utf-8", "surrogateescape")
            else:
                header.size = len(entry.data)
            padding = bytes(-header.size % tarfile.BLOCKSIZE)
            yield from (header.tobuf(), entry.data[: header.size], padding)
        yield bytes(tarfile.RECORDSIZE)

    spool = _spool(files, limits, as_tar())
    return Package(archive=Tar(files, path, spool, limits.packed_size))


def _open_zip(files: Overlay, path: str) -> Package:
    if is_wheel(path):
        return Package(archive=files.open_wheel(path))
    archive = files.closing(_Zip(files, path))
    if not (path.lower().endswith(".conda") or "metadata.json" in archive.members):
        return _describe(archive)
    parts = {}  # see conda's specification of the format, version 2
    for name in archive.members:
        part = re.fullmatch(r"(info|pkg)-[^/]*\.tar\.zst", name)
        if part and part[1] not in parts:
            with archive.open(name) as stream:
                copy = _spool(files, archive, iter(functools.partial(stream.read, _CHUNK), b""))
            parts[part[1]] = Tar(files, path, copy)
    if len(parts) == 2:
        return _describe_conda(parts["pkg"], parts["info"])
    if path.lower().endswith(".conda"):
        raise FileError(path, "it lacks the pkg and info parts of a conda package", "corrupt")
    return _describe(archive)


def _open_deb(files: Overlay, path: str) -> Package:
    """See deb(5): an ar archive of a version, the control files and the data."""
    if files.read_head(path, len(DEB_MAGIC)) != DEB_MAGIC:
        raise FileError(path, "is not a Debian package", "unknown-format")
    parts = {}
    with files.open(path) as stream:
        whole = Region(stream, path)
        for member in read_archive(whole).members(whole):
            part = re.match(r"(control|data)\.tar", member.name)
            if part and part[1] not in parts:
                end = member.start + member.size
                starts = range(member.start, end, _CHUNK)
                chunks = (whole.read(at, min(_CHUNK, end - at), "members") for at in starts)
                parts[part[1]] = Tar(files, path, _spool(files, Archive(files, path), chunks))
    if len(parts) < 2:
        raise FileError(path, "truncated: it lacks its control or its data archive", "truncated")
    control = re.sub(r"\n[ \t]+", " ", _text(parts["control"], "control"))
    fields = {k.lower(): v.strip() for k, v in re.findall(r"(?m)^([\w-]+):(.*)", control)}
    relations = f"{fields.get('pre-depends', '')},{fields.get('depends', '')}".split(",")
    choices = (re.findall(r"(?:^|\|)\s*([\w.+-]+)", relation) for relation in relations)
    weak = f"{fields.get('recommends', '')},{fields.get('suggests', '')}"
    return Package(
        archive=parts["data"],
        kind="deb",
        name=fields.get("package", path),
        platform=fields.get("architecture", "").removeprefix("all"),
        requires=tuple(tuple(names) for names in choices if names),
        optional=tuple(re.findall(r"(?:^|[,|])\s*(lib[\w.+-]+)", weak)),
        metadata=control,
    )


def _describe(archive: Archive) -> Package:
    """Recognise a conda package of the first format, a NuGet package, or one of npm."""
    if {"info/index.json", "info/files"} <= archive.members.keys() or (
        "info/index.json" in archive.members and archive.path.endswith(".tar.bz2")
    ):
        return _describe_conda(archive, archive)
    names: Iterable[str] = ()
    if nuspec := next((n for n in archive.members if re.fullmatch(r"[^/]+\.nuspec", n)), None):
        names = re.findall(r"""<dependency\s[^<>]*?\bid=["']([^"']+)""", _text(archive, nuspec))
    elif "package/package.json" in archive.members:
        return _describe_npm(archive)
    return Package(archive=archive, requires=tuple((str(name),) for name in dict.fromkeys(names)))


def _describe_npm(archive: Archive) -> Package:
    """npm's way to depend on binaries is to make them optional, as each is for one platform."""
    fields = json.loads(_text(archive, "package/package.json"))
    name = str(fields.get("name"))
    promises = (fields.get(key) for key in ("os", "cpu", "libc"))
    return Package(
        archive=archive,
        kind="npm" if _NPM_NAME.fullmatch(name) else "plain",
        name=name,
        platform="-".join(str(p[0]) for p in promises if isinstance(p, list) and len(p) == 1),
        requires=tuple((str(each),) for each in fields.get("optionalDependencies", ())),
    )


def _describe_conda(archive: Archive, info: Archive) -> Package:
    index = json.loads(_text(info, "info/index.json") or "{}")
    paths = json.loads(_text(info, "info/paths.json") or "{}").get("paths", ())
    return Package(
        archive=archive,
        kind="conda",
        name=str(index.get("name", archive.path)),
        platform=str(index.get("subdir", "")).removeprefix("noarch"),
        requires=tuple((re.split(r"[\s<>=!~\[]", spec)[0],) for spec in index.get("depends", ())),
        listed=tuple(str(each["_path"]) for each in paths),
        metadata=json.dumps(index),
    )


def _text(archive: Archive, member: str) -> str:
    if member not in archive.members:
        return ""
    with archive.open(member) as stream:
        return stream.read(_MAX_METADATA).decode("utf-8-sig", "replace")
