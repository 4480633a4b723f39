"""Reads the manifests and the version resource, which LIEF parses from the resource section.

Given a whole file, LIEF mixes file offsets with the tree's own, and may take a sound entry for a
loop. Given the section's bytes, the two are the same.
"""

from __future__ import annotations

import itertools
import re
import struct

import attrs

from symsim._formats.lief_adapter import import_lief
from symsim._formats.pe.image import RESOURCES, Image
from symsim._formats.pe.manifest import parse_manifest
from symsim._model.pe import Manifest, Product

MAX_RESOURCES_SIZE = 64 << 20
MAX_ENTRIES = 1024  # at one level, under the two types wanted: a file has a few

_RT_VERSION, _RT_MANIFEST = 16, 24
_LOADER_MANIFESTS = 3  # the loader uses the numbers 1 to 3
_FIXED_FILE_INFO = b"\xbd\x04\xef\xfe"
_SUBFOLDER = 0x8000_0000
_FOLDER = struct.Struct("<12xHH")
_ENTRY = struct.Struct("<II")


@attrs.frozen(kw_only=True)
class Resources:
    """The manifests by resource number, and the file's version and product."""

    manifests: dict[int, Manifest] = attrs.field(factory=dict)
    file_version: tuple[int, int, int, int] | None = None
    product: Product | None = None


def read_resources(image: Image) -> Resources:
    """Return the resources that the loader uses. Windows ignores damage in the others."""
    start = image.directories[RESOURCES][0]
    if not start:
        return Resources()
    size = min(image.room_at(start), MAX_RESOURCES_SIZE)
    tree = bytearray(image.read_mapped(start, size, "resources"))
    types = {
        kind: at for kind, at in reversed(_entries(tree, 0)) if kind in (_RT_VERSION, _RT_MANIFEST)
    }
    # The manifests are listed here, so that one which LIEF skips is reported and not overlooked.
    listed = _entries(tree, types[_RT_MANIFEST] & ~_SUBFOLDER) if _RT_MANIFEST in types else []
    numbers = [number for number, _ in listed if number < 1 << 16][:_LOADER_MANIFESTS]
    root = _FOLDER.pack(0, len(types)) + b"".join(_ENTRY.pack(*entry) for entry in types.items())
    tree[: len(root)] = root  # LIEF would copy every icon, and stop at a damaged one
    contents = _read_contents(tree, start) if _is_bounded(tree) else {}
    version = contents.get((_RT_VERSION, 1), b"")
    return Resources(
        manifests={number: _manifest(contents.get((_RT_MANIFEST, number))) for number in numbers},
        file_version=_file_version(version),
        product=_product(version),
    )


def _manifest(content: bytes | None) -> Manifest:
    fault = f"it is damaged, or lies past the first {MAX_RESOURCES_SIZE:,} bytes of the resources"
    return Manifest(fault=fault) if content is None else parse_manifest(content)


def _read_contents(tree: bytearray, address: int) -> dict[tuple[int, int], bytes]:
    """Return the wanted resources by type and number, each in its first language."""
    root = import_lief().PE.ResourceNode.parse(bytes(tree), address)
    return {
        (kind.id, resource.id): bytes(language.content)
        for kind in (root.childs if root is not None else ())
        for resource in kind.childs
        for language in list(resource.childs)[:1]
        if language.is_data
    }


def _is_bounded(tree: bytearray) -> bool:
    """Tell whether the tree has only its three levels, and leaves of a reasonable total size.

    LIEF recurses as deep as a file tells it to, and copies every leaf, however they overlap.
    """
    folders, size = [0], 0
    for _ in range(3):
        found = (at for folder in folders for _, at in _entries(tree, folder))
        places = list(itertools.islice(found, MAX_ENTRIES + 1))
        if len(places) > MAX_ENTRIES:
            return False
        folders = [at & ~_SUBFOLDER for at in places if at & _SUBFOLDER]
        stated = (tree[at + 4 : at + 8] for at in places if not at & _SUBFOLDER)
        size += sum(min(int.from_bytes(field, "little"), len(tree)) for field in stated)
    return not folders and size <= 2 * MAX_RESOURCES_SIZE


def _entries(tree: bytearray, folder: int) -> list[tuple[int, int]]:
    """Return the number or name of each entry in a folder, and its offset."""
    first = folder + _FOLDER.size
    if first > len(tree):
        return []
    stated = sum(_FOLDER.unpack_from(tree, folder))
    count = min(stated, (len(tree) - first) // _ENTRY.size)
    return list(_ENTRY.iter_unpack(tree[first : first + count * _ENTRY.size]))


def _file_version(content: bytes) -> tuple[int, int, int, int] | None:
    start = content.find(_FIXED_FILE_INFO, 0, 64)
    if start < 0 or start + 16 > len(content):
        return None
    minor, major, revision, build = struct.unpack_from("<4H", content, start + 8)
    return major, minor, build, revision


def _product(content: bytes) -> Product | None:
    """Go by the strings, as the fixed part often has each file's own number in both fields."""
    name, stated = (_version_string(content, key) for key in ("ProductName", "ProductVersion"))
    dotted = re.search(r"[0-9]{1,9}(?:[.,] ?[0-9]{1,9}){0,2}", stated)
    numbers = tuple(map(int, re.split("[.,]", dotted[0]))) if dotted else _file_version(content)
    return Product(name, (*numbers, 0, 0)[:3]) if name and numbers and any(numbers) else None


def _version_string(content: bytes, key: str) -> str:
    """Return the value of a String: its size, two more words, its key, padding and the value."""
    label = f"{key}\0".encode("utf-16-le")
    at = content.find(label, 6, 1 << 16)
    if at < 0:
        return ""
    end = at - 6 + int.from_bytes(content[at - 6 : at - 4], "little")
    value = content[at + len(label) : end].decode("utf-16-le", "replace")
    return value.lstrip("\0").partition("\0")[0].strip()[:100]
