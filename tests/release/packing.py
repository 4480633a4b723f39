"""Packs files as releases are packed."""

import bz2
import gzip
import io
import json
import lzma
import stat
import zipfile

import zstandard

from tests.support.images import Link, tar

COMPRESS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstandard.compress,
}


def zipped(entries):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in entries.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = stat.S_IFLNK << 16 if isinstance(value, Link) else 0
            archive.writestr(member, value.target if isinstance(value, Link) else value)
    return buffer.getvalue()


def conda(entries, name="pkg", depends=()):
    index = json.dumps({"name": name, "subdir": "linux-64", "depends": list(depends)}).encode()
    parts = {"pkg-x.tar.zst": tar(entries), "info-x.tar.zst": tar({"info/index.json": index})}
    return zipped({name: zstandard.compress(data) for name, data in parts.items()})


def deb(entries, name="pkg", depends=()):
    control = f"Package: {name}\nArchitecture: amd64\nDepends: {', '.join(depends)}\n".encode()
    parts = {
        "debian-binary": b"2.0\n",
        "control.tar.gz": gzip.compress(tar({"./control": control})),
        "data.tar.xz": lzma.compress(tar({"./": None, **entries})),
    }
    return b"!<arch>\n" + b"".join(
        f"{name:48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
        for name, data in parts.items()
    )


def pack(name, entries, /, **metadata):
    """Return the bytes of the kind of archive that a name ends in."""
    ending = name.rpartition(".")[2]
    if ending in ("conda", "deb"):
        return {"conda": conda, "deb": deb}[ending](entries, **metadata)
    if ending in ("zip", "nupkg", "whl"):
        return zipped(entries)
    return COMPRESS.get(ending, bytes)(tar(entries))
