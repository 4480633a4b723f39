"""Reads the map from API set names to DLLs, in the ``.apiset`` section of apisetschema.dll.

Microsoft does not document the layout. This is version 6, which Windows 10, 11 and Wine use.
"""

from __future__ import annotations

import struct
from collections.abc import Mapping

import attrs

from symsim._formats.pe.image import Image
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError

MAX_ENTRIES = 1 << 14
MAX_HOSTS = 16  # of one API set
MAX_TEXT_SIZE = 512

_VERSION = 6
_HEADER = struct.Struct("<I8xII")
_ENTRY = struct.Struct("<4xII4xII")
_HOST = struct.Struct("<4xIIII")


@attrs.frozen
class ApiSets:
    """For each API set, its DLL by the importer's name. The name "" is for all other importers."""

    hosts: Mapping[str, Mapping[str, str]]

    def host_of(self, name: str, importer: str) -> str | None:
        """Return the DLL behind a name; "" if this edition has none; None if it is no API set."""
        hosts = self.hosts.get(_key(name))
        return None if hosts is None else hosts.get(importer.lower(), hosts.get("", ""))


def read_api_sets(files: FileSystem, path: str) -> ApiSets:
    """Read a schema, or raise ``FileError``."""
    with files.open(path) as stream:
        data = Image(stream, path).read_section(".apiset")
    if data is None:
        raise FileError(path, "it has no .apiset section", "unknown-format")
    return parse_api_sets(data, path)


def parse_api_sets(data: bytes, path: str) -> ApiSets:
    """Parse the section's bytes, or raise ``FileError``."""

    def text(start: int, size: int) -> str:
        return data[start : start + min(size, MAX_TEXT_SIZE)].decode("utf-16-le", "replace").lower()

    def records(layout: struct.Struct, start: int, count: int, limit: int) -> list[tuple[int, ...]]:
        if count > limit or start + count * layout.size > len(data):
            raise FileError(
                path, "corrupt: a table of API sets lies outside its section", "corrupt"
            )
        return list(layout.iter_unpack(data[start : start + count * layout.size]))

    version, count, first = records(_HEADER, 0, 1, 1)[0]
    if version != _VERSION:
        raise FileError(
            path,
            f"its API sets are of version {version}, older than Windows 10's",
            "unknown-format",
        )
    return ApiSets(
        {
            _key(text(name, size)): {
                text(*host[:2]): text(*host[2:]) for host in records(_HOST, at, hosts, MAX_HOSTS)
            }
            for name, size, at, hosts in records(_ENTRY, first, count, MAX_ENTRIES)
        }
    )


def _key(name: str) -> str:
    """Return a name without its last number, which the loader ignores."""
    return name.lower().rpartition("-")[0]
