"""Packs files as releases are packed."""

import bz2
import gzip
import io
import json
import lzma
import stat
import struct
import zipfile
import zlib
from pathlib import Path

import zstandard

from tests.support.images import Link, tar
from tests.support.tools import need, run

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


def deb(entries, name="pkg", depends=(), suggests=""):
    control = f"Package: {name}\nArchitecture: amd64\nDepends: {', '.join(depends)}\n".encode()
    control += f"Suggests: {suggests}\n".encode()
    parts = {
        "debian-binary": b"2.0\n",
        "control.tar.gz": gzip.compress(tar({"./control": control})),
        "data.tar.xz": lzma.compress(tar({"./": None, **entries})),
    }
    return b"!<arch>\n" + b"".join(
        f"{name:48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
        for name, data in parts.items()
    )


def msi(path, folder, *, embed=True):
    """Have wixl build an installer of a folder. Its top folder System64Folder is System32."""

    def contents(here):
        for each in sorted(here.iterdir()):
            key = f"k{zlib.crc32(bytes(each))}"
            if each.is_file():
                components.append(f'<ComponentRef Id="c{key}"/>')
                file = f'<File Id="{key}" Name="{each.name}" Source="{each.relative_to(folder)}"/>'
                yield f'<Component Id="c{key}" Guid="*">{file}</Component>'
            elif each.name != "System64Folder":
                yield f'<Directory Id="{key}" Name="{each.name}">'
                yield from (*contents(each), "</Directory>")

    components, system = [], folder / "System64Folder"
    shared = "".join(contents(system)) if system.exists() else ""
    source = f"""<Wix xmlns="http://schemas.microsoft.com/wix/2006/wi">
      <Product Id="*" Name="App" Version="1.0" Manufacturer="Us" Language="1033"
               UpgradeCode="11111111-1111-1111-1111-111111111111">
        <Package InstallerVersion="200" Compressed="yes"/>
        <Media Id="1" Cabinet="app.cab" EmbedCab="{"yes" if embed else "no"}"/>
        <Directory Id="TARGETDIR" Name="SourceDir">
          <Directory Id="System64Folder">{shared}</Directory>
          <Directory Id="ProgramFiles64Folder">
            <Directory Id="INSTALLDIR" Name="My App">{"".join(contents(folder))}</Directory>
          </Directory>
        </Directory>
        <Feature Id="all" Level="1">{"".join(components)}</Feature>
      </Product></Wix>"""
    Path(f"{path}.wxs").write_text(source)
    run(need("wixl"), "-a", "x64", "-o", path, f"{path}.wxs", cwd=folder)
    return path


def cabinet(files, blocks, method=0):
    """Return a cabinet of one folder. A file is (name, start, size), and a block (data, size)."""
    index = b"".join(struct.pack("<IIH6x", n, at, 0) + name + b"\0" for name, at, n in files)
    data = b"".join(struct.pack("<IHH", 0, len(packed), size) + packed for packed, size in blocks)
    start = 44 + len(index)
    header = struct.pack(
        "<4s4xI4xI4xBBHHH4x", b"MSCF", start + len(data), 44, 3, 1, 1, len(files), 0
    )
    return header + struct.pack("<IHH", start, len(blocks), method) + index + data


def one_file(bootloader, entries, python="libpython3.11.so.1.0", folder=None):
    """Return a program with PyInstaller's archive. With a ``folder``, it is a one-folder build."""
    data, index = b"", b""

    def record(name, kind, packed=b"", size=0):
        text = name.encode().ljust(len(name) // 16 * 16 + 30, b"\0")
        return struct.pack("!IIIIBc", 18 + len(text), len(data), len(packed), size, 1, kind) + text

    for name, value in entries.items():
        content = value.target.encode() + b"\0" if isinstance(value, Link) else value
        packed = zlib.compress(content)
        index += record(name, b"n" if isinstance(value, Link) else b"b", packed, len(content))
        data += packed
    index += record(f"pyi-contents-directory {folder}", b"o") if folder else b""
    sizes = (len(data) + len(index) + 88, len(data), len(index))
    end = struct.pack("!8sIIII64s", b"MEI\x0c\x0b\x0a\x0b\x0e", *sizes, 311, python.encode())
    return bootloader + data + index + end


def pack(name, entries, /, **metadata):
    """Return the bytes of the kind of archive that a name ends in."""
    ending = name.rpartition(".")[2]
    if ending in ("conda", "deb"):
        return {"conda": conda, "deb": deb}[ending](entries, **metadata)
    if ending in ("zip", "nupkg", "whl"):
        return zipped(entries)
    return COMPRESS.get(ending, bytes)(tar(entries))
